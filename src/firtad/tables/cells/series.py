"""One column of any frame library, in the three forms that parsing understands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.forks import maybe_forked
from firtad.tables.cells.text import spell

_FEW_TEXTS = 200
TYPED = frozenset({float, int, bool, type(None)})
"""The types of Python values that a number column takes as they are."""

Weights = NDArray[np.int64] | None
"""How many rows each cell stands for. None is one each."""


@dataclass(frozen=True)
class Coded:
    """Distinct values, and each row's position among them. The last value is None, so that -1 means empty."""

    values: list[Any]
    index: NDArray[Any]
    declared: bool = False  # the user's own dtype says "category"

    def counts(self, weights: Weights = None) -> NDArray[np.int64]:
        if weights is not None:
            return np.bincount(self.index.astype(np.intp) % len(self.values), weights, len(self.values)).astype(int)
        if self.index.dtype == np.int8:
            counts = np.bincount(self.index.view(np.uint8), minlength=256)
            return np.append(counts[: len(self.values) - 1], counts[255])
        return np.roll(np.bincount(self.index.astype(np.intp) + 1, minlength=len(self.values)), -1)

    def mapped(self, codes_of: Callable[[Sequence[Any]], list[int]]) -> NDArray[np.int16]:
        """Each row's code, from one look at each distinct value."""
        return np.array(codes_of(self.values), np.int16).take(self.index, mode="wrap")


Cells = NDArray[Any] | pl.Series | Coded
"""Typed numbers or datetime64; text; anything else."""


def as_cells(column: Any) -> Cells:
    """One column: a series of any library, an array or a list."""
    if isinstance(column, pl.Series):
        return _from_polars(column)
    if isinstance(column, list | np.ndarray):
        return _from_objects(column) if isinstance(column, list) else _from_numpy(column)
    if hasattr(column, "iloc"):  # pandas has these two kinds ready, and objects keep their types
        if isinstance(column.dtype, np.dtype):
            return _from_numpy(column.to_numpy())
        if column.dtype.name == "category":
            return Coded([*map(plain, column.dtype.categories.tolist()), None], column.array.codes, declared=True)
    if isinstance(foreign := nw.from_native(column, series_only=True, pass_through=True), nw.Series):
        return _from_foreign(foreign)
    if hasattr(column, "null_count"):  # an Arrow array in one piece, which narwhals does not take
        return _from_polars(arrow_series("", column))
    return _from_objects(column)


def _from_numpy(column: NDArray[Any]) -> Cells:
    if column.dtype.kind == "m":
        return np.asarray(column / np.timedelta64(1, "s"))
    if column.dtype.kind == "b":
        return Coded([False, True, None], column.astype(np.int8))
    return column if column.dtype.kind in "iufM" else _from_objects(column.tolist())


def taken(cells: Cells, rows: slice | NDArray[np.intp]) -> Cells:
    return replace(cells, index=cells.index[rows]) if isinstance(cells, Coded) else cells[rows]


def as_coded(cells: Cells) -> Coded:
    if isinstance(cells, Coded):
        return cells
    if isinstance(cells, pl.Series):
        texts = cells.drop_nulls().unique()
        index = cells.cast(pl.Enum(texts)).to_physical().cast(pl.Int8 if len(texts) < 128 else pl.Int32)
        return Coded([*texts.to_list(), None], index.fill_null(-1).to_numpy())
    values, inverse = np.unique(cells, return_inverse=True)
    if values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    return Coded([*values.tolist(), None], inverse)


def _from_foreign(series: nw.Series[Any]) -> Cells:
    if series.dtype in (nw.Categorical, nw.Enum):
        array = series.to_arrow()
        values = [*map(plain, array.dictionary.to_pylist()), None]
        index = array.indices.cast("int8" if len(values) < 128 else "int32")  # Arrow's may be unsigned
        return Coded(values, index.fill_null(-1).to_numpy(), declared=True)
    if str(series.to_native().dtype if series.implementation.is_pandas_like() else "").startswith("period"):
        return _from_polars(arrow_series(series.name, series.to_arrow()))
    is_opaque = series.dtype == nw.Unknown and not series.implementation.is_pyarrow()
    return _from_objects(series.to_list()) if is_opaque else _from_polars(to_polars(series))


def _from_polars(series: pl.Series) -> Cells:
    series = without_extension(series).alias("")  # Polars takes a name such as * for a pattern
    dtype = series.dtype
    if maybe_forked() and not dtype.is_numeric():
        return _without_threads(series)
    if dtype == pl.String:
        return series if len(series) > _FEW_TEXTS else _from_objects(series.to_list())
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return replace(as_coded(series.cast(pl.String)), declared=True)
    if isinstance(dtype, pl.Datetime):
        return series.dt.replace_time_zone(None).to_numpy()
    if isinstance(dtype, pl.Decimal):
        return _from_polars(series.cast(pl.String).cast(pl.Float64) if dtype.scale else series.cast(pl.Int128))
    if dtype == pl.Boolean:
        return Coded([False, True, None], series.cast(pl.Int8).fill_null(-1).to_numpy())
    if dtype.is_integer() and (dtype == pl.Int128 or series.has_nulls()):
        # Long ids would lose their last digits as floats.
        floats = series.cast(pl.Float64).to_numpy()
        return _from_polars(series.cast(pl.String)) if (np.abs(floats) >= 2**53).any() else floats
    if dtype.is_integer() or dtype.is_float() or dtype in (pl.Date, pl.Duration):
        return as_cells(series.to_numpy())
    return _from_objects(series.to_list())


def _without_threads(series: pl.Series) -> Cells:
    """Python values, which Polars hands over on the caller's own thread."""
    cells = _from_objects(series.to_list())
    is_declared = isinstance(series.dtype, pl.Categorical | pl.Enum)
    return replace(cells, declared=is_declared) if isinstance(cells, Coded) else cells


def _from_objects(values: Sequence[Any]) -> Cells:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {float}:
        return np.array(values, dtype=float)
    if not kinds <= {str, int, float}:  # True equals 1 as a key, and a list is no key at all
        values = [value if is_typed_number(value) else _spelled(value) for value in map(plain, values)]
    positions: dict[Any, int] = {}
    index = [-1 if value is None or value != value else positions.setdefault(value, len(positions)) for value in values]
    return Coded([*positions, None], np.array(index, dtype=np.int32))


def _spelled(value: Any) -> str:
    """A time keeps its zone, by which an event time is put in order."""
    return str(value) if isinstance(value, datetime) and value.tzinfo else spell(value)


def is_typed_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def plain(value: Any) -> Any:
    """A Python value. A decimal becomes a number, lest 1.250 be read as text; a duration becomes seconds."""
    if type(value) in (str, float, int):
        return value
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, np.generic):
        value = (value.astype("datetime64[us]") if isinstance(value, np.datetime64) else value).item()
    if isinstance(value, complex):
        raise FirtadError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral() else float(value)
    return value


def to_polars(series: nw.Series[Any]) -> pl.Series:
    """Arrow has types that Polars lacks."""
    if series.implementation.is_polars() or not (series.implementation.is_pyarrow() or series.dtype == nw.Datetime):
        return series.to_polars()
    return arrow_series(series.name, series.to_arrow())


def arrow_series(name: str, cells: Any) -> pl.Series:
    from firtad.tables.cells.arrow import from_arrow

    return from_arrow(name, cells)


def without_extension(series: pl.Series) -> pl.Series:
    return arrow_series(series.name, series.to_arrow()) if isinstance(series.dtype, pl.BaseExtension) else series
