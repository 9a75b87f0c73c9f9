"""The categories of a column, whatever the order and spelling of its rows."""

from collections import Counter
from typing import NamedTuple

from firtad.tables.cells.series import Coded, Weights
from firtad.tables.cells.text import BLANKS, normalise, spell

MOST_LEVELS = 250
FEWEST_ROWS = 3
"""A rarer category is not listed. A model names those that it lists, and this one could be a single person's."""


class Levels(NamedTuple):
    keys: tuple[str, ...]  # normalised, the commonest first
    spellings: tuple[str, ...]  # the user's commonest spelling of each
    missing: float  # share of the rows
    other: float  # share of the rows with a category that is not listed


class Tally:
    """How often each normalised value occurs."""

    def __init__(self, coded: Coded, weights: Weights = None) -> None:
        self.rows = len(coded.index) if weights is None else int(weights.sum())
        self.counts: Counter[str] = Counter()
        self._spellings: dict[str, tuple[int, str]] = {}
        for value, count in zip(coded.values, coded.counts(weights).tolist(), strict=True):
            if count:
                key, rank = normalise(value), (-count, spell(value).strip())
                self.counts[key] += count
                self._spellings[key] = min(rank, self._spellings.get(key, rank))
        blanks = {key: self.counts.pop(key) for key in BLANKS if key in self.counts}
        # Among country or region codes, NA is Namibia or North America.
        regions = (key in ("emea", "apac") or (len(key) == 2 and key.isalpha()) for key in self.counts)
        if "na" in blanks and sum(regions) > 1:
            self.counts["na"] = blanks["na"]
        self.filled = self.counts.total()

    def spelling(self, key: str) -> str:
        return self._spellings[key][1]

    def levels(self, fewest: int = FEWEST_ROWS) -> Levels:
        ranked = sorted((-count, key) for key, count in self.counts.items())
        # Categories that tie at the cut all go, or the alphabet would decide which ids the model learns by heart.
        cut = ranked[MOST_LEVELS][0] if len(ranked) > MOST_LEVELS else 0
        levels = tuple(key for rank, key in ranked[:MOST_LEVELS] if rank < cut and -rank >= fewest)
        other = self.filled - sum(self.counts[key] for key in levels)
        spellings = tuple(map(self.spelling, levels))
        return Levels(levels, spellings, 1 - self.filled / self.rows, other / self.rows)
