"""A request's rows as the model's columns. Where a file's odd cell counts as empty, a request's is refused."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from firtad.errors import FirtadError
from firtad.tables.columns import Column
from firtad.tables.frames import as_cells
from firtad.tables.limits import check_width
from firtad.tables.parsing import read_cells, stray_rows, unsafe_row, values_of
from firtad.tables.schema import Schema
from firtad.tables.text import locate, quoted

_EXPECTED = {"number": "a number", "flag": "true or false", "date": "a date, such as 2024-01-31T09:30:00"}


class BadRow(FirtadError):
    def __init__(self, row: int, column: str | None, problem: str) -> None:
        super().__init__(f"Row {row}{'' if column is None else f', column {quoted(column)}'}: {problem}")
        self.row, self.column = row, column  # the row counts from 0, as the request's list does


def checked_columns(schema: Schema, records: Sequence[Any]) -> dict[str, Sequence[Any]]:
    columns = [column for column in schema.columns if column.role != "unused"]
    names = tuple(column.name for column in columns)
    rows = [_cells(at, record, names) for at, record in enumerate(records)]
    table = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    for column in columns:
        _check(column, table[column.name])
    return dict(table)


def _cells(at: int, record: Any, names: tuple[str, ...]) -> list[Any]:
    if not isinstance(record, Mapping):
        raise BadRow(at, None, "a row is an object from column name to value.")
    if all(name in record for name in names):
        return [record[name] for name in names]
    check_width(len(record), f"Row {at}")
    keys, values = tuple(record), list(record.values())
    try:
        return [values[position] for position in locate(names, keys)]
    except FirtadError as error:
        problem = f"{str(error).replace('The table', 'the row', 1)} For an empty cell, send null."
        first = bisect_left(range(1, len(names)), True, key=lambda count: _lacks(keys, names[:count]))
        raise BadRow(at, names[first], problem) from error


def _lacks(keys: tuple[str, ...], names: tuple[str, ...]) -> bool:
    try:
        return not locate(names, keys)
    except FirtadError:
        return True


def _check(column: Column, values: list[Any]) -> None:
    for at, value in enumerate(values):
        if isinstance(value, list | dict):
            raise BadRow(at, column.name, "a cell is a number, a text, true, false or null, and not a list or object.")
    if column.role == "category" or (column.role != "date" and str not in map(type, values)):
        return
    cells = as_cells(values)
    try:
        strays = stray_rows(cells, values_of(column, cells)).tolist()
    except FirtadError as error:  # a text with two readings
        raise BadRow(unsafe_row(column, cells, read_cells(column, cells)) or 0, column.name, str(error)) from error
    if strays:
        problem = f"{quoted(values[strays[0]])} is not {_EXPECTED[column.role]}. For an empty cell, send null."
        raise BadRow(strays[0], column.name, problem)
