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


def carried(kind: types.DataType) -> types.DataType:
    """The type in which a column can pass through Arrow, which lacks Spark's intervals of months."""
    match kind:
        case types.YearMonthIntervalType() | types.CalendarIntervalType():
            return types.StringType()
        case types.ArrayType():
            return types.ArrayType(carried(kind.elementType), kind.containsNull)
        case types.MapType():
            return types.MapType(carried(kind.keyType), carried(kind.valueType), kind.valueContainsNull)
        case types.StructType():
            fields = (types.StructField(f.name, carried(f.dataType), f.nullable, f.metadata) for f in kind)
            return types.StructType([*fields])
    return kind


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
