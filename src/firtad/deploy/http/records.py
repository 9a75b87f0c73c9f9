"""A request's rows as the model's columns. Where a file's odd cell counts as empty, a request's is refused."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from operator import eq
from typing import Any

from firtad.deploy.http.api import LONGEST_VALUE, MOST_LETTERS, TooLarge
from firtad.errors import FirtadError, UnmatchedColumn
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import FEW_ROWS
from firtad.tables.cells.parsing import read_cell, read_cells, stray_rows, unsafe_row, values_of
from firtad.tables.cells.series import TYPED, as_cells
from firtad.tables.cells.text import PIECE, locate, quoted
from firtad.tables.files.limits import check_width
from firtad.tables.schema import Schema

_EXPECTED = {"number": "a number", "flag": "true or false", "date": "a date, such as 2024-01-31T09:30:00"}
_SIMPLE = TYPED | {str}, TYPED
"""Cells that need no second look: in a column of text, and in one that is parsed."""


class BadRow(FirtadError):
    def __init__(self, row: int, column: str | None, problem: str) -> None:
        super().__init__(f"Row {row}{'' if column is None else f', column {quoted(column)}'}: {problem}")
        self.row, self.column = row, column  # the row counts from 0, as the request's list does


class _Letters:
    """Counts the text that a request has folded, at its expanded size: one character can stand for 18."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, values: Iterable[Any]) -> None:
        for text in values:
            if isinstance(text, str) and not text.isascii():
                for start in range(0, len(text), PIECE):
                    self._count += len(unicodedata.normalize("NFKD", text[start : start + PIECE]))
                    if self._count > MOST_LETTERS:
                        raise TooLarge(
                            f"In Unicode's normal form, the names and cells are over the limit of {MOST_LETTERS:,} "
                            "characters. Send less text at a time."
                        )


def checked_columns(schema: Schema, records: Sequence[Any]) -> dict[str, Sequence[Any]]:
    columns, letters = schema.inputs, _Letters()
    names = tuple(column.name for column in columns)
    rows = [_cells(at, record, names, letters) for at, record in enumerate(records)]
    table = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    for row in rows:
        letters.add(row)
    for column in columns:
        if column.role == "date" or not set(map(type, table[column.name])) <= _SIMPLE[column.role in _EXPECTED]:
            _check(column, table[column.name])
    return dict(table)


def _cells(at: int, record: Any, names: tuple[str, ...], letters: _Letters) -> list[Any]:
    if not isinstance(record, Mapping):
        raise BadRow(at, None, "a row is an object from column name to value.")
    if all(name in record for name in names):
        return [record[name] for name in names]
    check_width(len(record), f"Row {at}")
    letters.add(record)
    keys, values = tuple(record), list(record.values())
    try:
        return [values[position] for position in locate(names, keys)]
    except UnmatchedColumn as error:
        raise BadRow(at, error.column, f"the row {error.problem} For an empty cell, send null.") from error


def _check(column: Column, values: list[Any]) -> None:
    for at, value in enumerate(values):
        if isinstance(value, list | dict):
            raise BadRow(at, column.name, "a cell is a number, a text, true, false or null, and not a list or object.")
        if isinstance(value, str) and len(value) > LONGEST_VALUE and column.role in _EXPECTED:
            raise BadRow(at, column.name, f"{quoted(value)} is too long to be {_EXPECTED[column.role]}.")
    if column.role not in _EXPECTED or (column.role != "date" and str not in map(type, values)):
        return
    if len(values) <= FEW_ROWS and all(value is None or eq(*read_cell(column, value)) for value in values):
        return
    cells = as_cells(values)
    try:
        strays = stray_rows(cells, values_of(column, cells)).tolist()
    except FirtadError as error:  # a text with two readings
        raise BadRow(unsafe_row(column, cells, read_cells(column, cells)) or 0, column.name, str(error)) from error
    if strays:
        problem = f"{quoted(values[strays[0]])} is not {_EXPECTED[column.role]}. For an empty cell, send null."
        raise BadRow(strays[0], column.name, problem)
