"""Terms about the other rows of a row's key.

The model's own history fades and rounds. These are plain counts, gaps and averages, as window functions give them.
"""

from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from firtad.features.history import Count, Silence, TimesUsual
from firtad.groups.cells import Cells
from firtad.groups.sql import Step
from firtad.groups.terms import SPAN, Floats, Measure, spelled_span
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.hashes import Hashes, mixed
from firtad.tables.cells.text import short
from firtad.tables.schema import Schema
from firtad.tables.spill import Spill

WINDOWS = {"hour": 3600, "day": DAY, "7 days": 7 * DAY}
MOST_KEYS = 3
_PART_CELLS = 500_000


class _Key(NamedTuple):
    column: str
    time: str  # "" if its rows are taken in no order
    amounts: list[tuple[str, ...]]


class Histories:
    """Every batch of the table is added. Each export has a history of its own, as it would in the database."""

    def __init__(self, schema: Schema, cells: Cells) -> None:
        counts = [f for f in schema.features if isinstance(f, Count) and not f.partner and cells.is_plain(f.column)]
        times = {f.column: f.time for f in schema.features if isinstance(f, Silence) and cells.seconds_sql(f.time)}
        usual = [f for f in schema.features if isinstance(f, TimesUsual) and all(map(cells.is_plain, f.names))]
        self._keys = [
            _Key(name, times.get(name, ""), [f.names for f in usual if f.column == name])
            for name in list(dict.fromkeys(f.column for f in counts))[:MOST_KEYS]
        ]
        self._spills = [Spill("key", _PART_CELLS) for _ in self._keys]

    def add(self, cells: Cells, marks: pl.DataFrame) -> None:
        for key, spill in zip(self._keys, self._spills, strict=True):
            hashes = cells.forms.hashes(key.column)
            lines = {
                "row": marks["row"],
                "key": _in_export(hashes, marks),
                "time": cells.seconds(key.time) if key.time else np.zeros(len(marks)),
                **{str(at): cells.quotient(names) for at, names in enumerate(key.amounts)},
            }
            spill.add(pl.DataFrame(lines).filter(hashes != 0, pl.col("time").is_finite()))

    def terms(self, cells: Cells, marks: pl.DataFrame, columns: Collection[str]) -> Iterator[Measure]:
        """For some of the rows."""
        rows = marks["row"].to_numpy()
        order = rows.argsort()
        for key, spill in zip(self._keys, self._spills, strict=True):
            if key.column not in columns:
                continue
            lines = np.full((1 + (len(WINDOWS) + 1) * bool(key.time) + len(key.amounts), len(rows)), np.nan)
            wanted = _in_export(cells.forms.hashes(key.column), marks).implode()
            for part in filter(len, (one.filter(pl.col("key").is_in(wanted)) for one in spill)):
                part = part.sort("key", "time")
                at = order.take(rows.searchsorted(part["row"].to_numpy(), sorter=order), mode="clip")
                found = rows[at] == part["row"].to_numpy()
                for line, values in zip(lines, _values(part, key), strict=True):
                    line[at[found]] = values[found]
            for term, line in zip(_terms(cells, key), lines, strict=True):
                yield term(values=line.view)


def _in_export(hashes: Hashes, marks: pl.DataFrame) -> pl.Series:
    return pl.Series(mixed(hashes) + marks["export"].to_numpy())


def _values(part: pl.DataFrame, key: _Key) -> Iterator[Floats]:
    """In the order of `_terms`. The rows are in the order of their keys, and then of their times."""
    runs, times = part["key"].rle_id().to_numpy().astype(np.int64), part["time"].to_numpy()
    sizes = np.bincount(runs)
    first = (sizes.cumsum() - sizes)[runs]
    yield sizes[runs].astype(float)
    # One rising line for all keys, with more than the longest window between each two.
    steps = np.diff(times, prepend=0).clip(0, 8 * DAY)
    line = np.where(first == np.arange(len(runs)), 8 * DAY, steps).cumsum()
    earlier, until = line.searchsorted(line), line.searchsorted(line, "right")
    if key.time:
        yield from ((until - line.searchsorted(line - span)).astype(float) for span in WINDOWS.values())
        yield np.where(earlier > first, times - times[earlier - 1], np.nan)
    for at in range(len(key.amounts)):
        own = pl.col(str(at)).fill_nan(None)
        parts = own.fill_null(0).alias("sum"), own.is_not_null().cast(float).alias("count")
        if key.time:
            running = part.select(one.cum_sum().over("key") for one in parts).to_numpy()
            total, count = np.where((earlier > first)[:, None], running[earlier - 1], 0).T
        else:
            total, count = part.select(one.sum().over("key") - one for one in parts).to_numpy().T
        with np.errstate(all="ignore"):
            yield np.where((total > 1e-9) & (count > 0), part[str(at)].to_numpy() * count / total, np.nan)


def _terms(cells: Cells, key: _Key) -> Iterator[partial[Measure]]:
    this, clock = f"this {short(key.column)}", cells.seconds_sql(key.time) if key.time else None
    text = cells.text_sql(key.column, cells.forms.hashes(key.column))
    timed = (f"CASE WHEN {clock.cell} IS NOT NULL THEN {text} END", clock) if clock else (text,)
    value = cells.steps.add("key", *timed)

    def over(what: str, function: str, since: str = "", until: str = "1 PRECEDING") -> Step:
        frame = f" ORDER BY {clock.cell}\nRANGE BETWEEN {since} PRECEDING AND {until}" if clock and since else ""
        window = f"{function} OVER (PARTITION BY {value.cell}{frame})"
        return cells.steps.add(what, f"CASE WHEN {value.cell} IS NOT NULL THEN {window} END", value)

    def term(subject: str, sql: str, *steps: Step) -> partial[Measure]:
        return partial(Measure, subject, sql, columns=(key.column,), steps=steps)

    yield term(f"the count of rows with {this}", (rows := over("rows", "COUNT(*)")).cell, rows)
    if clock:
        for words, span in WINDOWS.items():
            rows = over("rows", "COUNT(*)", str(span), "CURRENT ROW")
            yield term(f"the count of rows with {this} in the last {words}", rows.cell, rows)
        last = over("last", f"MAX({clock.cell})", "UNBOUNDED")
        gap = term(f"the time since the last row with {this}", f"{clock.cell} - {last.cell}", last)
        yield partial(gap, spell=spelled_span, units=SPAN)
    for names in key.amounts:
        own = f"({cells.quotient_sql(names)})"
        total, count = (over(how.lower(), f"{how}{own}", "UNBOUNDED") for how in ("SUM", "COUNT"))
        others, many = (total.cell, count.cell) if clock else (f"({total.cell} - {own})", f"({count.cell} - 1)")
        times = f"CASE WHEN {others} > 1e-9 AND {many} > 0 THEN {own} * {many} / {others} END"
        usual = f"times the average of the {'earlier' if clock else 'other'} rows with {this}"
        yield partial(
            term(" / ".join(map(short, names)), times, total, count),
            columns=(key.column, *names),
            spell=partial("{1:,.12g} {0}".format, usual),
            exact=False,
        )
