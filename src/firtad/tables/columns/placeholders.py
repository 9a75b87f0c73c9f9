"""Numbers such as 9999 or -999 that an export writes where it has no value."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_SHARE, FEWEST_ROWS, MOST = 0.01, 5, 3
"""A rarer value does no harm, and may be the very anomaly that is looked for."""
_NINES = re.compile(r"-?(9{2,}|9{2,}[78])(\.9+)?")


def find_placeholders(ordered: NDArray[Any]) -> list[float]:
    """Values that many rows hold, and that no measurement like the others would give. `ordered` is rising."""
    steps = ordered[np.linspace(0, len(ordered) - 1, round(2 / LEAST_SHARE) + 1).astype(int)]
    common = np.unique(steps[1:][(steps[1:] == steps[:-1]) & (np.abs(steps[1:]) >= 1)])
    counts = ordered.searchsorted(common, "right") - ordered.searchsorted(common)
    common = common[counts >= max(FEWEST_ROWS, LEAST_SHARE * len(ordered))]
    found: list[Any] = []
    for value in sorted(common, key=lambda value: -abs(float(value))):
        if len(found) < MOST and _stands_in(value, ordered, found):
            found.append(value)
    return sorted(float(str(value)) for value in found)


def _stands_in(value: Any, ordered: NDArray[Any], found: list[Any]) -> bool:
    size, nines = abs(float(value)), bool(_NINES.fullmatch(str(value).removesuffix(".0")))
    if -10 < value == ordered[0] < 0 and value % 1 == 0:  # such as -1, as the only negative value
        rest = ordered[ordered.searchsorted(value, "right") :]
        return bool(len(rest) and rest[0] >= 0 and np.count_nonzero(rest[1:] > rest[:-1]) >= 3)
    if size == np.inf or not (nines or found or value in (ordered[0], ordered[-1])):
        return False
    thinned = ordered[:: len(ordered) // 4000 + 1].astype(float)
    # A like code, such as 9998 or -9999 beside 9999, must not pass for the edge of the real values.
    repeated = (thinned == np.roll(thinned, 1)) | (thinned == np.roll(thinned, -1))
    alike = repeated & (np.abs(np.abs(thinned) - size) <= 2 * (size >= 99))
    rest = thinned[~np.isin(thinned, [value, *found]) & ~alike]
    kinds, counts = np.unique(rest, return_counts=True)
    if len(kinds) < (2 if nines else 10):
        return False
    low, high = rest[len(rest) // 200], rest[-1 - len(rest) // 200]
    gap = max(float(value) - high, low - float(value))
    if not nines:
        return bool(gap > 5 * (high - low) > 0 and size > 2 * max(abs(low), abs(high)))
    spike = size >= 999 and np.count_nonzero(thinned == value) > 10 * counts[kinds != 0].max()
    return bool(gap > high - low or spike)
