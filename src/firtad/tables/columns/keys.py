"""Keys, codes and free text: what a column is beyond its type, and the hashes under which a key's values are kept."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.forks import maybe_forked
from firtad.tables.cells.hashes import Hashes, cell_hashes, text_hashes
from firtad.tables.cells.letters import tidy
from firtad.tables.cells.series import Cells, as_coded, plain, taken
from firtad.tables.cells.text import NO_VALUE
from firtad.tables.columns.clocks import is_even
from firtad.tables.columns.ids import exact_key, id_keys
from firtad.tables.columns.levels import MOST_LEVELS
from firtad.tables.columns.names import named_like_code, named_like_key, named_like_measure

MANY, SEVERAL = 100, 20
"""A key has many values. Several are enough under a key's name, or where the event time has a time of day."""
LEAST_SHARED, FEWEST_SHARING = 0.005, 10
"""Of the rows, those that share their value with another."""
SMOOTH = 0.35
"""A measurement's neighbouring values are about equally common. Below this correlation, the numbers have no order."""
_GLANCE, _FEW_CELLS = 2000, 200


def key_hashes(cells: Cells) -> Hashes:
    """The same for an id in any type and spacing, as with `exact_key`. An empty cell gives 0."""
    is_long = len(cells) > _FEW_CELLS if isinstance(cells, np.ndarray | pl.Series) else False
    if is_long and not maybe_forked():
        keys = id_keys(cells)
        return np.where(keys.str.to_lowercase().is_in([*NO_VALUE]).to_numpy(), 0, cell_hashes(keys))
    coded = as_coded(cells)
    texts = [exact_key(plain(value)) for value in coded.values]
    hashes = np.where([text.lower() in NO_VALUE for text in texts], 0, text_hashes(texts))
    return np.asarray(hashes[coded.index], np.uint64)


class Repeats(NamedTuple):
    values: int
    sharing: int  # rows that have the same value as another
    others: float  # the rows with which a middling row shares its value, in the whole table

    @classmethod
    def of(cls, hashes: Hashes, stands_for: float = 1.0) -> Repeats:
        counts = np.sort(np.unique(hashes[hashes != 0], return_counts=True)[1])
        middle = counts[counts.cumsum().searchsorted(counts.sum() / 2)] if len(counts) else 1
        in_sample = (counts * (counts - 1)).sum() / max(counts.sum(), 1) if middle == 1 < stands_for else middle - 1
        return cls(len(counts), int(counts[counts > 1].sum()), float(in_sample * stands_for))

    def make_a_key(self, rows: int, few_suffice: bool) -> bool:
        enough = self.sharing >= max(FEWEST_SHARING, LEAST_SHARED * rows)
        return enough and self.values >= (SEVERAL if few_suffice else MANY)


def are_twins(first: Hashes, second: Hashes) -> bool:
    """Whether two keys name the same things, as a sender and a receiver do. Two ranges of numbers overlap too."""
    (values, counts), (others, theirs) = (np.unique(some[some != 0], return_counts=True) for some in (first, second))
    _, here, there = np.intersect1d(values, others, assume_unique=True, return_indices=True)
    if len(here) < max(SEVERAL, 0.3 * max(len(values), len(others))) or not np.ptp(counts[here]) * np.ptp(
        theirs[there]
    ):
        return False
    return bool(np.corrcoef(np.log(counts[here]), np.log(theirs[there]))[0, 1] > 0.3)


def is_free_text(cells: Cells, hashes: Hashes) -> bool:
    """Phrases, or names of many lengths. Ids are the same but for their digits, or are all about as long."""
    _, first = np.unique(hashes, return_index=True)
    coded = as_coded(taken(cells, first[hashes[first] != 0][:_GLANCE]))
    texts = [tidy(coded.values[at]) for at in coded.index.tolist()]
    if len(texts) < SEVERAL:
        return False
    if np.mean([len(re.findall(r"[^\W\d]{2,}\s", text)) >= 2 for text in texts]) > 0.3:
        return True
    forms = {re.sub(r"\d+", "0", text) for text in texts}
    low, high = np.quantile([len(text) for text in texts], [0.1, 0.9])
    return len(forms) >= SEVERAL and bool(high - low >= 3)


class Counted(NamedTuple):
    """A column of whole numbers that are not negative."""

    values: NDArray[np.float64]
    counts: NDArray[np.intp]

    @classmethod
    def of(cls, name: str, ordered: NDArray[Any]) -> Counted | None:
        """None if they are something else, or are named like a measurement."""
        glance = ordered[:: len(ordered) // 64 + 1]
        if not 0 <= ordered[0] < ordered[-1] - 1 < 2**53 or (glance % 1).any():
            return None
        if named_like_measure(name):
            return None
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        values = ordered[starts].astype(float)
        return None if (values % 1).any() else cls(values, np.diff(starts, append=len(ordered)))

    def are_keys(self, name: str) -> bool:
        """Ids fill their range or have one length, and neighbours among them have nothing in common."""
        values, counts = self
        if len(values) < MANY or counts[counts > 1].sum() < 0.3 * counts.sum() or not self._unordered():
            return False
        rows = values[counts.cumsum().searchsorted(np.linspace(0, counts.sum(), _GLANCE))]
        apart = np.median(np.diff(values)) > 10 and values[-1] < 10 * values[0]
        return named_like_key(name) or bool(apart) or (is_even(values, 0.15) and is_even(rows, 0.08))

    def are_codes(self, name: str) -> bool:
        values, counts = self
        named = named_like_code(name)
        if len(values) < 4 or counts.mean() < 5 or len(values) > (4 if named else 1) * MOST_LEVELS:
            return False
        years = values[0] >= 1850 and values[-1] <= 2100
        one_length = values[0] >= 100 and values[-1] < 20 * values[0]
        apart = values[-1] - values[0] > 3 * len(values) and (values % 5 == 0).mean() < 0.8
        small = 10 <= len(values) <= MANY > values[-1] and counts.max() < counts.sum() / 4  # a count is mostly 0
        small &= max(counts[0], counts[-1]) < max(counts.max(), 2 * np.median(counts))  # a scale piles up at an end
        return named or (not years and (self._unordered() or apart) and bool(one_length or small))

    def _unordered(self) -> bool:
        logs = np.log(self.counts) - np.log(self.counts).mean()
        return bool(logs[1:] @ logs[:-1] <= SMOOTH * (logs @ logs) and (self.values % 5 == 0).mean() < 0.5)
