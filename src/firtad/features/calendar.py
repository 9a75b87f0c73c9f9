"""Where a date lies in the day and in the week. Its position in time is never a feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.features.base import Feature
from firtad.features.category import CategoryFeature
from firtad.features.number import NumberFeature
from firtad.features.rows import FIRST_LEVEL, MISSING
from firtad.tables.cells.dates import DAY, WEEKDAYS, lack_a_year
from firtad.tables.columns.examined import Spread


@dataclass(frozen=True)
class Hour(NumberFeature):
    """The whole hour, from 0 to 23."""

    kind = "hour"
    rising, falling = ("later than", "latest"), ("earlier than", "earliest")

    def compute(self, *columns: Any) -> Any:
        return hours(columns[0])

    def spell(self, cell: float) -> str:
        return f"{cell:02.0f}:00-{cell:02.0f}:59"

    def link(self, ranked: bool) -> str:
        return " at "

    def limit(self, cell: float, *, over: bool) -> str:
        return f"from {np.floor(cell) + 1:02.0f}:00" if over else f"before {np.ceil(cell):02.0f}:00"

    def drift(self, line: NDArray[Any]) -> list[str]:
        return Feature.drift(self, line)  # a batch of one morning's rows has not shifted


@dataclass(frozen=True)
class Weekday(CategoryFeature):
    kind = "weekday"

    levels: tuple[str, ...] = WEEKDAYS
    spellings: tuple[str, ...] = tuple(day.title() for day in WEEKDAYS)

    def compute(self, *columns: Any) -> Any:
        return np.where(np.isnan(columns[0]), MISSING, FIRST_LEVEL + weekdays(columns[0]))

    def link(self, ranked: bool) -> str:
        return " on a "


def calendar_features(column: str, moments: Spread) -> list[Feature]:
    """Only a cycle that the training rows went through is used, or every later row would be new."""
    ordered, features = moments.ordered, list[Feature]()
    span, clock = ordered[-1] - ordered[0], np.sort(hours(ordered))
    undated = ordered[0] >= 0 and ordered[-1] < DAY
    if clock[0] < clock[-1] and (undated or span >= DAY * 23 / 24):
        features.append(Hour.of(f"{column} (hour)", column, replace(moments, ordered=clock)))
    if span >= 6 * DAY and not lack_a_year(ordered) and np.ptp(weekdays(ordered)) > 0:
        features.append(Weekday(f"{column} (weekday)", column, moments.missing))
    return features


def hours(seconds: Any) -> Any:
    return _remainder(np.floor(seconds / 3600), 24)


def weekdays(seconds: Any) -> Any:
    """Monday is 0. 1970 began on a Thursday."""
    return _remainder(np.floor(seconds / DAY) + 3, 7)


def _remainder(counts: Any, period: int) -> Any:
    return counts - np.floor(counts / period) * period  # several times quicker than % on floats
