"""Notes on columns that have changed markedly since training."""

import numpy as np
from numpy.typing import NDArray

from firtad.tables.columns import CategoryFeature, NumberFeature
from firtad.tables.rows import MISSING, OTHER
from firtad.tables.text import quoted

FEWEST_ROWS = 20
"""Fewer values say nothing about a column's scale."""


def number_drift(feature: NumberFeature, values: NDArray[np.float32]) -> list[str]:
    present = values[~np.isnan(values)]
    notes = _grown(feature, "empty or unreadable", 1 - len(present) / len(values), feature.missing, len(values))
    if len(present) < FEWEST_ROWS or feature.part:
        return notes
    low, high = np.quantile(present, [0.05, 0.95], method="lower").tolist()
    outside = float(np.mean((present < feature.low) | (present > feature.high)))
    width, before = high - low, feature.high - feature.low
    rescaled = len(present) >= 100 and width > 0 and before > 0 and not 1 / 8 < width / before < 8
    if outside > 0.5 + 1 / np.sqrt(len(present)) or rescaled:
        now, then = (
            f"{start + feature.origin:,.7g} to {end + feature.origin:,.7g}"
            for start, end in ((low, high), (feature.low, feature.high))
        )
        notes.append(
            f"Column {quoted(feature.column)} has shifted: most values run from {now}, against {then} in training."
        )
    return notes


def category_drift(feature: CategoryFeature, codes: NDArray[np.int16]) -> list[str]:
    missing, other = float(np.mean(codes == MISSING)), float(np.mean(codes == OTHER))
    return [
        *_grown(feature, "empty or unreadable", missing, feature.missing, len(codes)),
        *_grown(feature, "a new or rare category", other, feature.other, len(codes)),
    ]


def _grown(feature: NumberFeature | CategoryFeature, what: str, now: float, before: float, rows: int) -> list[str]:
    noise = np.sqrt(max(before * (1 - before), 1 / rows) / rows)
    if now - before < max(0.05 + 0.2 * before * (1 - before), 4 * noise):
        return []
    return [f"Column {quoted(feature.column)} is {what} in {now:.0%} of rows, against {before:.0%} in training."]
