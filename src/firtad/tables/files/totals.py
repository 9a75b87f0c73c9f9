"""Totals and subtotals, known by their arithmetic. Odd rows are what firtad looks for, so one in doubt stays."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.column import Column
from firtad.tables.cells.parsing import read_cells
from firtad.tables.cells.text import NO_VALUE, fold
from firtad.tables.files.layout import is_value
from firtad.tables.files.shape import Mask, Shape, filled

_WORD = (
    r"(grand |sub[- ]?)?(totals?|totale|totaal|sum|(zwischen|gesamt)?summe|gesamt|ergebnis|итого|合计|合計|小计|小計)"
)
_ALONE = rf"({_WORD}|total général|gesamtergebnis|average|avg|mean|count|anzahl)"
_SAYS, _LABEL = rf"(?i)\b{_ALONE}\b", re.compile(rf"{_ALONE}( ?\(.*\)|:.*)?")
_DECIMALS = r"[.,]([0-9]{1,2}|[0-9]{4,})[^0-9]*$"
Floats = NDArray[np.float64]
Earlier = Callable[[int], Iterable[pl.DataFrame]]
_PATIENCE, _FEWEST_ADDED, _MOST_STARTS, _LAST_ROWS, _NEARBY = 200, 5, 2000, 10, 1000


class Totals:
    """Takes a table's batches in order. Sums are kept only once some row looks like a total: `earlier` then gives that
    many batches again."""

    def __init__(self, shape: Shape, earlier: Earlier) -> None:
        self._shape, self._earlier, self._names = shape, earlier, shape.numbers
        self._batches = self._summed = self._rows = self._added = self._missed = 0
        # [2, columns]: the sum, and the cells in it that are not zero. Of the records; of every row; and of the
        # records before each place where a group may begin.
        self._records, self._everything = np.zeros((2, 2, len(self._names)))
        self._starts = self._records[None].copy()

    @cached_property
    def _commas(self) -> list[bool]:
        """Which columns have a decimal comma."""
        return [read_cells(Column("", "number"), self._shape.model[name]).lead() < 0 for name in self._names]

    @property
    def has_groups(self) -> bool:
        return self._added > 1 and self._added >= 2 * self._missed

    def find(self, frame: pl.DataFrame, breaks: Mask, *, last: bool) -> Mask:
        """`breaks` are rows without numbers, after which a group may begin."""
        shape, found = self._shape, np.zeros(len(frame), bool)
        lacking, at_foot = ~filled(frame, shape.usual).all(0), np.arange(len(frame)) >= len(frame) - _LAST_ROWS * last
        bare = lacking & (2 * filled(frame, shape.descriptive).sum(0) <= len(shape.descriptive))
        worded, labelled = self._labelled(frame, lacking | at_foot)
        whole = frame[np.flatnonzero(~lacking)[-_NEARBY:]]
        for row in np.flatnonzero((labelled & bare) | (worded & at_foot)).tolist():
            found[row] = self._is_only_a_label(frame.row(row, named=True), whole)
        suspects = worded | (bare & (at_foot | self._looks))
        suspects[-1:] |= last and self._towers(frame.tail(1))
        suspects &= filled(frame, self._names).any(0) & ~breaks
        if (suspects & ~found).any() or (found.any() and not last):
            self._catch_up()
            found |= self._walk(frame, suspects, labelled & lacking, breaks, found)
            self._summed += 1
        self._batches += 1
        return found

    @property
    def _looks(self) -> bool:
        """After so many sparse rows that add nothing up, they are taken for records with gaps."""
        return self._missed <= _PATIENCE or self.has_groups

    def _labelled(self, frame: pl.DataFrame, odd: Mask) -> tuple[Mask, Mask]:
        """Rows with a word such as "total" in their first cell, or if they are `odd` in any; and those of them in which
        that cell is none that records have."""
        leading = frame[self._shape.usual[0]].str.contains(_SAYS).fill_null(False).to_numpy()
        worded, labelled, rows = leading & self._looks, np.zeros(len(frame), bool), np.flatnonzero(odd)
        some = frame[rows, self._shape.model.columns]
        for says in filter(pl.Series.any, some.select(pl.all().str.contains(_SAYS).fill_null(False))):
            is_usual = some[says.name].is_in(self._shape.model[says.name].implode()).fill_null(False)
            worded[rows] |= says.to_numpy()
            labelled[rows] |= (says & ~is_usual).to_numpy()
        return worded, labelled

    def _towers(self, row: pl.DataFrame) -> bool:
        """Whether it has a number with more whole digits than any of the first records has."""
        digits = pl.col(self._names).str.replace(_DECIMALS, "").str.count_matches("[0-9]").max().fill_null(0)
        usual = self._shape.model.head(-1)  # in a short table, the last is that row
        return bool((row.select(digits).to_numpy() > usual.select(digits).to_numpy()).any())

    def _catch_up(self) -> None:
        for at, frame in enumerate(self._earlier(self._batches) if self._summed < self._batches else ()):
            if at >= self._summed:
                sums = _terms(self._values(frame)).sum(0)
                self._records, self._everything = self._records + sums, self._everything + sums
        self._summed = self._batches

    def _walk(self, frame: pl.DataFrame, suspects: Mask, labelled: Mask, breaks: Mask, known: Mask) -> Mask:
        values, rows = self._values(frame), np.flatnonzero(suspects | breaks).tolist()
        blank = ~filled(frame, self._shape.descriptive[1:]).any(0)  # but for a label
        terms, (sure, likely) = _terms(values), np.zeros((2, len(frame)), bool)
        before, removed = terms.cumsum(0) - terms, np.zeros_like(self._records)
        for row, end in pairwise([*rows, len(frame)]):
            if not (self._looks or labelled[row] or row >= len(frame) - _LAST_ROWS):
                continue
            records = self._records + before[row] - removed
            if suspects[row]:
                below = before[end - 1] + terms[end - 1] - before[row] - terms[row]  # a total may head its group
                runs = np.array([self._everything + before[row], records, records - self._starts[-1], below])
                if labelled[row] or self._added:  # a total of several groups
                    runs = np.r_[runs, records - self._starts]
                added, precise = _added(values[row], values[row - 1], runs, labelled=labelled[row])
                best = int(added.max() if precise else added[:4].max())  # among many runs, a small number finds one
                is_grand = added[:2].max() >= _FEWEST_ADDED and (precise or blank[row])
                sure[row] = is_grand or (labelled[row] and added.max() > 1)
                likely[row], self._rows = added.any(), self._rows + best
                self._added, self._missed = self._added + (best > 1), self._missed + int(best == 0 and not known[row])
                removed += terms[row] * (likely[row] or known[row])
            self._starts = np.r_[self._starts[-_MOST_STARTS:], records[None]]
        self._records, self._everything = self._records + terms.sum(0) - removed, self._everything + terms.sum(0)
        return sure | (likely & (self.has_groups and self._rows >= _FEWEST_ADDED))

    def _values(self, frame: pl.DataFrame) -> Floats:
        """[rows, columns]"""
        readings = (read_cells(Column("", "number"), frame[name]) for name in self._names)
        values = np.array([both.choose(comma) for both, comma in zip(readings, self._commas, strict=True)]).T
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def _is_only_a_label(self, row: dict[str, str | None], nearby: pl.DataFrame) -> bool:
        """Such as "Average", or a total of rows that were not exported. No record has that word in its place."""
        said = [(name, fold(cell)) for name, cell in row.items() if cell]
        (name, word), *others = said
        is_alone = all(is_value(cell) or cell in NO_VALUE or _LABEL.fullmatch(cell) for _, cell in others)
        columns = (some[name] for some in (self._shape.model, nearby) if name in some)
        return is_alone and bool(_LABEL.fullmatch(word)) and all((own == row[name]).sum() <= 1 for own in columns)


def _terms(values: Floats) -> Floats:
    return np.stack([np.nan_to_num(values), np.nan_to_num(values) != 0], axis=1)


def _added(row: Floats, above: Floats, runs: Floats, *, labelled: bool) -> tuple[Floats, bool]:
    """For each run of rows: how many of its cells add up to one of the row's; 0 unless the row is its total. And
    whether such a sum has five digits.

    The row's other numbers must be sums too, or be carried down, unless a label or five digits rule out chance.
    """
    sums, counts = runs[:, 0], runs[:, 1]
    equal = np.abs(sums - row) <= 0.006 * np.sqrt(counts.clip(1)) * (row % 1 != 0) + 1e-6 + 1e-9 * np.abs(row)
    equal &= (np.abs(sums - row) <= 1e-3 * np.abs(row)) & (row != 0)
    precise = (equal & (counts > 1) & (np.abs(row) * np.where(row % 1, 100, 1) >= 10_000)).any(1)
    explained = (equal | (row == above) | (np.nan_to_num(row) == 0)).all(1)
    return (counts * equal).max(1) * (explained | labelled | precise), bool(precise.any())
