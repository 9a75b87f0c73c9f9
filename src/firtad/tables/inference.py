"""One pass over a training table that gives each column its role."""

from collections.abc import Collection

from firtad.tables.conventions import Written, settle, table_leads
from firtad.tables.features import Finding, from_tally, from_values, unused
from firtad.tables.frames import Frame, as_coded
from firtad.tables.levels import Tally
from firtad.tables.parsing import cell_at, prefers_second, stray_rows
from firtad.tables.roles import examine
from firtad.tables.text import listed, quoted, spell


def examine_table(frame: Frame, ignore: Collection[str], category: Collection[str]) -> tuple[list[Finding], list[str]]:
    """A finding for each column, and notes on how cells were read."""
    examined: list[Finding | Written] = []
    for position, name in enumerate(frame.names):
        if name in ignore:
            examined.append(unused(name, "ignored on request"))
        elif name in category:
            examined.append(from_tally(name, Tally(as_coded(frame.cells(position))), forced=True))
        else:
            examined.append(examine(name, frame.cells(position)))
    leads = table_leads([item for item in examined if isinstance(item, Written)])
    findings = [_finish(item, leads) if isinstance(item, Written) else item for item in examined]
    return findings, [note for finding in findings for note in finding.notes]


def _finish(item: Written, leads: dict[bool, int]) -> Finding:
    column, remarks = settle(item, leads)
    values = item.readings.choose(prefers_second(column))
    finding = from_values(column, values, item.cells)
    if finding.column.role in ("number", "date"):
        finding.notes.extend(remarks)
        if len(strays := stray_rows(item.cells, values)):
            words = sorted({spell(cell_at(item.cells, row)) for row in strays.tolist()})
            finding.notes.append(
                f"Column {quoted(column.name)} holds {column.role}s, so {len(strays):,} of its cells count as empty: "
                f"{listed(words, 3)}."
            )
    return finding
