"""The one scoring path: typed rows in, scores out. Every row is encoded, and then put to every agent and tree."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Deferred, Rows
from firtad.kernels.compiling import kernel
from firtad.kernels.lanes import BYTES, filled, get, put
from firtad.kernels.threads import shared_out
from firtad.model.committee import Committee
from firtad.model.encoder import EXCESS, NOVELTY, Encoded, Encoder
from firtad.model.forest import Forest
from firtad.model.joining import Scales, bent, join, likeness
from firtad.model.layers import Floats, Wholes, check
from firtad.model.ranks import BLOCK
from firtad.model.tail import SHARES

CHUNK_CELLS, CHUNK_STEP, MOST_STEPS = 2**20, BLOCK * BYTES, 8
"""A chunk's lines stay in cache, and its rows fill whole blocks of the forest's sweep."""


class Scores(NamedTuple):
    score: Floats  # about log10 of how rare the row's evidence is among unlabelled rows
    novelty: Floats  # the same for its label-free evidence alone
    unusual: NDArray[np.bool_]  # whether novelty is the larger part of the score


@dataclass(frozen=True)
class Judges:
    """Everything that has an opinion of a row."""

    encoder: Encoder
    committee: Committee | None = None
    forest: Forest | None = None

    def ask(self, rows: Rows) -> tuple[Encoded, Floats, Floats]:
        """The rows, each agent's opinion and each grove's sum."""
        encoded = self.encoder.encode(rows)
        nobody = np.empty((0, encoded.codes.shape[1]), np.float32)
        opinions = self.committee.opinions(encoded) if self.committee else nobody
        return encoded, opinions, self.forest.sums(encoded) if self.forest else nobody

    def in_chunks(self, compute: Callable[[Rows], Floats], rows: Rows | Deferred) -> Floats:
        """`compute` gives [lines, rows], and may pad the rows."""
        cells = self.encoder.width + len(self.encoder.all_levels)
        size = CHUNK_STEP * min(MOST_STEPS, max(1, CHUNK_CELLS // CHUNK_STEP // cells))
        if len(rows) <= size:
            return compute(rows[:])[:, : len(rows)]
        parts = shared_out(lambda start: compute(rows[start : start + size]), range(0, len(rows), size))
        return np.hstack(parts)[:, : len(rows)]


@dataclass(frozen=True)
class Scorer:
    judges: Judges
    scales: Scales
    clues: Wholes  # lines of numbers that are added to the likeness, and that the judges do not see
    clue_weights: Floats

    def scores(self, rows: Rows | Deferred) -> Scores:
        score, novelty, lead = self.judges.in_chunks(self._chunk, rows)
        return Scores(score, novelty, lead > 0)

    def interactions(self) -> list[tuple[tuple[int, ...], float]]:
        """The features that GAIN's units combine, strongest first, each with how far its units move the state."""
        features, strengths = self.judges.encoder.agent_features, defaultdict[tuple[int, ...], float](float)
        for columns, strength in self.judges.committee.interactions() if self.judges.committee else ():
            combined = tuple(sorted({feature for column in columns if (feature := features[column]) is not None}))
            if len(combined) > 1:
                strengths[combined] += strength
        return sorted(strengths.items(), key=lambda item: -item[1])

    def groups(self) -> list[tuple[int, ...]]:
        """Each two or three features that a unit joins."""
        parts = (combinations(unit, size) for unit, _ in self.interactions() for size in (2, 3))
        return list(dict.fromkeys(chain.from_iterable(parts)))

    def check(self, numbers: int, categories: int) -> None:
        """Raises ValueError unless every array has the shape, and every index the range, that the kernels assume."""
        encoder, committee, forest = self.judges.encoder, self.judges.committee, self.judges.forest
        encoder.check(numbers, categories)
        if committee:
            committee.check(encoder.agent_lines, encoder.agent_levels)
        if forest:
            forest.check(encoder.width, len(encoder.all_levels))
        check([part.shape for part in self.scales] == [(3,), (3,), (len(SHARES), 2), (len(SHARES), 2), (3,)])
        check([self.clues.shape == self.clue_weights.shape, np.isin(self.clues, range(numbers)).all()])

    def _chunk(self, rows: Rows) -> Floats:
        (encoded, opinions, sums), forest = self.judges.ask(rows), self.judges.forest
        out = np.zeros((3, opinions.shape[1]), np.float32)
        for line, weight in zip(self.clues, self.clue_weights, strict=True):
            out[0, : len(rows)] += weight * rows.numbers[line]
        _finish(self.scales, encoded.numbers, opinions, sums, forest.units if forest else _NO_UNITS, out)
        return out


_NO_UNITS = np.zeros((0, 3), np.float32)


@kernel
def _finish(scales: Scales, numbers: Floats, opinions: Floats, sums: Floats, units: Floats, out: Floats) -> None:
    """`out` comes with what the clues say."""
    tiles, width, _ = numbers.shape
    for tile in range(tiles):
        opinion = vote = margin = filled(0.0)
        for member in range(len(opinions)):
            opinion = opinion + get(opinions, member * tiles + tile) * (1 / len(opinions))
        for grove in range(len(sums)):
            total = get(sums, grove * tiles + tile)
            vote, margin = vote + total * units[grove, 0], margin + (total - units[grove, 2]) * units[grove, 1]
        like = bent(likeness(opinion, vote, margin, scales.blend), scales.bend) + get(out, tile)
        last = (tile + 1) * width
        score, novelty, lead = join(like, get(numbers, last + NOVELTY), get(numbers, last + EXCESS), scales)
        put(out, tile, score)
        put(out, tiles + tile, novelty)
        put(out, 2 * tiles + tile, lead)
