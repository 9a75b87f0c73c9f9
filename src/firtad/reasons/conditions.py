"""The statements that can be made about one cell. They are fixed without a look at any known case."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.base import Feature
from firtad.features.category import CategoryFeature
from firtad.features.number import NumberFeature
from firtad.features.rows import FIRST_LEVEL, Rows

CUTS = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75)
"""About these shares of the rows lie beyond a number's limits, on each side."""


class Condition(NamedTuple):
    feature: int
    test: Literal["is", "empty", "filled", "over", "under"]
    value: float = 0.0  # as Rows holds it

    def holds(self, rows: Rows) -> NDArray[np.bool_]:
        cells = rows.line(self.feature)
        if self.test in ("empty", "filled"):
            return np.asarray(np.isnan(cells) == (self.test == "empty"))
        compare = {"is": np.equal, "over": np.greater, "under": np.less}[self.test]
        return np.asarray(compare(cells, cells.dtype.type(self.value)))


def most_conditions(feature: Feature, sample: NDArray[Any]) -> int:
    """A quick bound on how many `conditions_on` gives."""
    if isinstance(feature, CategoryFeature):
        return FIRST_LEVEL + len(feature.levels)
    return 2 + (3 if is_binary(sample) else 2 * len(CUTS))


def conditions_on(at: int, feature: Feature, sample: NDArray[Any]) -> list[Condition]:
    if not isinstance(feature, NumberFeature):
        return [Condition(at, "is", code) for code in range(most_conditions(feature, sample))]
    presence = [Condition(at, "empty"), Condition(at, "filled")]
    if is_binary(sample):
        return [*presence, Condition(at, "is", 0), Condition(at, "is", 1), Condition(at, "over", 1)]
    ordered = np.sort(sample[~np.isnan(sample)]).astype(float)
    steps = [int(share * (len(ordered) - 1)) for share in CUTS]
    over = [Condition(at, "over", _round_limit(ordered, len(ordered) - 1 - step, feature.origin)) for step in steps]
    under = [Condition(at, "under", _round_limit(ordered, step, feature.origin)) for step in steps]
    return list(dict.fromkeys([*presence, *over, *under]))


def is_binary(sample: NDArray[Any]) -> bool:
    return bool(((sample == 0) | (sample == 1) | np.isnan(sample)).all())


def _round_limit(ordered: NDArray[np.float64], step: int, origin: float) -> float:
    """The roundest number that cuts off about the same rows as the value at `step`."""
    slack = math.ceil(min(step, len(ordered) - 1 - step) / 8)
    low, value, high = (float(ordered[at]) + origin for at in (step - slack, step, step + slack))
    if value:
        first = -math.floor(math.log10(abs(value)))
        for digits in range(first, first + 15):
            if np.float32(low - origin) <= np.float32(round(value, digits) - origin) <= np.float32(high - origin):
                return float(np.float32(round(value, digits) - origin))
    return value - origin
