"""How far out a row lies on the few numbers on which the known cases do. Unlike a tree, it never levels off."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.features.clues import Cases, Clue, unpacked
from firtad.tables.cells.text import short
from firtad.tables.columns.forms import Forms

SHARES = np.r_[np.geomspace(0.002, 0.4, 12), 0.5, 1 - np.geomspace(0.4, 0.002, 12)]
"""Of the rows, that lie below each of a number's knots."""
RAREST = 0.005


def outlying(values: NDArray[Any], knots: NDArray[Any], sign: float) -> NDArray[np.float64]:
    """Minus the log of the share of the rows that go as far. An empty cell lies in the middle."""
    marks, mark_of = np.unique(knots, return_inverse=True)
    below = np.nan_to_num(np.interp(values, marks, np.bincount(mark_of, SHARES) / np.bincount(mark_of)), nan=0.5)
    return np.asarray(-np.log(RAREST + (1 - below if sign > 0 else below)))


@dataclass(frozen=True)
class Trend(Clue):
    kind = "trend"

    names: tuple[str, ...] = ()  # the columns to choose from, and then the chosen ones
    favoured: tuple[str, ...] = ()
    weights: tuple[float, ...] = ()  # negative where low values are suspect
    middle: float = 0.0
    knots: str = field(default="", repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    def compute(self, *columns: Any) -> Any:
        return self._parts(columns[0]).sum(0) - self.middle if self.weights else np.zeros(columns[0].height)

    def evidence(self, row: Forms, record: Mapping[str, Any], cases: Cases | None) -> str:
        return f"{short(self.leading(row))} is far out, as in known cases"

    def leading(self, row: Forms) -> str:
        """The column that raises this one row most."""
        return self.names[int(self._parts(row)[:, 0].argmax())]

    def _parts(self, forms: Forms) -> NDArray[np.float64]:
        parts = zip(self.names, self.weights, unpacked(self.knots, "<f8").reshape(-1, len(SHARES)), strict=True)
        return np.array([abs(weight) * outlying(forms.values(name), knots, weight) for name, weight, knots in parts])
