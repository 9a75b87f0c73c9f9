"""The categories of a column, whatever the order and spelling of its rows."""

from collections import Counter

from firtad.tables.columns import CategoryFeature
from firtad.tables.frames import Coded
from firtad.tables.text import BLANKS, normalise, spell

MOST_LEVELS = 250


class Tally:
    """How often each normalised value occurs."""

    def __init__(self, coded: Coded) -> None:
        self.rows = len(coded.index)
        self.counts: Counter[str] = Counter()
        self._spellings: dict[str, tuple[int, str]] = {}
        for value, count in zip(coded.values, coded.counts().tolist(), strict=True):
            if count:
                key, rank = normalise(value), (-count, spell(value).strip())
                self.counts[key] += count
                self._spellings[key] = min(rank, self._spellings.get(key, rank))
        blanks = {key: self.counts.pop(key) for key in BLANKS if key in self.counts}
        if "na" in blanks and self.counts and all(len(key) in (2, 3, 4) and key.isalpha() for key in self.counts):
            # Among country or region codes, NA is Namibia or North America.
            if sum(len(key) == 2 for key in self.counts) and all(self.spelling(key).isupper() for key in self.counts):
                self.counts["na"] = blanks["na"]
        self.filled = self.counts.total()

    def spelling(self, key: str) -> str:
        return self._spellings[key][1]

    def feature(self, name: str) -> CategoryFeature:
        least = 2 if len(self.counts) > MOST_LEVELS else 1
        ranked = sorted((-count, key) for key, count in self.counts.items() if count >= least)
        levels = tuple(key for _, key in ranked[:MOST_LEVELS])
        other = self.filled - sum(self.counts[key] for key in levels)
        spellings = tuple(map(self.spelling, levels))
        return CategoryFeature(name, name, levels, spellings, "", 1 - self.filled / self.rows, other / self.rows)
