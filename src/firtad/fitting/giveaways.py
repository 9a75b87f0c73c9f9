"""Columns that tell which cases are known, not which rows are anomalies: an outcome, or where someone looked."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.features.words import MakeUp
from firtad.summaries.chance import log_p
from firtad.tables.cells.text import quoted
from firtad.tables.columns.clocks import is_even
from firtad.tables.schema import Schema

FEWEST_KNOWN, LEAST_SHARE, MOST_VALUES = 3, 0.3, 4
"""An outcome is held by at least so many of the known cases, in at most so many values."""
OTHERS_PER_KNOWN = 0.25
"""A true sign of anomalies is also held by the hidden ones. An outcome is held by next to no unknown row."""
NARROW_KNOWN, NARROW_ROWS, NARROW_VALUES = 0.9, 1 / 3, 3
"""Known cases are narrow when that share of them hold a few values, which at most that share of the rows hold."""
FALSE_ALARM = 0.01
_GLANCE = 2000

CellTest = Callable[[NDArray[Any]], NDArray[np.bool_]]


class Giveaway(NamedTuple):
    column: str
    cases: int  # of the known ones, that it marks
    others: int  # the unknown rows that it marks too

    def sentence(self, known: int) -> str:
        others = ("no unknown row has", "one unknown row has", f"only {self.others} others have")[min(self.others, 2)]
        return (
            f"Column {quoted(self.column)} gives the known cases away: {self.cases:,} of the {known:,} hold a value "
            f"that {others}."
        )


class Narrow(NamedTuple):
    feature: int
    cells: list[float]  # that nearly all of the known cases hold

    def holds(self, rows: Rows) -> NDArray[np.bool_]:
        return np.isin(rows.line(self.feature), self.cells)


def find_giveaways(schema: Schema, known: Rows, some: Rows, unknown: Iterable[Rows]) -> list[Giveaway]:
    """`some` of the unknown rows raise suspicions. Only then are all the `unknown` ones read."""
    if len(known) < FEWEST_KNOWN or not len(some):
        return []
    some, least = some[:: len(some) // _GLANCE + 1], max(FEWEST_KNOWN, LEAST_SHARE * len(known))
    suspects = [
        (at, tests)
        for at in _of_the_row(schema)
        for tests in _readings(known.line(at), some.line(at), least)
        if _cases(tests, known.line(at), [test(some.line(at)).sum() for test in tests])[0] >= least
    ]
    counts, total, found = [np.zeros(len(tests), int) for _, tests in suspects], 0, dict[str, Giveaway]()
    for rows in unknown if suspects else ():
        total += len(rows)
        for (at, tests), count in zip(suspects, counts, strict=True):
            count += [test(rows.line(at)).sum() for test in tests]
    for (at, tests), count in zip(suspects, counts, strict=True):
        cases, others = _cases(tests, known.line(at), count.tolist())
        if cases >= least and log_p(cases, len(known), others, total) <= _limit(schema):
            found.setdefault(column := schema.features[at].column, Giveaway(column, cases, others))
    return [found[column.name] for column in schema.columns if column.name in found]


def find_narrow(schema: Schema, known: Rows, unknown: Rows) -> list[Narrow]:
    found = []
    for at in _of_the_row(schema):
        cells, counts = _commonest(known.line(at), NARROW_VALUES)
        needed = int(counts.cumsum().searchsorted(NARROW_KNOWN * len(known))) + 1
        if needed <= len(cells) and counts[needed - 1] >= FEWEST_KNOWN and not np.isnan(cells[:needed]).any():
            narrow = Narrow(at, cells[:needed].tolist())
            cases, others = int(counts[:needed].sum()), int(narrow.holds(unknown).sum())
            chance = log_p(cases, len(known), others, len(unknown))
            if others <= NARROW_ROWS * len(unknown) and chance <= _limit(schema):
                found.append(narrow)
    return found


def _of_the_row(schema: Schema) -> list[int]:
    """What a row's history or its links say was typed by nobody. Of a text, only the length can tell an outcome."""
    features = enumerate(schema.features)
    return [at for at, f in features if f.source == "cells" or (isinstance(f, MakeUp) and f.noun == "character")]


def _limit(schema: Schema) -> float:
    return math.log(FALSE_ALARM / len(schema.features))


def _readings(known: NDArray[Any], others: NDArray[Any], least: float) -> list[list[CellTest]]:
    """The ways in which a column may hold an outcome. Each is some tests, of which a cell passes at most one."""
    cells, counts = _commonest(known, MOST_VALUES)
    readings: list[list[CellTest]] = []
    is_measure = known.dtype.kind == "f" and len(np.unique(known)) > 2 * MOST_VALUES
    if counts[counts >= FEWEST_KNOWN].sum() >= least and not is_measure:  # a status
        readings.append([partial(_holds, cell) for cell in cells[counts >= FEWEST_KNOWN]])
    ordered = np.sort(others)
    usual = ordered[len(ordered) // 2]
    if _holds(usual, ordered[[len(ordered) // 4, -1 - len(ordered) // 4]]).all():  # a sum recovered, a day of closing
        readings.append([lambda line: ~_holds(usual, line)])
    elif known.dtype.kind == "f" and len(filled := ordered[: ordered.searchsorted(np.float32(np.nan))]):
        # Old cases pasted into a new export lie before its first row on any clock.
        margin = (filled[-1] - filled[0]) / 100
        tests: list[CellTest] = [lambda line: line < filled[0] - margin, lambda line: line > filled[-1] + margin]
        if max(test(known).mean() for test in tests) >= NARROW_KNOWN and is_even(filled.astype(float)):
            readings.append(tests)
    return readings


def _cases(tests: list[CellTest], known: NDArray[Any], others: list[Any]) -> tuple[int, int]:
    """The known cases and the other rows that pass those of the tests which next to no other row passes."""
    pairs = [(int(test(known).sum()), int(count)) for test, count in zip(tests, others, strict=True)]
    telling = [(cases, count) for cases, count in pairs if cases and count <= max(1, OTHERS_PER_KNOWN * cases)]
    return sum(cases for cases, _ in telling), sum(count for _, count in telling)


def _commonest(line: NDArray[Any], most: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    cells, counts = np.unique(line, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    return cells[order], counts[order]


def _holds(cell: Any, line: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(line == cell if cell == cell else np.isnan(line))
