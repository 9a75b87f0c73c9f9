"""Columns of any frame library, in the three forms that parsing understands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_dataframe
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.forks import maybe_forked
from firtad.tables.cells.text import spell, unique_names

FEW_ROWS = 8
"""Up to this many rows, plain Python values are quicker than a library call for each column."""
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


@dataclass(frozen=True)
class Frame:
    names: tuple[str, ...]
    height: int
    cells: Callable[[int], Cells]
    lists: Callable[[], Sequence[Sequence[Any]]]  # Python values, [columns][rows]
    named: bool = True
    census: Mapping[int, tuple[Cells, Weights]] = field(default_factory=dict)  # see tables/census.py
    stands_for: float = 1.0  # rows of the table for each row here; over 1 in a sample
    zoned: Callable[[int], pl.Series | None] = lambda at: None  # a column of typed times with their zone


def as_frame(data: Any) -> Frame:
    if isinstance(data, Frame):
        return data
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        columns = data.get_columns()
        names = tuple(unique_names(data.columns))
        return Frame(
            names,
            len(data),
            lambda at: as_cells(columns[at]),
            lambda: [c.to_list() for c in columns],
            zoned=lambda at: _zoned(columns[at]),
        )
    if is_pandas_like_dataframe(data):
        return _from_pandas(data)
    if type(data) not in (list, dict, np.ndarray) and (frame := _from_library(data)):
        return frame
    if hasattr(data, "toarray"):
        raise FirtadError("A sparse matrix is not supported. Make it dense with .toarray().")
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return from_records(data)
    if isinstance(data, Mapping):
        return _from_columns(data)
    return _from_array(data)


def _zoned(column: Any) -> pl.Series | None:
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and series.dtype == nw.Datetime and getattr(series.dtype, "time_zone", None):
        return times if (times := _to_polars(series)).dtype == pl.Datetime else None
    return None


def _to_polars(series: nw.Series[Any]) -> pl.Series:
    """Arrow has types that Polars lacks."""
    if series.implementation.is_polars() or not (series.implementation.is_pyarrow() or series.dtype == nw.Datetime):
        return series.to_polars()
    return _from_arrow(series.name, series.to_arrow())


def _from_arrow(name: str, cells: Any) -> pl.Series:
    from firtad.tables.cells.arrow import from_arrow

    return from_arrow(name, cells)


def without_extension(series: pl.Series) -> pl.Series:
    return _from_arrow(series.name, series.to_arrow()) if isinstance(series.dtype, pl.BaseExtension) else series


def _from_pandas(data: Any) -> Frame:
    """Narwhals takes longer to wrap a frame than the model takes to score a row of it."""
    labels = data.columns.tolist()
    names = tuple(unique_names(labels))

    def column(at: int) -> Any:
        return data[labels[at]] if data.columns.is_unique else data.iloc[:, at]

    def lists() -> Any:
        """A row is quicker by far; but in an all-number frame it makes floats of the integers, and so cuts ids."""
        row = data.iloc[0].tolist() if len(data) == 1 else None
        if row is None or any(isinstance(cell, float) and abs(cell) >= 2**53 for cell in row):
            return data.to_numpy(object).T.tolist()
        return [[cell.item() if isinstance(cell, np.floating | np.integer) else cell] for cell in row]

    return Frame(names, len(data), lambda at: as_cells(column(at)), lists, zoned=lambda at: _zoned(column(at)))


def _from_library(data: Any) -> Frame | None:
    if hasattr(data, "rename_columns"):  # Arrow allows a name to repeat, and narwhals does not
        data = data.rename_columns(unique_names(data.column_names))
    if not isinstance(frame := nw.from_native(data, eager_only=True, pass_through=True), nw.DataFrame):
        return None
    labels, get = frame.columns, frame.get_column
    return Frame(
        tuple(unique_names(labels)),
        len(frame),
        lambda at: as_cells(get(labels[at]).to_native()),
        lambda: [column.to_list() for column in frame.iter_columns()],
        zoned=lambda at: _zoned(get(labels[at])),
    )


def _from_columns(data: Mapping[Any, Any]) -> Frame:
    columns = list(data.values())
    heights = {len(column) if hasattr(column, "__len__") and not isinstance(column, str) else -1 for column in columns}
    if len(heights) != 1 or -1 in heights:
        raise FirtadError("A dict must hold columns of equal length. To give one row, put its dict in a list.")
    return Frame(
        tuple(unique_names(data)),
        heights.pop(),
        lambda at: as_cells(columns[at]),
        lambda: _lists(columns),
        zoned=lambda at: _zoned(_from_arrow("", c) if hasattr(c := columns[at], "to_pylist") else c),
    )


def _lists(columns: list[Any]) -> list[list[Any]]:
    return [column.to_pylist() if hasattr(column, "to_pylist") else list(column) for column in columns]


def from_records(records: Sequence[Mapping[Any, Any]]) -> Frame:
    """A key that only some records hold is an empty cell in the others."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    lists = [[record.get(key) for record in records] for key in keys]
    return Frame(tuple(unique_names(keys)), len(records), lambda at: as_cells(lists[at]), lambda: lists)


def _from_array(data: Any) -> Frame:
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asarray(data)
    if isinstance(data, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(data), np.array(None), array)
    if array.ndim != 2:
        raise FirtadError(
            f"Expected a table (pandas, Polars, Arrow, or a 2D array with rows of equal length), but got a "
            f"{array.ndim}D {type(data).__name__}. Reshape your data to one line for each row."
        )
    names = tuple(f"x{position}" for position in range(array.shape[1]))
    return Frame(
        names,
        len(array),
        lambda at: as_cells(array[:, at]),
        lambda: array.T.tolist() if array.dtype.kind in "iuf" else list(array.T),
        named=False,
    )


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
        return _from_polars(_from_arrow("", column))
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
        return _from_polars(_from_arrow(series.name, series.to_arrow()))
    is_opaque = series.dtype == nw.Unknown and not series.implementation.is_pyarrow()
    return _from_objects(series.to_list()) if is_opaque else _from_polars(_to_polars(series))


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
