"""The features that a parsed column gives, or the reason why it gives none."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.tables import disguises
from firtad.tables.columns import CategoryFeature, Column, NumberFeature
from firtad.tables.dates import DAY, WEEKDAYS, hours, number_as_date, weekdays
from firtad.tables.frames import Cells, Coded, as_coded
from firtad.tables.levels import MOST_LEVELS, Tally
from firtad.tables.rows import LARGEST
from firtad.tables.text import quoted

MOSTLY_SINGLE = "ids or free text: most values occur only once"


@dataclass(frozen=True)
class Finding:
    column: Column
    numbers: list[NumberFeature] = field(default_factory=list)
    categories: list[CategoryFeature] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def unused(name: str, why: str) -> Finding:
    return Finding(Column(name, "unused", why))


def from_tally(name: str, tally: Tally, *, forced: bool = False) -> Finding:
    if not tally.counts:
        return unused(name, "empty")
    if len(tally.counts) == 1 and tally.filled == tally.rows:
        return unused(name, "constant")
    singles = sum(count == 1 for count in tally.counts.values())
    if not forced and tally.filled >= 10 and singles > tally.filled * (0.5 if len(tally.counts) > MOST_LEVELS else 0.8):
        return unused(name, MOSTLY_SINGLE)
    feature = tally.feature(name)
    if not forced and feature.other > 0.8 * (1 - feature.missing):
        return unused(name, f"{len(tally.counts):,} different values, none of them common")
    return Finding(Column(name, "category"), categories=[feature])


def from_values(column: Column, values: NDArray[Any], cells: Cells) -> Finding:
    """Only the sorted values are looked at, so the order of rows cannot matter."""
    name, rows = column.name, len(values)
    ordered = np.sort(values)
    if ordered.dtype.kind == "f":
        ordered = ordered[: np.searchsorted(ordered, ordered.dtype.type(np.nan))]
    if not len(ordered):
        return unused(name, "empty")
    if ordered[0] == ordered[-1] and len(ordered) == rows:
        return unused(name, "constant")
    if column.role == "date":
        return _from_dates(column, ordered, rows)
    whole = _is_whole(ordered[:: len(ordered) // 16 + 1]) and _is_whole(ordered)
    if column.role == "number":
        if disguises.are_dates(name, ordered, whole):
            return _from_dates(Column(name, "date"), np.sort(number_as_date(ordered.astype(float))), rows)
        if disguises.is_running_clock(name, ordered):
            return unused(name, "a running timestamp")
        if whole and disguises.is_counter(name, ordered):
            return unused(name, "an id or row counter: nearly every row has its own number")
        digits = not (isinstance(cells, np.ndarray) and cells.dtype.kind == "f")
        if whole and disguises.is_reference(name, ordered, digits):
            return from_tally(name, Tally(as_coded(cells)))
    feature = _number_feature(name, name, ordered, rows)
    # In later rows, a mark is trusted if it was seen here, or if it has its usual job.
    usual = column.decimal if not whole else "," if column.decimal == "." else ""
    marks = "".join(mark for mark in ",." if mark == usual or _holds(cells, mark))
    percent = abs(feature.high + feature.origin) <= 1 or _holds(cells, "%")
    finding = Finding(replace(column, marks=marks, percent=percent), [feature])
    if disguises.could_be_excel_days(ordered):
        finding.notes.append(
            f"Column {quoted(name)} is used as a number. If it holds a spreadsheet's dates, put 'date' in its name."
        )
    return finding


def _holds(cells: Cells, mark: str) -> bool:
    if isinstance(cells, Coded):
        return any(isinstance(value, str) and mark in value for value in cells.values)
    return not isinstance(cells, np.ndarray) and bool(cells.str.contains(mark, literal=True).any())


def _is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((np.floor(values) == values).all())


def _from_dates(column: Column, ordered: NDArray[np.float64], rows: int) -> Finding:
    """Only a cycle that the training rows went through is used, or every later row would be new."""
    name, span = column.name, ordered[-1] - ordered[0]
    finding = Finding(column)
    clock = np.sort(hours(ordered))
    undated = ordered[0] >= 0 and ordered[-1] < DAY
    if clock[0] < clock[-1] and (undated or span >= DAY * 23 / 24):
        finding.numbers.append(replace(_number_feature(f"{name} (hour)", name, clock, rows), part="hour"))
    if span >= 6 * DAY and np.ptp(weekdays(ordered)) > 0:
        spellings = tuple(day.title() for day in WEEKDAYS)
        missing = 1 - len(ordered) / rows
        finding.categories.append(CategoryFeature(f"{name} (weekday)", name, WEEKDAYS, spellings, "weekday", missing))
    if finding.numbers or finding.categories:
        return finding
    return unused(name, "dates that show no daily or weekly cycle")


def _number_feature(name: str, column: str, ordered: NDArray[Any], rows: int) -> NumberFeature:
    picks = ordered[[(len(ordered) - 1) * step // 20 for step in (0, 1, 10, 19, 20)]].tolist()
    least, low, middle, high, most = (max(-LARGEST, min(float(pick), LARGEST)) for pick in picks)
    spread = (high - low) or (most - least)
    origin = middle if abs(middle) > 1e4 * spread > 0 else 0.0  # single precision keeps 7 digits
    low, high = (float(np.float32(value - origin)) for value in (low, high))
    return NumberFeature(name, column, origin, "", 1 - len(ordered) / rows, low, high)
