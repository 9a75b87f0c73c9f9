"""One pass over a training table that gives each column its role."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from firtad.tables.cells.column import Column
from firtad.tables.cells.conventions import Written, settle, table_leads
from firtad.tables.cells.frames import Frame, as_coded
from firtad.tables.cells.parsing import prefers_second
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
    leads = table_leads([item for item, _ in written])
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
    return examined
