"""A table followed by earlier exports of it, as one table with the first one's columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import as_cells, as_frame
from firtad.tables.cells.hashes import Hashes, row_hashes
from firtad.tables.cells.parsing import values_of
from firtad.tables.cells.text import counted, find_column, has_column, listed, quoted
from firtad.tables.columns.inference import examine_table
from firtad.tables.source import Source, held_rows

_GLANCE = 20_000


class WithEarlier(Source):
    """Columns are matched by name. With an `id`, a row that several exports hold comes once.

    `id` and `per` name columns that every export needs. The `label` may be in only some of them.
    """

    def __init__(
        self, table: Source, earlier: Sequence[Source], id: str | None, per: str | None, label: str | None
    ) -> None:
        self.path, self._sources, self._once, self._held = table.path, [table, *earlier], bool(id and not per), None
        firsts = [next(source.batches()) for source in self._sources]
        names = firsts[0].columns
        needed = [find_column(name, names) for name in (id, per) if name is not None]
        self.borrowed = [label] if label is not None and not has_column(label, names) else []
        if self.borrowed and not any(has_column(self.borrowed[0], first.columns) for first in firsts):
            find_column(label, names)  # which refuses it
        wanted = [*names, *self.borrowed]
        self._places = [_places(wanted, first.columns) for first in firsts]
        for source, places in zip(self._sources, self._places, strict=True):
            _check_fit(source, [name for name in names if name not in places], needed, len(names))
        self._shared = [name for name in names if all(name in places for places in self._places)]
        self.partial = [name for name in names if name not in self._shared and not has_column(name, [label or ""])]
        self._label = [] if label is None else [find_column(label, wanted)]
        pairs = [*zip(firsts, self._places, strict=True)]
        self._read_apart = _written_differently(pairs, [name for name in self._shared if name not in needed])
        self._types = {name: _common_type([first[own[name]] for first, own in pairs if name in own]) for name in wanted}
        self.notes, self.height, self.again, self._ends, self._again = [], 0, 0, list[int](), np.zeros(0, bool)

    @property
    def paths(self) -> list[Path]:
        return [path for source in self._sources for path in source.paths]

    @property
    def heights(self) -> list[int]:
        return [source.height for source in self._sources]

    def origins(self, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        export = np.searchsorted(self._ends, rows).astype(np.uint16)
        return {"export": export, "earlier": self._again.take(rows - 1, mode="clip") | (export > 0)}

    def row_names(self, rows: pl.Series) -> pl.Series:
        """Such as "17 of march.csv"."""
        exports, starts = self.origins(rows.to_numpy())["export"], [0, *self._ends]
        places = ["", *(f" of {source.name if source.path else 'an earlier table'}" for source in self._sources[1:])]
        return pl.Series(
            [f"{row - starts[at]}{places[at]}" for row, at in zip(rows, exports, strict=True)], dtype=pl.String
        )

    def _read(self) -> Iterator[pl.DataFrame]:
        held, ends, rows = list[pl.DataFrame](), list[int](), 0
        seen, again = np.zeros((2, 0), np.uint64), np.zeros(0, bool)
        for at, source in enumerate(self._sources):
            hashes = [seen[:, :0]]
            for frame in (self._aligned(batch, at) for batch in source.batches()):
                if self._once:
                    hashes.append(self._hashes(frame))
                    frame = frame.filter(~pl.Series(hashes[-1][1]).is_in(pl.Series(seen[1]).implode()))
                held.append(frame)
                if (rows := rows + len(frame)) > held_rows(frame.width):
                    held.clear()
                yield frame
            if not rows:
                raise FirtadError(f"There is no row to list in {source.name}.")
            ends.append(rows)
            if len(ends) == 1:
                again = np.zeros(rows, bool)
            elif self._once:
                again |= np.isin(seen[0, : len(again)], np.hstack(hashes)[0])
            seen = np.hstack([seen, *hashes])
        self.height, self._ends, self._again, self._held = ends[0], ends, again, held or None
        self.again = int(again.sum())
        self.notes = self._notes()

    def _hashes(self, frame: pl.DataFrame) -> Hashes:
        """Without the label, and with it. A row that comes again under another label is old, but its label counts."""
        cells = row_hashes(pl.DataFrame([frame[name] for name in self._shared if name not in self._label]))
        labels = row_hashes(pl.DataFrame([frame[name] for name in self._label])) if self._label else np.uint64(0)
        return np.array([cells, cells + labels])

    def _aligned(self, frame: pl.DataFrame, export: int) -> pl.DataFrame:
        places, empty = self._places[export], pl.repeat(None, len(frame), eager=True)
        columns = {name: frame[places[name]] if name in places else empty for name in self._types}
        columns = {name: cells.cast(self._types[name]) for name, cells in columns.items()}
        for name, own in self._read_apart.items():
            values = pl.Series(values_of(own[export], as_cells(frame[places[name]])).astype(float), nan_to_null=True)
            columns[name] = (1000 * values).cast(pl.Int64).cast(pl.Datetime("ms")) if own[0].role == "date" else values
        return pl.DataFrame(columns)

    def _notes(self) -> list[str]:
        table, *earlier = self._sources
        notes = [*table.notes, *(f"{source.name}: {note}" for source in earlier for note in source.notes)]
        if self.partial:
            notes.append(f"Left out, as an earlier export lacks them: {listed(self.partial)}.")
        if self.again:
            notes.append(
                f"Counted once and not listed, as an earlier export has them too: {counted(self.again, 'row')}."
            )
        return notes


def _places(wanted: list[str], columns: list[str]) -> dict[str, str]:
    """An export's own spelling of each wanted column that it has."""
    exact = set(columns)
    return {
        name: name if name in exact else find_column(name, columns)
        for name in wanted
        if name in exact or has_column(name, columns)
    }


