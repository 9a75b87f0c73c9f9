"""Read a table from files, whole or in batches. Both give the same rows, because they share one path."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.aligning import GLANCE, Alignment, places_of
from firtad.tables.cells.text import counted, has_column, listed
from firtad.tables.files.folders import Part, parts_of
from firtad.tables.files.formats import bare_name
from firtad.tables.files.limits import check_size
from firtad.tables.files.opening import Table, file_batches, kind_of

__all__ = ["Files", "Table", "read_batches", "read_table"]
type Paths = str | Path | Sequence[str | Path]
_FULL_BATCH, _MOST_NOTES = 500_000, 20


def read_table(path: Paths, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    batches = list(Files(path, encoding, sheet).batches(whole=True))
    return Table(pl.concat(batch.frame for batch in batches), [note for batch in batches for note in batch.notes])


def read_batches(path: Paths, *, encoding: str | None = None, sheet: str | None = None) -> Iterator[Table]:
    """The rows in order, in at least one batch, all with the same columns and types. Each note comes once."""
    yield from Files(path, encoding, sheet).batches()


class Files:
    """Files, folders and zip archives as one table. Columns are matched by name."""

    def __init__(self, paths: Paths, encoding: str | None, sheet: str | None) -> None:
        self.paths = [Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)]
        first, others = Path(os.path.abspath(self.paths[0])), len(self.paths) - 1  # noqa: PTH100 - links keep their name
        self.name = f"{first.name} and {counted(others, 'more file')}" if others else first.name
        self.stem, self.height = bare_name(first).stem, 0
        self._encoding, self._sheet, self._notes = encoding, sheet, list[str]()
        self._plan: tuple[list[Part], Alignment | None] | None = None

    def batches(self, *, whole: bool = False) -> Iterator[Table]:
        parts, alignment = self._plan = self._plan or self._planned()
        notes = self._notes.copy()
        if alignment is None:
            for table in self._of(parts[0], whole=whole):
                yield Table(table.frame, notes + table.notes)
                notes = []
            return
        held, rows, told = list[pl.DataFrame](), 0, 0
        for at, part in enumerate(parts):
            for table in self._of(part, whole=whole):
                if sum(frame.height * frame.width for frame in held) > _FULL_BATCH:
                    yield Table(pl.concat(held, rechunk=True), notes)
                    held, notes = [], []
                held.append(alignment.aligned(table.frame, at))
                notes += [f"{part.path.name}: {note}" for note in table.notes][: max(0, _MOST_NOTES - told)]
                rows, told = rows + len(table.frame), told + len(table.notes)
                check_size(whole * rows * table.frame.width, self.paths[0])
        notes += [f"Notes on single files that are not shown: {told - _MOST_NOTES:,}."] * (told > _MOST_NOTES)
        yield Table(pl.concat(held, rechunk=True), [*notes, f"Read {len(parts):,} files as one table."])

    def _of(self, part: Part, *, whole: bool) -> Iterator[Table]:
        for table in file_batches(part.path, self._encoding, self._sheet, whole=whole):
            added = (name for name in part.partition if not has_column(name, table.frame.columns))
            columns = {name: pl.lit(part.partition[name], pl.String) for name in added}
            yield Table(table.frame.with_columns(**columns), table.notes) if columns else table

    def _planned(self) -> tuple[list[Part], Alignment | None]:
        self._notes.clear()
        if len(parts := parts_of(self.paths, self._notes)) == 1:
            return parts, None
        firsts, empty = list[tuple[Part, pl.DataFrame]](), list[str]()
        for part in parts:
            try:
                first = next(self._of(part, whole=False)).frame
            except EmptyTable:
                empty.append(part.path.name)
            else:  # a copy, so that the rest of the batch is freed
                firsts.append((part, first[list(range(min(len(first), max(500, 5 * GLANCE // len(parts)))))]))
        if not firsts:
            raise EmptyTable(f"The files are all empty: {listed(empty)}.")
        self._notes += [f"Passed over, as they are empty: {listed(empty, 5)}."] * bool(empty)
        return [part for part, _ in firsts], Alignment((first for _, first in firsts), self._columns(firsts))

    def _columns(self, firsts: list[tuple[Part, pl.DataFrame]]) -> list[str]:
        """Those of most files. Only JSON may lack or add some, as it leaves out the keys that have no value."""
        sets = Counter(frozenset(first.columns) for _, first in firsts)
        model, usual = max(firsts, key=lambda pair: sets[frozenset(pair[1].columns)])
        names = usual.columns
        for part, first in firsts:
            places = places_of(usual.columns, first.columns)
            absent = [name for name in usual.columns if name not in places]
            extra = [name for name in first.columns if name not in places.values()]
            if not (absent or extra):
                continue
            if 2 * len(places) > usual.width and kind_of(part.path, self._encoding) in ("json", "jsonl", "pairs"):
                names += [name for name in extra if not has_column(name, names)]
                continue
            faults = [f"lacks {listed(absent)}"] * bool(absent) + [f"has {listed(extra)} besides"] * bool(extra)
            raise FirtadError(
                f"{part.path} does not fit {model.path}: it {' and '.join(faults)}. Files that are read as one table "
                "need the same columns. Leave it out, or export it again."
            )
        return names
