"""Reading an analyst's verdicts back: any table with the id column and a `verdict` column."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.cells.text import find_column, fold, has_column, normalise, quoted, spell
from firtad.tables.columns.ids import exact_key, id_keys
from firtad.tables.columns.naming import NOTE, VERDICT, names_in_list
from firtad.tables.files.formats import readable_as
from firtad.tables.files.formulas import unguard, unguard_column
from firtad.tables.files.opening import sheets_of
from firtad.tables.reading import Table, read_batches
from firtad.tables.source import Source, column_named

WORDS = {"anomaly": True, "normal": False}
_SHOWN_FAULTS = 5
_EVERY_LIST = ("rank", "score", "p_value", "flagged", "kind")


class Verdict(NamedTuple):
    id: str  # as the user spelled it
    anomaly: bool
    note: str = ""
    place: str = ""  # the file that it stands in


def read_verdicts(given: Iterable[Any], id: str) -> tuple[dict[str, Verdict], list[str]]:
    """The latest verdict under each id's exact key, oldest first and a list's by rank; and notes.

    Each item is a path, a frame, or a dict from id to verdict.
    """
    verdicts, notes, changed = dict[str, Verdict](), [], set()
    for item in given:
        for place, table in _tables(item, id):
            found = list(verdicts_in(table.frame, id, place))
            notes += [f"{place}: {note}" for note in table.notes]
            notes += [] if found else [f"{place} has no verdict filled in."]
            for verdict in found:
                key = exact_key(verdict.id)
                if verdicts.pop(key, verdict).anomaly != verdict.anomaly:
                    changed.add(key)
                verdicts[key] = verdict
    if changed:
        notes.append(f"{len(changed):,} ids have both verdicts, such as {quoted(min(changed))}. The latest one counts.")
    return verdicts, notes


def holds_verdicts(path: Path) -> bool:
    return any(fold(spell(cell)) for _, table in verdict_tables(path) for cell in column_named(table.frame, VERDICT))


def verdict_tables(path: Path) -> Iterator[tuple[str, Table]]:
    """Each table in the file that has a verdict column. An analyst may have added sheets to a workbook."""
    for sheet in sheets_of(path):
        batches = read_batches(path, sheet=sheet)
        try:
            first = next(batches)
        except EmptyTable:
            if sheet is not None:
                continue
            raise
        if has_column(VERDICT, first.frame.columns):
            tables = list(chain([first], batches))
            frame = pl.concat(table.frame for table in tables)
            if readable_as(path) in ("csv", "tsv"):
                frame = pl.DataFrame({unguard(cells.name): unguard_column(cells.alias("")) for cells in frame})
            place = str(path) if sheet is None else f"Sheet {quoted(sheet)} of {path}"
            yield place, Table(frame, [note for table in tables for note in table.notes])


def id_column(frame: pl.DataFrame, id: str, place: str) -> str:
    try:
        return find_column(_id_name(frame, id), frame.columns)
    except FirtadError as error:
        raise FirtadError(f"{place}: {error} Verdicts need the column that --id names.") from error


def _id_name(frame: pl.DataFrame, id: str) -> str:
    """A list renames an id column such as `group`. A file that has no such column of ours need not."""
    renamed = names_in_list([id])[id]
    is_ours = has_column(id, [VERDICT]) or (has_column("p_value", frame.columns) and has_column(id, _EVERY_LIST))
    return renamed if is_ours or has_column(renamed, frame.columns) else id


def _tables(item: Any, id: str) -> list[tuple[str, Table]]:
    if isinstance(item, Mapping):
        columns = {names_in_list([id])[id]: map(spell, item), VERDICT: map(spell, item.values())}
        item = pl.DataFrame([pl.Series(name, list(cells), pl.String) for name, cells in columns.items()])
    if not isinstance(item, str | os.PathLike):
        return [("The table of verdicts", Table(pl.concat(Source(item).batches()), []))]
    if tables := list(verdict_tables(Path(item))):
        named = [pair for pair in tables if has_column(_id_name(pair[1].frame, id), pair[1].frame.columns)]
        return named or tables  # a sheet that sums up the verdicts has no ids
    raise FirtadError(f"{item} has no column 'verdict'. Give a list that scan wrote, with that column filled in.")


def _as_listed(frame: pl.DataFrame, ids: pl.Series) -> Iterable[int]:
    """Analysts sort a list as they like, and the forecast needs its order. An id's own lines keep theirs."""
    if not {"rank", "p_value"} <= set(frame.columns):
        return range(len(frame))
    ranks = pl.DataFrame({"id": id_keys(ids), "rank": frame["rank"].cast(pl.String).cast(pl.Float64, strict=False)})
    return ranks.select(pl.arg_sort_by(pl.min("rank").over("id"), nulls_last=True, maintain_order=True)).to_series()


def verdicts_in(frame: pl.DataFrame, id: str, place: str) -> Iterator[Verdict]:
    faults, notes = [], column_named(frame, NOTE) if has_column(NOTE, frame.columns) else [None] * len(frame)
    ids = frame[id_column(frame, id, place)]
    cells = [*zip(ids, column_named(frame, VERDICT), notes, strict=True)]
    for at in _as_listed(frame, ids):
        (value, cell, note), row = cells[at], at + 2  # as a spreadsheet counts, with the header in row 1
        word = fold(spell(cell))
        if word and not normalise(value):
            faults.append(f"row {row} has a verdict but no id")
        elif word in WORDS:
            yield Verdict(spell(value), WORDS[word], spell(note), place)
        elif word:
            faults.append(f"row {row} (id {quoted(value)}) says {quoted(cell)}")
    if faults:
        rest = f"; and {len(faults) - _SHOWN_FAULTS:,} more" if len(faults) > _SHOWN_FAULTS else ""
        raise FirtadError(
            f"{place}: {'; '.join(faults[:_SHOWN_FAULTS])}{rest}. "
            "Beside an id, write 'anomaly' or 'normal', or leave the verdict empty."
        )
