"""What each member of the committee, with the trees that share its known anomalies, makes of some rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.fitting.encoder import centred_on
from firtad.fitting.selection import content_hashes
from firtad.model.encoder import EXCESS, NOVELTY
from firtad.model.forest import Forest
from firtad.model.joining import Scales, evidence, join
from firtad.model.layers import Floats
from firtad.model.scorer import Judges


class Opinions(NamedTuple):
    each: Floats  # [3, members, rows]: the agent's opinion, the vote and the margin
    novelty: Floats
    excess: Floats

    @classmethod
    def of(cls, judges: Judges, rows: Rows) -> Self:
        def ask(chunk: Rows) -> Floats:
            encoded, agents, sums = judges.ask(chunk)
            trees = _by_member(judges.forest, sums, len(agents)) if judges.forest else np.zeros((2, *agents.shape))
            each = np.vstack([agents, *trees])[:, : len(chunk)]
            return np.vstack([each, encoded.lines([NOVELTY, EXCESS])], dtype=np.float32)

        lines = judges.in_chunks(ask, rows)
        return cls(lines[:-2].reshape(3, len(lines) // 3, len(rows)), lines[-2], lines[-1])

    @classmethod
    def out_of_bag(cls, judges: Judges, rows: Rows, folds: Sequence[NDArray[np.intp]], met: NDArray[np.intp]) -> Self:
        """Of the rows of all folds, which the members go without in turn. The encoder has `met` some of them.

        The opinion of those that went without a row stands for everyone's.
        """
        parts = []
        for at, fold in enumerate(folds):
            encoder = centred_on(judges.encoder, rows[met[~np.isin(met, fold)]])
            each, *rest = cls.of(replace(judges, encoder=encoder), rows[fold])
            if each.size:
                each[:] = each[:, at :: len(folds)].mean(1, keepdims=True)
            parts.append((each, *rest))
        opinions, rows = cls(*(np.concatenate(lines, -1) for lines in zip(*parts, strict=True))), rows[np.hstack(folds)]
        # Every member has met a row with many copies, as it will have met the next one. They must all tie.
        _, copy_of, copies = np.unique(content_hashes(rows), return_inverse=True, return_counts=True)
        common = np.flatnonzero(copies[copy_of] > len(folds))
        for lines, usual in zip(opinions, cls.of(judges, rows[common]), strict=True):
            lines[..., common] = usual
        return opinions

    def means(self, members: Any = slice(None)) -> tuple[Floats, Floats, Floats]:
        """All 0 where there is no committee."""
        chosen = self.each[:, members]
        agents, votes, margins = chosen.sum(1) / max(1, chosen.shape[1])
        return agents, votes, margins

    def parts(self, members: Any = slice(None)) -> Floats:
        """What the blend weighs."""
        agents, votes, margins = self.means(members)
        return np.array([agents, evidence(votes), margins])

    def scores(self, like: NDArray[Any], scales: Scales) -> NDArray[np.float64]:
        return np.asarray(join(like, self.novelty, self.excess, scales)[0], float)


def _by_member(forest: Forest, sums: Floats, members: int) -> Floats:
    """[2, members, rows]. The groves take turns among the members."""
    vote, margin, middle = forest.units.T[..., None]
    shares = np.array([sums * vote, (sums - middle) * margin])
    return np.asarray(members * shares.reshape(2, len(sums) // members, members, sums.shape[1]).sum(1))
