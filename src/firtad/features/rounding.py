"""Round limits in place of quantiles. A quantile is some row's own value, which no model should give away."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FEWEST_EACH_SIDE = 2


def places_of(ordered: NDArray[Any], shares: Any) -> NDArray[np.intp]:
    """[lines, shares]: where those quantiles lie. Each line is rising, with its NaNs last."""
    last = np.count_nonzero(ordered == ordered, axis=1)[:, None] - 1
    return np.asarray(np.round(last.clip(0) * np.asarray(shares)), np.intp)


def round_quantiles(ordered: NDArray[Any], shares: Any, origin: Any = 0.0) -> NDArray[np.float64]:
    """[lines, shares]: the roundest numbers that cut off about those shares. NaN for a line with no value.

    Lines and results are less `origin`. A row's own value comes out only where it is round, or others have it too.
    """
    places, last = np.split(places_of(ordered, [*shares, 1]), [-1], 1)
    tail = np.minimum(places, last - places)
    slack = np.maximum(FEWEST_EACH_SIDE, np.minimum(np.ceil(tail / 8), last // 100)).astype(int)
    low, value, high = (
        np.take_along_axis(ordered, at.clip(0, last), 1).astype(float) + origin
        for at in (places - slack, places, places + slack)
    )
    margin = np.where(last < FEWEST_EACH_SIDE, np.abs(value) / 4, 0)  # too few rows to hide among
    return np.asarray(roundest(low - margin, value, high + margin) - origin)


def roundest(low: NDArray[Any], value: NDArray[Any], high: NDArray[Any]) -> NDArray[np.float64]:
    """Of the numbers from `low` to `high` that have the fewest digits, the nearest to `value`."""
    with np.errstate(all="ignore"):
        unit, slip = 10 ** np.floor(np.log10(high - low)), (high - low) * 1e-5  # single precision blurs the ends
        for step in (unit, 10 * unit):
            first, last = np.ceil((low - slip) / step), np.floor((high + slip) / step)
            value = np.where((first <= last) & (high > low), np.round(value / step).clip(first, last) * step, value)
    return np.asarray(value + 0.0)


def to_digits(values: Any, digits: int = 2) -> Any:
    """For statistics such as a spread, from which a lone value could be worked out."""
    with np.errstate(all="ignore"):
        step = 10.0 ** (np.floor(np.log10(np.abs(values))) + 1 - digits)
        return np.where(step > 0, np.round(values / step) * step, values)
