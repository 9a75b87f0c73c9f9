"""Columns that tell a row's position in time without being dates: a running clock, a day's number, a month's name.

Every later row lies outside what such a column held in training, and old cases pasted into a new export stand out by
it alone. It is known by how it keeps step with a date, a counter or another clock: never by its name or the row order.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.column import Column
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.frames import Frame
from firtad.tables.cells.parsing import prefers_second, read_cells
from firtad.tables.cells.series import Cells, as_coded, taken
from firtad.tables.cells.text import normalise, quoted
from firtad.tables.columns.examined import Examined, Spread

FEWEST_ROWS, GLANCE = 50, 400
IN_STEP, NEARLY = 0.06, 0.25
"""Disorder, where 1 is that of unrelated columns: in all the rows, and at a glance at some of them."""
LONGEST_SPAN = 20 * 365 * DAY
"""Dates that span more are birthdays or the like, and a year of birth is no position in time."""
_DAYS = (DAY, 1000 * DAY, 24 * 60)  # in seconds, milliseconds and minutes


class Facts(NamedTuple):
    """What matters here about a column."""

    column: Column
    leads: Literal["", "date", "clock", "numbering"] = ""  # why a column that keeps step with it is a clock
    even: bool = False  # numbers that fill their range as evenly as a clock's do


def facts_of(examined: Examined) -> Facts:
    column, spread = examined.column, examined.values
    if not isinstance(spread, Spread):
        return Facts(column, "numbering" if examined.numbering or column.role == "id" else "")
    if column.role == "date":
        low, high = spread.percentiles(5, 95)
        return Facts(column, "date" if high - low < LONGEST_SPAN and not 0 <= low <= high < DAY else "")
    values = spread.ordered[:: len(spread.ordered) // 2000 + 1].astype(float)
    is_clock = is_even(values, 0.04) and _has_days_and_nights(values)  # nights leave parts of a short range thin
    return Facts(column, "clock" if is_clock else "", is_even(values))


def find_clocks(frame: Frame, facts: Iterable[Facts]) -> dict[str, str]:
    """Each clock's name, and how it is known."""
    facts = sorted(facts, key=lambda fact: fact.column.name)
    found = {fact.column.name: "its rows come and go by day and night" for fact in facts if fact.leads == "clock"}
    table = _Orders(frame)
    for kind in ("date", "numbering", "clock") if frame.height >= FEWEST_ROWS else ():
        leaders = [fact for fact in facts if (fact.column.name in found if kind == "clock" else fact.leads == kind)]
        for leader in leaders:
            for fact in facts:
                # A table may be sorted by any column and then numbered, so a numbering proves less than a date does.
                open_to_it = fact.even or (kind != "numbering" and fact.column.role in ("number", "category"))
                if open_to_it and fact.column.name not in found and table.in_step(leader.column, fact.column):
                    found[fact.column.name] = f"it keeps step with {quoted(leader.column.name)}"
    return found


def is_even(ordered: NDArray[np.float64], least: float = 0.1) -> bool:
    """Many different values, with at least that share of them in each fifth of their range."""
    low, high = ordered[len(ordered) // 100], ordered[-1 - len(ordered) // 100]
    if len(ordered) < FEWEST_ROWS or not -1e30 < low < high < 1e30 or np.count_nonzero(ordered[1:] > ordered[:-1]) < 20:
        return False
    return bool(np.diff(ordered.searchsorted(np.linspace(low, high, 6))).min() >= least * len(ordered))


def _has_days_and_nights(ordered: NDArray[np.float64]) -> bool:
    """Rayleigh's test. A trend, a range that is no whole number of days, and chance each feign a little of a cycle."""
    ordered = np.unique(ordered[len(ordered) // 100 : -1 - len(ordered) // 100])
    for day in _DAYS:
        days = (ordered[-1] - ordered[0]) / day
        if days >= 1.8 and ordered[-1] < 1e9 * day:
            cycle = abs(np.exp(2j * np.pi * ordered / day).mean())
            feigned = 0.05 + (0.5 + abs(np.sin(np.pi * days))) / (np.pi * days) + 3.5 / np.sqrt(len(ordered))
            if cycle > feigned and _fills(ordered % day / day):
                return True
    return False


def _fills(phases: NDArray[np.float64]) -> bool:
    """Round amounts can fall on a few times of day, but events fall on many."""
    return len(np.unique((phases * 240).astype(int))) > 60


class _Orders:
    def __init__(self, frame: Frame) -> None:
        self._frame, self._glance = frame, slice(None, None, frame.height // GLANCE + 1)
        self._glanced: dict[str, NDArray[np.float64]] = {}

    def in_step(self, leader: Column, column: Column) -> bool:
        for some in (leader, column):
            if some.name not in self._glanced:
                self._glanced[some.name] = _values(some, taken(self._cells(some), self._glance))
        if _disorder(leader, column, self._glanced[leader.name], self._glanced[column.name], 10) > NEARLY:
            return False
        values = (_values(some, self._cells(some)) for some in (leader, column))
        return _disorder(leader, column, next(values), next(values), FEWEST_ROWS) <= IN_STEP

    def _cells(self, column: Column) -> Cells:
        return self._frame.cells(self._frame.names.index(column.name))


def _values(column: Column, cells: Cells) -> NDArray[np.float64]:
    """Numbers, seconds, or for text each cell's place in the order of ids: A-9 comes before A-10."""
    if column.role in ("number", "date") or (isinstance(cells, np.ndarray) and cells.dtype.kind != "M"):
        reader = column if column.role == "date" else replace(column, role="number")
        return read_cells(reader, cells).choose(prefers_second(column))
    coded = as_coded(cells)
    used, index = np.unique(coded.index, return_inverse=True)
    keys = [normalise(coded.values[at]) for at in used.tolist()]
    places = {key: float(at) for at, key in enumerate(sorted(set(keys) - {""}, key=lambda key: (len(key), key)))}
    return np.array([places.get(key, np.nan) for key in keys])[index]


def _disorder(leader: Column, column: Column, times: NDArray[Any], values: NDArray[Any], fewest: int) -> float:
    """How far the values, taken in the leader's order, are from sorted."""
    present = ~np.isnan(times) & ~np.isnan(values)
    times, values = times[present], values[present]
    if len(times) < fewest:
        return 1.0
    (moments, times, ties), (_, values, counts) = (np.unique(x, False, True, True) for x in (times, values))
    days = (moments[-1] - moments[0]) / DAY
    # Rows that tie prove nothing, and neither does a value that has only a few rows to keep together.
    if ties.max() > 0.6 * len(times) or counts.max() > 0.9 * len(times):
        return 1.0
    if column.role == "category":
        if len(counts) > len(times) / 4:
            return 1.0 if fewest >= FEWEST_ROWS else 0.0
        order = (np.bincount(values, times) / counts).argsort(kind="stable")
        values, counts = order.argsort()[values], counts[order]
    ranks = ((counts.cumsum() - counts / 2) / len(values))[values]
    # A number that falls as a date rises is an age or a tenure, unless it ticks faster than days do.
    may_fall = leader.role != "date" or fewest < FEWEST_ROWS or len(counts) > 2 * days + 2
    unrelated = np.abs(np.sort(ranks) - np.sort(ranks)[::-1]).mean() * 2 / 3
    signs = (1, -1) if may_fall else (1,)
    gaps = (np.abs((sign * ranks)[np.lexsort((sign * ranks, times))] - np.sort(sign * ranks)).mean() for sign in signs)
    return float(min(gaps) / unrelated)
