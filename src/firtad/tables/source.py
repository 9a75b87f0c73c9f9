"""A table that can be passed over several times, whether or not it fits in memory."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.forks import check_polars_runs
from firtad.tables.cells.frames import as_frame
from firtad.tables.cells.series import Cells, Coded, without_extension
from firtad.tables.cells.text import find_column, spell
from firtad.tables.files.folders import files_in
from firtad.tables.files.formats import readable_as
from firtad.tables.reading import Files, Table

HELD_CELLS = 16_000_000
"""A table up to this size is held in memory and fitted whole. A larger one is sampled and streamed."""
FEWEST_HELD_ROWS = 8_000
_URL = re.compile(r"[\w+]{2,}://")


class Stored(Protocol):
    paths: list[Path]
    name: str
    stem: str
    height: int  # 0 unless it is known from the first batch on

    def batches(self) -> Iterator[Table]: ...


def held_rows(width: int) -> int:
    return max(FEWEST_HELD_ROWS, HELD_CELLS // max(width, 1))


def column_named(frame: pl.DataFrame, name: str) -> pl.Series:
    """Without its name, which Polars might take for a pattern."""
    return frame[find_column(name, frame.columns)].alias("")


def stored(
    table: Any, encoding: str | None, sheet: str | None, query: str | None = None, name: str | None = None
) -> Stored | None:
    """Where a path, several of them or a database's URL lead. None for a frame."""
    given = table if isinstance(table, list | tuple) else [table]
    places = [os.fspath(one) for one in given if isinstance(one, str | os.PathLike)]
    if query is None and name is None and not any(map(_URL.match, places)):
        return Files(places, encoding, sheet) if places and len(places) == len(given) else None
    if len(places) != 1 or len(given) != 1 or (not _URL.match(places[0]) and readable_as(Path(places[0]))):
        raise FirtadError("--query and --table go with one database's URL, which cannot be read together with files.")
    from firtad.tables.database import Database

    return Database(places[0], query, name)


class Source:
    """What `stored` takes, or a frame of any library."""

    def __init__(
        self,
        table: Any,
        *,
        encoding: str | None = None,
        sheet: str | None = None,
        query: str | None = None,
        name: str | None = None,
    ) -> None:
        check_polars_runs()
        self.stored = stored(table, encoding, sheet, query, name)
        self.notes: list[str] = []
        self.partial: list[str] = []  # columns that an earlier export lacks
        self.borrowed: list[str] = []  # and those that only earlier exports have
        self._held = None if self.stored else _slices(_polars(table))
        self.height = sum(map(len, self._held or ()))  # of a file, once it has been passed over
        self.again = 0  # of those rows, the ones that an earlier export has too

    @property
    def paths(self) -> list[Path]:
        """The files and folders that are read."""
        named = self.stored.paths if self.stored else []
        return list(dict.fromkeys(file for path in named for file in (path, *files_in(path))))

    @property
    def heights(self) -> list[int]:
        """Of each export."""
        return [self.height]

    @property
    def name(self) -> str:
        return self.stored.name if self.stored else "the table"

    @property
    def stem(self) -> str:
        """What a query calls it."""
        return self.stored.stem if self.stored else "data"

    def origins(self, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """For row numbers: the `export` that each comes from, 0 being the table itself; and whether an `earlier` one
        has it."""
        return {"export": np.zeros(len(rows), np.uint16), "earlier": np.zeros(len(rows), bool)}

    def row_names(self, rows: pl.Series) -> pl.Series:
        return rows

    def batches(self) -> Iterator[pl.DataFrame]:
        return iter(self._held) if self._held is not None else self._read()

    def holds(self, rows: int, width: int) -> bool:
        """Whether the table may still turn out to fit in memory, once so many rows have come."""
        return max(rows, self.stored.height if self.stored else 0) <= held_rows(width)

    def _read(self) -> Iterator[pl.DataFrame]:
        assert self.stored is not None
        held, notes, rows = list[pl.DataFrame](), [], 0
        for table in self.stored.batches():
            notes += table.notes
            held.append(table.frame)
            if not self.holds(rows := rows + len(table.frame), table.frame.width):
                held.clear()
            yield table.frame
        self.notes, self.height, self._held = notes, rows, held or None


def _slices(frame: pl.DataFrame) -> list[pl.DataFrame]:
    return list(frame.iter_slices(held_rows(frame.width))) or [frame]


def _polars(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return pl.DataFrame({cells.name: without_extension(cells) for cells in table.lazy().collect()})
    frame = as_frame(table)
    zoned = map(frame.zoned, range(len(frame.names)))
    columns = (_series(frame.cells(at)) if times is None else times for at, times in enumerate(zoned))
    return pl.DataFrame(dict(zip(frame.names, columns, strict=True)))


def _series(cells: Cells) -> pl.Series:
    if isinstance(cells, np.ndarray):
        cells = cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells
        return pl.Series(cells, nan_to_null=True)
    if not isinstance(cells, Coded):
        return cells
    kinds = set(map(type, cells.values[:-1]))
    exact = kinds <= {int, float} and all(abs(value) < 2**53 for value in cells.values[:-1])
    if kinds == {bool} or (exact and not cells.declared):
        values = pl.Series(cells.values, strict=False)
    else:  # a column of mixed types is read as its text would be
        values = pl.Series([spell(value) or None for value in cells.values], dtype=pl.String)
    return (values.cast(pl.Categorical) if cells.declared else values).gather(cells.index.astype(np.int64))
