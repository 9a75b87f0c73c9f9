"""One pass over a training table that gives each column its role."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from firtad.tables.cells.column import Column
from firtad.tables.cells.conventions import Written, settle, table_leads
from firtad.tables.cells.frames import Frame
from firtad.tables.cells.numbers import read_number
from firtad.tables.cells.parsing import prefers_second, read_cells
from firtad.tables.cells.series import as_cells, as_coded
from firtad.tables.cells.text import listed, quoted, short
from firtad.tables.cells.units import ANY, SCALE, SIGN, denominations
from firtad.tables.columns.examined import Examined, Given, from_tally, from_values
from firtad.tables.columns.levels import Tally
from firtad.tables.columns.roles import examine
from firtad.tables.columns.strays import Strays


def examine_table(frame: Frame, set_aside: Mapping[str, Column], category: Collection[str]) -> Iterator[Examined]:
    """In no set order. Each column comes as soon as it is settled, so that its sorted values need not be kept."""
    written = []
    for position, name in enumerate(frame.names):
        if name in set_aside:
            yield Examined(set_aside[name])
            continue
        counted = frame.census.get(position)
        given = Given(name, *counted) if counted else Given(name, frame.cells(position), None, frame.stands_for)
        if name in category:
            yield from_tally(name, Tally(as_coded(given.cells), given.weights), forced=True)
        elif isinstance(found := examine(given), Written):
            written.append((replace(found, readings=replace(found.readings, weights=given.weights)), given))
        else:
            yield found
    leads = table_leads({item.column: item.readings.votes() for item, _ in written})
    yield from (_finish(item, given, leads, whole=frame.stands_for == 1) for item, given in written)


def _finish(item: Written, given: Given, leads: dict[bool, int], *, whole: bool) -> Examined:
    """Whoever samples a table counts its stray cells, as only a pass over all of it can."""
    column, remarks = settle(item, leads)
    values, strays = item.readings.choose(prefers_second(column)), Strays()
    examined = from_values(column, values, given)
    if examined.column.role in ("number", "date"):
        if whole:
            strays.add(column, item.cells, values)
        examined.notes.extend(remarks + strays.notes())
    return _with_units(examined, given) if examined.column.role == "number" else examined


def _with_units(examined: Examined, given: Given) -> Examined:
    """Nothing that stands beside a number is dropped without a word."""
    column, cells = examined.column, given.cells
    if isinstance(cells, pl.Series) and not column.unit and not cells.str.contains("[^-+.,0-9eE]").any():
        return examined
    tally = Tally(denominations(cells, any_unit=column.unit == ANY), given.weights)
    if len(tally.counts) > 1:
        shown = listed(sorted(map(tally.spelling, tally.counts)), 5)
        examined.notes.append(f"Column {quoted(column.name)} mixes {shown}. Its amounts are not converted.")
        return replace(examined, denominations=tally.levels())
    if not (column.unit or column.bounded):
        return examined
    texts = sorted(cell for cell in as_coded(cells).values if isinstance(cell, str))
    for text in (text for text in texts if np.isnan(read_number(text)).all()):
        if (value := read_cells(column, as_cells([text])).choose(prefers_second(column))[0]) == value:
            unit = "" if column.unit in (SCALE, SIGN) else column.unit
            read = f"{value:,.10g} {short(unit)}".strip()
            examined.notes.append(f"In column {quoted(column.name)}, {quoted(text)} and the like are read as {read}.")
            break
    return examined
