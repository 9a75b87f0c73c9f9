"""What a parsed column holds, or the reason why it is of no use."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.column import Column
from firtad.tables.cells.dates import lack_a_year, number_as_date
from firtad.tables.cells.series import Cells, Coded, Weights, as_coded
from firtad.tables.cells.text import quoted
from firtad.tables.columns import disguises
from firtad.tables.columns.levels import MOST_LEVELS, Levels, Tally

MOSTLY_SINGLE = "ids or free text: most values occur only once"
_MOST_ORDERED = 4_000_000


class Given(NamedTuple):
    """A column's cells; or its different values with their weights; or a sample of its cells."""

    name: str
    cells: Cells
    weights: Weights = None
    stands_for: float = 1.0  # rows of the table for each cell of a sample


@dataclass(frozen=True)
class Spread:
    """The values of a number, flag or date column."""

    ordered: NDArray[Any]  # rising, without the empty cells
    missing: float  # share of the rows

    def percentiles(self, *percents: int) -> list[float]:
        return [float(self.ordered[(len(self.ordered) - 1) * percent // 100]) for percent in percents]


@dataclass(frozen=True)
class Examined:
    column: Column
    values: Spread | Levels | None = None
    notes: list[str] = field(default_factory=list)
    numbering: bool = False  # whether it is left out as ids or a counter, which may run in step with time
    varied: bool = False  # whether it is left out for having too many values, which suits a key or free text
    denominations: Levels | None = None  # of amounts in several currencies

    def sort_key(self) -> tuple[Any, ...]:
        """Orders columns by what they hold. Their names break ties, and their places in the table never count."""
        if isinstance(self.values, Spread):
            return 0, self.values.percentiles(50, 25, 75, 5, 95, 0, 100), self.values.missing, self.column.name
        return 1, self.values.keys if self.values else (), self.column.name


def unused(name: str, why: str, *, numbering: bool = False, varied: bool = False) -> Examined:
    return Examined(Column(name, "unused", why), numbering=numbering, varied=varied)


def from_tally(name: str, tally: Tally, *, forced: bool = False) -> Examined:
    if not tally.counts:
        return unused(name, "empty")
    if len(tally.counts) == 1 and tally.filled == tally.rows:
        return unused(name, "constant")
    singles = sum(count == 1 for count in tally.counts.values())
    if not forced and tally.filled >= 10 and singles > tally.filled * (0.5 if len(tally.counts) > MOST_LEVELS else 0.8):
        return unused(name, MOSTLY_SINGLE, numbering=True, varied=True)
    if not forced and tally.levels(fewest=1).other * tally.rows > 0.8 * tally.filled:
        return unused(name, f"{len(tally.counts):,} different values, none of them common", varied=True)
    return Examined(Column(name, "category"), tally.levels())


def from_values(column: Column, values: NDArray[Any], given: Given) -> Examined:
    """Only the sorted values are looked at, so the order of rows cannot matter."""
    name, cells, spread = column.name, given.cells, _spread(values, given.weights)
    ordered = spread.ordered
    if not len(ordered):
        return unused(name, "empty")
    if ordered[0] == ordered[-1] and not spread.missing:
        return unused(name, "constant")
    if column.role == "date":
        note = f"Column {quoted(name)} has no year, so it gives no weekday and is not taken for the event time."
        return Examined(column, spread, [note] * lack_a_year(ordered))
    whole = _is_whole(ordered[:: len(ordered) // 16 + 1]) and _is_whole(ordered)
    if column.role == "number" and not column.unit and (disguised := _disguised(name, spread, whole, given)):
        return disguised
    # In later rows, a mark is trusted if it was seen here, or if it has its usual job.
    usual = column.decimal if not whole else "," if column.decimal == "." else ""
    marks = "".join(mark for mark in ",." if mark == usual or holds(cells, mark))
    percent = abs(spread.percentiles(95)[0]) <= 1 or holds(cells, "%")
    examined = Examined(replace(column, marks=marks, percent=percent), spread)
    if disguises.could_be_excel_days(ordered):
        examined.notes.append(
            f"Column {quoted(name)} is used as a number. If it holds a spreadsheet's dates, put 'date' in its name."
        )
    return examined


def _spread(values: NDArray[Any], weights: Weights) -> Spread:
    if weights is not None:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        counts = weights[order]
        thinning = max(1, -(-int(counts.sum()) // _MOST_ORDERED))  # it keeps every value at least once
        return Spread(np.repeat(values[order], -(-counts // thinning)), 1 - float(counts.sum() / weights.sum()))
    ordered = np.sort(values)
    if ordered.dtype.kind == "f":
        ordered = ordered[: np.searchsorted(ordered, ordered.dtype.type(np.nan))]
    return Spread(ordered, 1 - len(ordered) / len(values))


def _disguised(name: str, spread: Spread, whole: bool, given: Given) -> Examined | None:
    ordered, cells = spread.ordered, given.cells
    unit = disguises.packed_clock(name, ordered) if whole else ""
    has_zeros = ordered[0] == 0 and ordered[-1] > 1e7  # among dates, 0 stands for none
    filled = ordered[ordered.searchsorted(0, "right") :] if has_zeros else ordered
    if unit or disguises.are_dates(name, filled, whole):
        seconds = np.sort(number_as_date(filled.astype(float), unit))
        seconds = seconds[~np.isnan(seconds)]
        missing = spread.missing + (1 - spread.missing) * (1 - len(seconds) / len(ordered))
        return Examined(Column(name, "date", unit=unit), Spread(seconds, missing))
    if disguises.is_running_clock(name, ordered):
        return unused(name, "a running timestamp", numbering=True)
    if whole and disguises.is_counter(name, ordered, given.stands_for):
        return unused(name, "an id or row counter: nearly every row has its own number", numbering=True, varied=True)
    digits = not (isinstance(cells, np.ndarray) and cells.dtype.kind == "f")
    if whole and disguises.is_reference(name, ordered, digits):
        return from_tally(name, Tally(as_coded(cells), given.weights))
    return None


def holds(cells: Cells, mark: str) -> bool:
    if isinstance(cells, Coded):
        return any(isinstance(value, str) and mark in value for value in cells.values)
    return not isinstance(cells, np.ndarray) and bool(cells.str.contains(mark, literal=True).any())


def _is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((np.floor(values) == values).all())
