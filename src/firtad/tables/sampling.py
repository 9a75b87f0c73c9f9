"""Samples of tables."""

import numpy as np
import polars as pl


def thinned_counters(sample: pl.DataFrame, rows: int) -> list[str]:
    """Row counters, which a sample hides by leaving gaps: all distinct, and as dense as consecutive numbers."""
    counters = []
    for column in sample if len(sample) < rows else []:
        if column.dtype.is_numeric() or column.dtype == pl.String:
            values = column.cast(pl.Float64, strict=False).to_numpy()
            values = np.sort(values[np.isfinite(values)])
            if len(values) > len(sample) / 2 and (values % 1 == 0).all() and np.diff(values).all():
                counters += [column.name] if np.median(np.diff(values)) <= 2 * rows / len(sample) else []
    return counters
