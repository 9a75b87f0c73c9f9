"""The amount that is at risk in each row, and the chance that weighs it."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.fitting.opinions import Opinions
from firtad.model.fitted import Assessment, Model
from firtad.model.shared import readings
from firtad.settings import TOP
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import as_frame
from firtad.tables.cells.parsing import values_of
from firtad.tables.cells.series import as_cells
from firtad.tables.cells.text import find_column, quoted
from firtad.tables.columns.inference import examine_table
from firtad.triage.curve import Curves, Floats

_VOTED_ON, _FLOOR = 10_000, 1e-4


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


class Chance:
    """Of an anomaly, relative to the top of the ranking. `found` is what the model makes of the `rows`.

    A few held-out cases show roughly how it falls, and the trees' votes show where. It is the geometric mean of both.
    """

    def __init__(self, curves: Curves, model: Model, rows: Rows, found: Assessment) -> None:
        self._curves, self._judges = curves, readings(model.scorer)[0].judges
        order = np.lexsort((-found.score, found.unusual))[: max(1, int((~found.unusual).sum()))]
        order = order[np.unique(np.geomspace(1, len(order), _VOTED_ON).astype(int)) - 1]
        votes = isotonic_regression(self._votes(rows[order]), increasing=False).x
        self._ranks, first = np.unique(found.p_value[order], return_index=True)
        self._top, self._by_rank = votes[:TOP].mean(), votes[first]

    def of(self, rows: Rows, found: Assessment) -> Floats:
        """An unusual row may owe its rank to the amount itself, which must not count twice. It gets its own vote."""
        votes = np.interp(found.p_value, self._ranks, self._by_rank)
        votes[found.unusual] = self._votes(rows[found.unusual])
        return np.asarray(np.sqrt(self._curves.relative(found.p_value) * (votes / self._top).clip(max=1)))

    def _votes(self, rows: Rows) -> Floats:
        """Where no anomaly is known there are no trees, and all rows get the same."""
        return np.asarray(Opinions.of(self._judges, rows).means()[1] + _FLOOR, float)
