"""Compare the cells of rows."""

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.tables.schema import Schema


def typical_row(rows: Rows) -> Rows:
    """Each number's median and each category's commonest level. A cell that is mostly empty is typically empty."""
    filled = np.count_nonzero(~np.isnan(rows.numbers), axis=1)
    middle = np.where(2 * filled >= len(rows), (filled - 1) // 2, -1)  # empty cells sort last
    numbers = np.take_along_axis(np.sort(rows.numbers, axis=1), middle[:, None], 1)
    return Rows(numbers, np.array([np.bincount(line).argmax() for line in rows.codes], np.int16)[:, None])


def differences(schema: Schema, rows: Rows, row: Rows) -> NDArray[np.float64]:
    """[features, rows], from 0 for the row's own value to 1 for another category or a far number."""
    spreads = np.array([(feature.high - feature.low) / 4 or 1.0 for feature in schema.numbers])[:, None]
    gaps = np.abs(rows.numbers.astype(float) - row.numbers)
    both_empty = np.isnan(rows.numbers) & np.isnan(row.numbers)
    numbers = np.where(np.isnan(gaps), ~both_empty, gaps / (gaps + spreads))
    return np.vstack([numbers, rows.codes != row.codes])
