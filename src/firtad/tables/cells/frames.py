"""A table of any frame library, as names and columns that are fetched when they are needed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_dataframe

from firtad.errors import FirtadError
from firtad.tables.cells.series import Cells, Weights, arrow_series, as_cells, to_polars
from firtad.tables.cells.text import unique_names

FEW_ROWS = 8
"""Up to this many rows, plain Python values are quicker than a library call for each column."""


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
        return _from_records(data)
    if isinstance(data, Mapping):
        return _from_columns(data)
    return _from_array(data)


def _zoned(column: Any) -> pl.Series | None:
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and series.dtype == nw.Datetime and getattr(series.dtype, "time_zone", None):
        return times if (times := to_polars(series)).dtype == pl.Datetime else None
    return None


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
        zoned=lambda at: _zoned(arrow_series("", c) if hasattr(c := columns[at], "to_pylist") else c),
    )


def _lists(columns: list[Any]) -> list[list[Any]]:
    return [column.to_pylist() if hasattr(column, "to_pylist") else list(column) for column in columns]


def _from_records(records: Sequence[Mapping[Any, Any]]) -> Frame:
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
