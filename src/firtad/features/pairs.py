"""Features of two columns of one row: the gap between two dates, and the ratio of two amounts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from firtad.features.durations import duration, multiple
from firtad.features.number import NumberFeature
from firtad.tables.cells.text import short

MINUTE = 60


@dataclass(frozen=True)
class _Pair(NumberFeature):
    other: str = ""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.other


@dataclass(frozen=True)
class DateGap(_Pair):
    """How long after the column's date the other one is, on a log scale."""

    kind = "date gap"
    rising, falling = ("longer than", "longest"), ("shorter than", "shortest")
    in_seconds = True

    def compute(self, *columns: Any) -> Any:
        return _signed_log((columns[1] - columns[0]) / MINUTE)

    @property
    def subject(self) -> str:
        return f"the time from {short(self.column)} to {short(self.other)}"

    def plain(self, cells: Any) -> Any:
        return np.sign(cells) * np.expm1(np.minimum(np.abs(cells), 50)) * MINUTE

    def spell(self, cell: float) -> str:
        return f"{'minus ' * (cell < 0)}{duration(abs(self.plain(cell)))}"

    def statement(self, cell: float, ranked: bool) -> str:
        if self.is_empty(cell):
            return f"{short(self.column)} or {short(self.other)} is empty"
        when = f"{self.spell(abs(cell))} {'after' if cell > 0 else 'before'}" if cell else "at the same time as"
        return f"{short(self.other)} is {when} {short(self.column)}"


@dataclass(frozen=True)
class Ratio(_Pair):
    """The log of the column over the other one. It is empty unless both are positive."""

    kind = "ratio"

    def compute(self, *columns: Any) -> Any:
        first, second = (np.where(values > 0, values.astype(float), np.nan) for values in columns)
        return np.log(first) - np.log(second)

    @property
    def subject(self) -> str:
        return f"{short(self.column)} / {short(self.other)}"

    def plain(self, cells: Any) -> Any:
        return np.exp(np.minimum(cells, 700))

    def spell(self, cell: float) -> str:
        return f"{float(f'{self.plain(cell):.3g}'):,.10g}" if abs(cell) < 14 else multiple(self.plain(cell))

    def link(self, ranked: bool) -> str:
        return " = "


def _signed_log(values: Any) -> Any:
    sign = np.where(values < 0, -1.0, 1.0)
    return sign * np.log(1 + sign * values)
