"""Notes on columns that have changed markedly since training."""

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.text import quoted

FEWEST_ROWS = 20
"""Fewer values say nothing about a column's scale."""


def shifted(column: str, values: NDArray[np.float32], before: tuple[float, float], origin: float) -> list[str]:
    """`before` holds the training rows' 5th and 95th percentiles. Like `values`, they are less `origin`."""
    present = np.sort(values)
    present = present[: present.searchsorted(np.nan)]
    if len(present) < FEWEST_ROWS:
        return []
    low, high = (float(present[int(share * (len(present) - 1))]) for share in (0.05, 0.95))
    outside = np.count_nonzero((present < before[0]) | (present > before[1])) / len(present)
    width, old_width = high - low, before[1] - before[0]
    rescaled = len(present) >= 100 and width > 0 and old_width > 0 and not 1 / 8 < width / old_width < 8
    if outside <= 0.5 + 1 / np.sqrt(len(present)) and not rescaled:
        return []
    now, then = (f"{start + origin:,.7g} to {end + origin:,.7g}" for start, end in ((low, high), before))
    return [f"Column {quoted(column)} has shifted: most values run from {now}, against {then} in training."]


def grown(column: str, what: str, holds: NDArray[np.bool_], before: float) -> list[str]:
    """`before` is the share of the training rows for which it held."""
    now, rows = np.count_nonzero(holds) / len(holds), len(holds)
    noise = np.sqrt(max(before * (1 - before), 1 / rows) / rows)
    if now - before < max(0.05 + 0.2 * before * (1 - before), 4 * noise):
        return []
    return [f"Column {quoted(column)} is {what} in {now:.0%} of rows, against {before:.0%} in training."]
