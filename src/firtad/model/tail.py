"""A smooth estimate of minus the log of a tail probability."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.arithmetic import larger, log, smaller, where
from firtad.kernels.compiling import part
from firtad.model.layers import Floats

SHARES = np.array([0.9, 0.5, 0.25, 0.1, 0.04, 0.015, 0.005, 0.001])
"""Of the calibration rows, above each knot."""
STEEPEST = 6.0
"""Per standard deviation. Without a bound, tied calibration rows would make a step."""


def fit_tail(values: NDArray[Any]) -> Floats:
    """[knots, 2]: each knot, and the slope up to it. `values` are on a scale where 1 is a marked difference."""
    rises, knots = -np.diff(np.log(SHARES)), np.round(np.quantile(values, 1 - SHARES) * 64) / 64  # no row's own value
    widths = np.maximum(np.diff(knots), rises / STEEPEST)
    return np.array(np.c_[knots[0] + np.r_[0, widths.cumsum()], np.r_[0, rises / widths]], np.float32, order="C")


@part
def rarity(values: Any, tail: Floats) -> Any:
    """Piecewise linear through the calibration rows' quantiles. Beyond them it keeps rising, ever more slowly."""
    below, above = larger(tail[0, 0] - values, 0.0), larger(values - tail[len(tail) - 1, 0], 0.0)
    total = log(below + above + 1.0)
    total = where(below > 0.0, 0.0 - total, total)
    for at in range(1, len(tail)):
        total = total + (smaller(larger(values, tail[at - 1, 0]), tail[at, 0]) - tail[at - 1, 0]) * tail[at, 1]
    return total
