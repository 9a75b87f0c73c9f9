"""Features that fill a line of numbers."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firtad.features.base import Feature
from firtad.features.rounding import round_quantiles
from firtad.features.rows import LARGEST
from firtad.tables.columns.drift import shifted
from firtad.tables.columns.examined import Spread
from firtad.tables.columns.names import named_like_amount


@dataclass(frozen=True)
class NumberFeature(Feature):
    """A column's own value."""

    kind = "number"
    rising: ClassVar[tuple[str, str]] = ("above", "highest")
    falling: ClassVar[tuple[str, str]] = ("below", "lowest")
    in_seconds: ClassVar[bool] = False  # what `plain` gives

    origin: float = 0.0  # Rows holds value - origin
    low: float = 0.0  # the training rows' 5th percentile, less origin
    high: float = 0.0  # and their 95th, both rounded
    placeholders: tuple[float, ...] = ()  # values that stand for an empty cell

    @classmethod
    def of(cls, name: str, column: str, spread: Spread) -> Self:
        thinned = spread.ordered[:: len(spread.ordered) // 4000 + 1].astype(float).clip(-LARGEST, LARGEST)
        low, middle, high = round_quantiles(thinned[None], [0.05, 0.5, 0.95])[0].tolist()
        least, most = spread.percentiles(0, 100)
        origin = middle if abs(middle) > 1e4 * ((high - low) or (most - least)) > 0 else 0.0  # float32 keeps 7 digits
        low, high = (float(np.float32(value - origin)) for value in (low, high))
        return cls(name, column, spread.missing, origin, low, high)

    @staticmethod
    def range_of(line: NDArray[np.float32]) -> dict[str, Any]:
        ordered = np.sort(line[~np.isnan(line)])
        low, high = (
            round_quantiles(ordered[None, :: len(ordered) // 4000 + 1], [0.05, 0.95])[0] if len(ordered) else (0, 0)
        )
        return {"low": float(low), "high": float(high), "missing": 1 - len(ordered) / len(line)}

    @property
    def is_derived(self) -> bool:
        """Whether it is made of several cells, or of other rows too."""
        return self.source != "cells" or len(self.columns) > 1

    @property
    def is_verbatim(self) -> bool:
        return type(self).compute is NumberFeature.compute and not (self.origin or self.placeholders)

    def compute(self, *columns: Any) -> Any:
        values = columns[0]
        for placeholder in self.placeholders:
            values = np.where(_holds(columns[0], placeholder), np.nan, values)
        return values.astype(float) - self.origin if self.origin else values

    def plain(self, cells: Any) -> Any:
        """The quantity that a cell stands for, which is often its log."""
        return cells + self.origin

    def value(self, cell: float) -> str:
        return " or ".join([super().value(cell), *map(code_text, self.placeholders if np.isnan(cell) else ())])

    def is_empty(self, cells: Any) -> Any:
        return np.isnan(cells)

    def spell(self, cell: float) -> str:
        held = float(str(np.float32(cell)))  # the shortest decimal that single precision reads the same
        if abs(held) >= LARGEST:
            return f"beyond {held + self.origin:g}"
        is_rough = 2**24 < abs(held) < 1e15 and abs(held) % 1000  # the last digits were not kept
        return f"{'about ' if is_rough else ''}{self.written(held + self.origin)}"

    def written(self, value: float) -> str:
        """To four digits or to the cent, and finer if the column's values lie closer than that."""
        if not 1e-6 <= abs(value) < 1e15:
            return f"{value:.4g}" if value else "0"
        size = min(abs(value), abs(self.high - self.low) or math.inf)
        years = 1900 <= self.low + self.origin <= self.high + self.origin <= 2100
        decimals = min(max(2, 3 - math.floor(math.log10(size))), max(1, 14 - math.floor(math.log10(abs(value)))))
        text = f"{value:{'' if years else ','}.{decimals}f}".rstrip("0").rstrip(".")
        return f"{text}0" if text[-2:-1] == "." and named_like_amount(self.column) else text

    def link(self, ranked: bool) -> str:
        return " " if ranked and not self.subject[-1:].isdigit() else " = "  # "V1 2" would read as one number

    def limit(self, cell: float, *, over: bool) -> str:
        return f"{'over' if over else 'under'} {self.spell(cell)}"

    def drift(self, line: NDArray[Any]) -> list[str]:
        if self.is_derived:  # its columns speak for themselves
            return []
        return super().drift(line) + shifted(self.column, line, (self.low, self.high), self.origin)


@dataclass(frozen=True)
class Flag(NumberFeature):
    kind = "flag"

    def spell(self, cell: float) -> str:
        return "yes" if cell else "no"


@dataclass(frozen=True)
class HoldsPlaceholder(Flag):
    """Tells a placeholder from the column's other gaps. Where it is the only kind, the model sees that as it is."""

    kind = "placeholder"

    code: float = 0.0

    @property
    def subject(self) -> str:
        return f"{super().subject} is {code_text(self.code)}"

    def compute(self, *columns: Any) -> Any:
        return _holds(columns[0], self.code).astype(float)


def _holds(values: Any, code: float) -> Any:
    """In single precision, as 999.9 may arrive in either."""
    return values.astype(np.float32).astype(float) == float(np.float32(code))


def code_text(code: float) -> str:
    return f"{code:.15g}"
