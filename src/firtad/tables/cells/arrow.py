"""Arrow's columns in types that Polars holds and writes."""

import json
import re
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from firtad.errors import FirtadError
from firtad.tables.cells.text import quoted

_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_BEYOND_POLARS = re.compile(r"decimal256|month_day_nano|list_view|run_end|union|tz=[-+]\d\d:?(?!00)\d\d")
_PERIODS = {"Y": "Y", "A": "Y", "Q": "3M", "M": "M", "W": "W", "D": "D", "h": "h", "H": "h", "min": "m", "s": "s"}


def from_arrow(name: str, cells: Any) -> pl.Series:
    try:
        return _stored(_series(cells)).alias(name)
    except (pa.ArrowException, pl.exceptions.PolarsError, OverflowError, KeyError) as error:
        raise FirtadError(
            f"Column {quoted(name)} has the type {quoted(cells.type)}, which cannot be read. Save it as text or "
            "numbers, or leave it out."
        ) from error


def _series(cells: Any) -> pl.Series:
    kind = cells.type
    if pa.types.is_timestamp(kind) and _BEYOND_POLARS.search(str(kind)) and (zone := _OFFSET.fullmatch(kind.tz)):
        # As text it keeps both its clock and its instant.
        minutes = int(f"{zone[1]}1") * (int(zone[2]) * 60 + int(zone[3]))
        clock = pl.Series(cells.cast(pa.timestamp(kind.unit))).dt.offset_by(f"{minutes}m")
        return clock.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + f"{zone[1]}{zone[2]}:{zone[3]}"
    if pa.types.is_decimal256(kind):
        texts = pl.Series(cells.cast(pa.string()))
        return texts.cast(pl.Float64) if kind.scale else texts  # long ids would lose their last digits
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        return pl.Series([value and str(value) for value in cells.to_pylist()], dtype=pl.String)
    if _BEYOND_POLARS.search(str(kind)):
        return pl.Series(
            [None if v is None else json.dumps(v, default=str) for v in cells.to_pylist()], dtype=pl.String
        )
    return pl.Series(cells)


def _stored(series: pl.Series) -> pl.Series:
    """Without an extension type. A pandas period becomes the moment at which it begins."""
    if not isinstance(series.dtype, pl.BaseExtension):
        return series
    stored = series.ext.storage()
    if series.dtype.ext_name() != "pandas.period":
        return stored
    unit, _, anchor = json.loads(series.dtype.ext_metadata() or "{}")["freq"].partition("-")
    if anchor not in ("", "DEC", "SUN"):
        raise KeyError(anchor)
    starts = stored.fill_null(0).to_numpy().astype(f"datetime64[{_PERIODS[unit]}]").astype("datetime64[us]")
    starts -= np.timedelta64(10 * (unit == "W"), "D")  # pandas counts weeks from 22 December 1969
    return pl.Series(series.name, starts).set(stored.is_null(), None)
