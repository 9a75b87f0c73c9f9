"""A table that can be passed over several times, whether or not it fits in memory."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.forks import check_polars_runs
from firtad.tables.cells.frames import Cells, Coded, as_frame
from firtad.tables.cells.text import find_column, spell
from firtad.tables.reading import read_batches

HELD_CELLS = 16_000_000
"""A table up to this size is held in memory and fitted whole. A larger one is sampled and streamed."""
FEWEST_HELD_ROWS = 8_000


def held_rows(width: int) -> int:
    return max(FEWEST_HELD_ROWS, HELD_CELLS // max(width, 1))


def column_named(frame: pl.DataFrame, name: str) -> pl.Series:
    """Without its name, which Polars might take for a pattern."""
    return frame[find_column(name, frame.columns)].alias("")


class Source:
    """A path, or a frame of any library."""

    def __init__(self, table: Any, *, encoding: str | None = None, sheet: str | None = None) -> None:
        check_polars_runs()
        self.path = Path(table) if isinstance(table, str | os.PathLike) else None
        self.notes: list[str] = []
        self.partial: list[str] = []  # columns that an earlier export lacks
        self.borrowed: list[str] = []  # and those that only earlier exports have
        self._encoding, self._sheet = encoding, sheet
        self._held = None if self.path else _slices(table if isinstance(table, pl.DataFrame) else _polars(table))
        self.height = sum(map(len, self._held or ()))  # of a file, once it has been passed over
        self.again = 0  # of those rows, the ones that an earlier export has too

    @property
    def paths(self) -> list[Path]:
        return [self.path] if self.path else []

    @property
    def heights(self) -> list[int]:
        """Of each export."""
        return [self.height]

    @property
    def name(self) -> str:
        return self.path.name if self.path else "the table"

    def origins(self, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """For row numbers: the `export` that each comes from, 0 being the table itself; and whether an `earlier` one
        has it."""
        return {"export": np.zeros(len(rows), np.uint16), "earlier": np.zeros(len(rows), bool)}

    def row_names(self, rows: pl.Series) -> pl.Series:
        return rows

    def batches(self) -> Iterator[pl.DataFrame]:
        return iter(self._held) if self._held is not None else self._read()

    def _read(self) -> Iterator[pl.DataFrame]:
        assert self.path is not None
        held, notes, rows = list[pl.DataFrame](), [], 0
        for table in read_batches(self.path, encoding=self._encoding, sheet=self._sheet):
            notes += table.notes
            held.append(table.frame)
            if (rows := rows + len(table.frame)) > held_rows(table.frame.width):
                held.clear()
            yield table.frame
        self.notes, self.height, self._held = notes, rows, held or None


def _slices(frame: pl.DataFrame) -> list[pl.DataFrame]:
    return list(frame.iter_slices(held_rows(frame.width))) or [frame]


def _polars(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.LazyFrame):
        return table.collect()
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
