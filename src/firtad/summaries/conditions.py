"""The statements that can be made about one cell. They are fixed without a look at any known case."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rounding import round_quantiles
from firtad.features.rows import FIRST_LEVEL, Rows

Test = Literal["is", "empty", "filled", "over", "under"]

CUTS = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75)
"""About these shares of the rows lie beyond a number's limits, on each side."""


class Condition(NamedTuple):
    feature: int
    test: Test
    value: float = 0.0  # as Rows holds it

    def holds(self, rows: Rows) -> NDArray[np.bool_]:
        cells = rows.line(self.feature)
        if self.test in ("empty", "filled"):
            return np.asarray(np.isnan(cells) == (self.test == "empty"))
        compare = {"is": np.equal, "over": np.greater, "under": np.less}[self.test]
        return np.asarray(compare(cells, cells.dtype.type(self.value)))


def round_limits(ordered: NDArray[np.float32], origins: NDArray[np.float64]) -> NDArray[np.float32]:
    """[numbers, 2, CUTS]: the limits that rows may be over, and those that they may be under."""
    limits = round_quantiles(ordered, [*(1 - share for share in CUTS), *CUTS], origins[:, None])
    return limits.astype(np.float32).reshape(len(ordered), 2, len(CUTS))


def on_category(at: int, levels: int) -> list[Condition]:
    return [Condition(at, "is", code) for code in range(FIRST_LEVEL + levels)]


def on_number(at: int, limits: NDArray[np.float32], binary: bool) -> list[Condition]:
    presence = [Condition(at, "empty"), Condition(at, "filled")]
    if binary:
        return [*presence, Condition(at, "is", 0), Condition(at, "is", 1), Condition(at, "over", 1)]
    over, under = ([limit for limit in side if limit == limit] for side in limits.tolist())
    sides = [*(Condition(at, "over", limit) for limit in over), *(Condition(at, "under", limit) for limit in under)]
    return list(dict.fromkeys([*presence, *sides]))
