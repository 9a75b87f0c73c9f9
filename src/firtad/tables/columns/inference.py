"""One pass over a training table that gives each column its role."""

from collections.abc import Collection, Iterator, Mapping

from firtad.tables.cells.column import Column
from firtad.tables.cells.conventions import Written, settle, table_leads
from firtad.tables.cells.frames import Frame, as_coded
from firtad.tables.cells.parsing import cell_at, prefers_second, stray_rows
from firtad.tables.cells.text import listed, quoted, spell
from firtad.tables.columns.examined import Examined, from_tally, from_values
from firtad.tables.columns.levels import Tally
from firtad.tables.columns.roles import examine


def examine_table(frame: Frame, set_aside: Mapping[str, Column], category: Collection[str]) -> Iterator[Examined]:
    """In no set order. Each column comes as soon as it is settled, so that its sorted values need not be kept."""
    written = []
    for position, name in enumerate(frame.names):
        if name in set_aside:
            yield Examined(set_aside[name])
        elif name in category:
            yield from_tally(name, Tally(as_coded(frame.cells(position))), forced=True)
        elif isinstance(found := examine(name, frame.cells(position)), Written):
            written.append(found)
        else:
            yield found
    leads = table_leads(written)
    yield from (_finish(item, leads) for item in written)


def _finish(item: Written, leads: dict[bool, int]) -> Examined:
    column, remarks = settle(item, leads)
    values = item.readings.choose(prefers_second(column))
    examined = from_values(column, values, item.cells)
    if examined.column.role in ("number", "date"):
        examined.notes.extend(remarks)
        if len(strays := stray_rows(item.cells, values)):
            words = sorted({spell(cell_at(item.cells, row)) for row in strays.tolist()})
            examined.notes.append(
                f"Column {quoted(column.name)} holds {column.role}s, so {len(strays):,} of its cells count as empty: "
                f"{listed(words, 3)}."
            )
    return examined
