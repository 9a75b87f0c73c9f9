"""Cells to values, by what the schema recorded about their column.

A text with one possible reading gets that reading. A text with two (1,234 or 01/02/2024) gets the column's.
The other cells of a batch never change a value: they can only show that the column's reading is unsafe here,
and then the batch is refused.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import TwoReadings
from firtad.tables.cells.column import Column
from firtad.tables.cells.dates import number_as_date, read_date, read_iso_dates, read_timestamps
from firtad.tables.cells.numbers import read_number, read_plain_numbers
from firtad.tables.cells.series import Cells, Coded, Weights, as_cells, as_coded, is_typed_number, plain, taken
from firtad.tables.cells.text import NO_VALUE, normalise, quoted, spell
from firtad.tables.cells.units import read_amount, read_amounts

_Reader = Callable[[pl.Series], NDArray[np.float64]]


@dataclass(frozen=True)
class Readings:
    """Both readings of each cell: decimal point and decimal comma, or day first and month first."""

    first: NDArray[np.float64]
    second: NDArray[np.float64]
    weights: Weights = None

    def rows_with(self, cells: NDArray[np.bool_]) -> int:
        return int(np.count_nonzero(cells) if self.weights is None else self.weights[cells].sum())

    def doubtful(self) -> NDArray[np.bool_]:
        return (self.first < self.second) | (self.first > self.second)

    def votes(self) -> NDArray[np.int64]:
        """How many more cells allow only the first reading than only the second; and how many allow both."""
        lead = self.rows_with(np.isnan(self.second)) - self.rows_with(np.isnan(self.first))
        return np.array([lead, self.rows_with(self.doubtful())])

    def lead(self) -> int:
        return lead_of(self.votes())

    def mixed(self) -> bool:
        first, second = np.isnan(self.first), np.isnan(self.second)
        return bool((first & ~second).any() and (second & ~first).any())

    def choose(self, second: bool) -> NDArray[np.float64]:
        chosen, other = (self.second, self.first) if second else (self.first, self.second)
        return np.where(np.isnan(chosen), other, chosen)


def lead_of(votes: NDArray[np.int64]) -> int:
    """A rare slip counts for nothing."""
    lead, doubtful = votes.tolist()
    return int(lead) if abs(lead) * 50 >= doubtful else 0


def read_cell(column: Column, value: Any) -> tuple[float, float]:
    value = plain(value)
    if is_typed_number(value):
        number = float(value) if not isinstance(value, int) or abs(value) < 1e308 else (inf if value > 0 else -inf)
        pair = number, number
    elif column.role == "date":
        pair = read_date(spell(value))
        if pair[0] == pair[0] or pair[1] == pair[1]:
            return pair
        point, comma = read_number(spell(value))
        pair = (point if point == point else comma,) * 2
    else:
        pair = read_amount(column, spell(value))
    if column.role == "date" and pair[0] == pair[0]:
        return (float(number_as_date(np.array(pair[:1]), column.unit)[0]),) * 2
    return pair


def read_cells(column: Column, cells: Cells) -> Readings:
    if isinstance(cells, np.ndarray):
        values = _from_array(column, cells).astype(float)
        return Readings(values, values)
    if isinstance(cells, Coded) and column.role == "date" and all(map(_is_small_number, cells.values[:-1])):
        return read_cells(column, np.array(cells.values, float)[cells.index])  # Unix times, as JSON brings them
    if isinstance(cells, Coded):
        pairs = np.array([read_cell(column, value) for value in cells.values]).T
        return Readings(pairs[0][cells.index], pairs[1][cells.index])
    return _read_texts(column, cells)


def _read_texts(column: Column, cells: pl.Series) -> Readings:
    """Each way takes the cells that the quicker ones before it have left."""

    def dates_in_digits(texts: pl.Series) -> NDArray[np.float64]:
        return np.tile(number_as_date(texts.cast(pl.Float64, strict=False).to_numpy(), column.unit), (2, 1))

    def one_by_one(texts: pl.Series) -> NDArray[np.float64]:
        slow = read_cells(column, as_coded(texts))
        return np.array([slow.first, slow.second])

    for_dates: list[_Reader] = [read_iso_dates, dates_in_digits, read_timestamps]
    for_numbers: list[_Reader] = [read_plain_numbers, partial(read_amounts, column)]
    first, *others = for_dates if column.role == "date" else for_numbers
    pairs, filled = first(cells), cells.is_not_null().to_numpy()
    for read in (*others, one_by_one):
        if len(rest := np.flatnonzero(np.isnan(pairs).all(axis=0) & filled)):
            pairs[:, rest] = read(cells.gather(rest))
    return Readings(pairs[0], pairs[1])


def _is_small_number(value: Any) -> bool:
    return is_typed_number(value) and bool(abs(value) < 1e300)


def _from_array(column: Column, cells: NDArray[Any]) -> NDArray[Any]:
    if cells.dtype.kind != "M":
        return number_as_date(cells.astype(float), column.unit) if column.role == "date" else cells
    seconds = cells.astype("datetime64[s]").astype(np.int64)
    return np.where(np.isnat(cells) | (column.role != "date"), nan, seconds)


def values_of(column: Column, cells: Cells) -> NDArray[Any]:
    """A number or date column's values, of any numeric type; NaN where a cell is empty or cannot be read."""
    if isinstance(cells, np.ndarray):
        return _from_array(column, cells)
    if isinstance(cells, pl.Series) and column.role == "flag":
        cells = as_coded(cells)
    if isinstance(cells, pl.Series) and column.role == "number" and column.decimal == ".":
        # Bare numbers need no second reading where the column is known to hold them.
        bare = cells.cast(pl.Float64 if "." in column.marks else pl.Int64, strict=False)
        if bare.null_count() == cells.null_count():
            return bare.cast(pl.Float64).to_numpy()
    readings = read_cells(column, cells)
    if (row := unsafe_row(column, cells, readings)) is not None:
        raise doubt(column, cell_at(cells, row))
    return readings.choose(prefers_second(column))


