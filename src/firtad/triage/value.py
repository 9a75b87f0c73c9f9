"""The amount that is at risk in each row."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import as_cells, as_frame
from firtad.tables.cells.parsing import values_of
from firtad.tables.cells.text import find_column, quoted
from firtad.tables.columns.inference import examine_table


class Value(NamedTuple):
    """It need not be a feature."""

    column: Column
    usual: float  # stands in for an empty cell, which must not sink its row
    notes: list[str]

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame, fitted: tuple[Column, ...]) -> Self:
        name = find_column(name, frame.columns)
        own = [column for column in fitted if column.name == name and column.role == "number"]
        column = own[0] if own else next(iter(examine_table(as_frame(frame[name].to_frame()), {}, set()))).column
        column = column if column.role == "number" else Column(name, "number")
        values = values_of(column, as_cells(frame[name])).astype(float)
        if not (filled := np.isfinite(values)).any():
            raise FirtadError(f"--value needs a column of amounts, and {quoted(name)} holds no number.")
        usual, notes = float(np.median(np.abs(values[filled]))), []
        if not filled.all():
            notes.append(f"Where {quoted(name)} holds no amount, its median of {usual:,.10g} is taken to be at risk.")
        if (values < 0).any():
            notes.append(f"A negative {quoted(name)} is as much at risk as a positive one.")
        return cls(column, usual, notes)

    def amounts(self, frame: pl.DataFrame) -> NDArray[np.float64]:
        values = values_of(self.column, as_cells(frame[self.column.name])).astype(float)
        return np.where(np.isfinite(values), np.abs(values), self.usual)