def _written_differently(
    exports: list[tuple[pl.DataFrame, dict[str, str]]], names: list[str]
) -> dict[str, list[Column]]:
    """How to read each export's cells, for the numbers and dates that might be misread if they were taken together."""
    found, ways = defaultdict[str, list[Column]](list), defaultdict[str, set[tuple[str, bool]]](set)
    for first, own in (export for export in exports if len(export[0])):
        head = pl.DataFrame({name: first[own[name]].head(_GLANCE) for name in names})
        with suppress(FirtadError):  # what one export leaves open, the others may settle
            for column in (one.column for one in examine_table(as_frame(head), {}, set())):
                found[column.name].append(column)
                ways[column.name].add((column.decimal, column.role == "date" and _holds_numbers(head[column.name])))
    return {
        name: columns
        for name, columns in found.items()
        if len(columns) == len(exports)
        and {column.role for column in columns} in ({"number"}, {"date"})
        and (len(ways[name]) > 1 or len({column.order for column in columns} - {""}) > 1)
    }


def _holds_numbers(cells: pl.Series) -> bool:
    return cells.alias("").cast(pl.String).cast(pl.Float64, strict=False).count() > 0


def _check_fit(source: Source, absent: list[str], needed: list[str], width: int) -> None:
    name = source.name if source.path else "A table in `earlier`"
    for column in set(absent).intersection(needed):
        raise FirtadError(f"{name} has no column {quoted(column)}. An earlier export needs the same columns.")
    if 2 * len(absent) > width:
        raise FirtadError(f"{name} lacks most of the table's columns: {listed(absent)}. Is it an earlier export of it?")


def _common_type(columns: list[pl.Series]) -> Any:
    """Failing one, text, which is what a CSV file would have held."""
    types = list(dict.fromkeys(column.dtype for column in columns if column.dtype != pl.Null)) or [pl.String()]
    if len(types) == 1:
        return types[0]
    if all(kind.is_integer() for kind in types):
        return pl.Int64
    if all(kind.is_numeric() for kind in types):
        return pl.Float64
    if any(kind.is_nested() or kind in (pl.Duration, pl.Object, pl.Binary) for kind in types):
        raise FirtadError(
            f"Column {quoted(columns[0].name)} has different types in the exports. Save them in the same format."
        )
    return pl.String
