"""Spark's columns, by position: a name may hold dots or backticks, repeat, or differ from another only in case."""

from pyspark.sql import Column, DataFrame, functions, types

from firtad.errors import FirtadError
from firtad.tables.cells.text import unique_names

_READABLE = (
    types.NumericType,
    types.StringType,
    types.BooleanType,
    types.DateType,
    types.TimestampNTZType,
    types.DayTimeIntervalType,
)


def by_position(frame: DataFrame) -> tuple[DataFrame, dict[str, str]]:
    """The frame with plain names, and the plain name of each of the user's columns."""
    if not isinstance(frame, DataFrame):
        raise FirtadError(f"Expected a Spark DataFrame, not a {type(frame).__name__}. For other tables, use Detector.")
    names = {name: f"c{position}" for position, name in enumerate(unique_names(frame.columns))}
    return frame.toDF(*names.values()), names


def converted(field: types.StructField) -> Column | None:
    """A column in a type that the schema reads, or None if it has one already."""
    column = functions.col(field.name)
    if isinstance(field.dataType, _READABLE):
        return None
    if isinstance(
        field.dataType, types.TimestampType
    ):  # the hour is that of the session's time zone, as Spark shows it
        return column.cast("timestamp_ntz")
    return functions.hex(column) if isinstance(field.dataType, types.BinaryType) else column.cast("string")
