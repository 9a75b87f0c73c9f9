"""Event times on one clock. Elsewhere a time is taken as written, but rows from several zones need an order."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.series import Cells, Coded

_OFFSET = (
    r"(?::\d\d|[T\d]\d{6})(?:[.,]\d+)? ?(?:[AaPp][Mm] ?)?(?:UTC|GMT)? ?([-+])(\d\d?):?(\d\d)?"
    r"(?: \d{4}| [A-Z]+| ?[(\[].*|\])?\s*$"
)


def instants(cells: Cells, written: NDArray[Any], zoned: pl.Series | None) -> NDArray[np.float64]:
    """Seconds since 1970 in UTC, from a column's times as `written`. A time with no zone is taken to be in UTC."""
    if zoned is not None:
        moments = zoned.to_numpy().astype("datetime64[s]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))
    written = np.where(np.isfinite(written), written, np.nan)
    if isinstance(cells, Coded):
        return np.asarray(written - np.array([_offset(value) for value in cells.values])[cells.index])
    if isinstance(cells, np.ndarray) or not cells.str.contains(r"(:\d\d|\d{6}).*[-+]").any():
        return written.astype(float)
    sign, hours, minutes = cells.str.extract_groups(_OFFSET).struct.unnest()
    size = (
        hours.cast(pl.Float64, strict=False).fill_null(0) * 3600
        + minutes.cast(pl.Float64, strict=False).fill_null(0) * 60
    )
    return np.asarray(written - np.where((sign == "-").fill_null(False), -1, 1) * size.to_numpy())


def _offset(value: Any) -> int:
    found = re.search(_OFFSET, value) if isinstance(value, str) and len(value) < 80 else None
    return int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60) if found else 0