def typed(column: Column, cells: Cells) -> NDArray[Any] | Coded:
    """A column as features take it."""
    return as_coded(cells) if column.role == "category" else values_of(column, cells)


def typed_few(column: Column, values: Sequence[Any]) -> NDArray[Any] | Coded:
    """The same, quicker for a few Python values."""
    if column.role == "category":
        return Coded([*values, None], np.arange(len(values)))
    pairs = [read_cell(column, value) for value in values]
    if all(first == second or second != second for first, second in pairs):
        return np.array([first for first, _ in pairs])
    return values_of(column, as_cells(list(values)))


def prefers_second(column: Column) -> bool:
    return column.order == "month first" if column.role == "date" else column.decimal == ","


def unsafe_row(column: Column, cells: Cells, readings: Readings) -> int | None:
    """A row whose text has two readings, of which the column's own is contradicted or has nothing behind it."""
    rows = np.flatnonzero(readings.doubtful())
    if not len(rows):
        return None
    support = 0 if column.surveyed else readings.lead() * (-1 if prefers_second(column) else 1)
    if support < 0 or (column.role == "date" and not column.order):
        return int(rows[0])
    if support == 0 and column.role != "date":
        has_point = np.abs(readings.first[rows]) < np.abs(readings.second[rows])
        rows = rows[np.where(has_point, "." not in column.marks, "," not in column.marks)]
        return int(rows[0]) if len(rows) else None
    return None


def doubt(column: Column, value: Any) -> TwoReadings:
    if column.role == "date":
        problem = "could have the day or the month first. Write the dates as year-month-day (2024-01-31)"
    else:
        point, comma = read_cell(column, value)
        problem = f"could mean {point:g} or {comma:g}. Write the numbers as in the training table"
    return TwoReadings(f"In column {quoted(column.name)}, {quoted(value)} {problem}, or ignore the column at fit.")


def cell_at(cells: Cells, row: int) -> Any:
    return cells.values[cells.index[row]] if isinstance(cells, Coded) else cells[row]


def stray_rows(cells: Cells, values: NDArray[Any]) -> NDArray[np.intp]:
    """Rows that gave no value although their cell says something."""
    rows = np.flatnonzero(np.isnan(values))
    if not len(rows):
        return rows
    coded = as_coded(taken(cells, rows))
    says_something = np.array([normalise(value) not in NO_VALUE for value in coded.values])
    return np.compress(says_something[coded.index], rows)
