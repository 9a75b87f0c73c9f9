"""A table or a query's rows, fetched from a database once and without writing to it."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl

from firtad.errors import FirtadError, needs_extra
from firtad.tables.aligning import as_type, common_type
from firtad.tables.cells.series import plain
from firtad.tables.cells.text import quoted, short, spell, unique_names
from firtad.tables.files.limits import check_cells, check_width
from firtad.tables.files.opening import Table, readable
from firtad.tables.spill import Shelf

with needs_extra("db", "Reading a database"):
    import sqlalchemy
    from sqlalchemy.exc import SQLAlchemyError

PASSWORD = "FIRTAD_DB_PASSWORD"
_BATCH_CELLS = 200_000
_READS = re.compile(r"(?is)(?:\s|\(|--[^\n]*+|/\*.*?\*/)*+(?:select|with|values|table)\b")
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}
_TYPES: dict[type, Any] = {
    str: pl.String,
    float: pl.Float64,
    bool: pl.Boolean,
    date: pl.Date,
    timedelta: pl.Duration("us"),
}


class Database:
    """The rows wait in a temporary file, so every pass sees the same ones, and none starts before all have come."""

    def __init__(self, url: str, query: str | None, table: str | None) -> None:
        if (query is None) == (table is None):
            raise FirtadError("A database needs either --table NAME or --query SQL, to say which rows to read.")
        if query is not None and not _READS.match(query):
            raise FirtadError(f"--query takes one SELECT, since firtad only reads, and not {quoted(query)}.")
        self._url, self._query, self._table = _parsed(url), query, table
        file = Path(self._url.database or "") if self._url.get_backend_name() == "sqlite" else None
        self.paths = [file] if file else []
        self.stem = table.rpartition(".")[2] if table else "data"
        self.name = table or f"a query on {file.name if file else self._url.database or 'the database'}"
        self.height = 0
        self._shelf, self._places, self._types = Shelf(), list[tuple[int, int]](), dict[str, Any]()

    def batches(self) -> Iterator[Table]:
        if not self._places:
            self._fetch()
        for place in self._places:
            frame = self._shelf.get(*place)
            yield Table(pl.DataFrame({name: as_type(frame[name], kind) for name, kind in self._types.items()}), [])

    def _fetch(self) -> None:
        """A batch's types follow from its values, so those of the table are known only at its end."""
        places, schemas, rows = [], [], 0
        try:
            for frame in self._frames():
                check_cells(frame, Path(self.name))
                places.append(self._shelf.put(frame))
                schemas.append(frame.schema)
                rows += len(frame)
        except (SQLAlchemyError, OSError, ValueError, TypeError) as error:
            if isinstance(error, FirtadError):
                raise
            what = f"Reading {self.name} broke off after {rows:,} rows" if rows else f"Cannot read {self.name}"
            raise FirtadError(f"{what}, so nothing was written. {self._reason(error)}") from None
        self._types = {name: common_type(name, (schema[name] for schema in schemas)) for name in schemas[0]}
        self._places, self.height = places, rows

    def _frames(self) -> Iterator[pl.DataFrame]:
        with self._engine().connect() as connection:  # it is never committed
            if guard := _READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(guard)
            query = self._query or _whole(connection, self._table or "")
            # A cursor on the server, as a plain one would bring every row at once.
            options = {"stream_results": True, "max_row_buffer": 10_000, "no_parameters": True}
            result = connection.exec_driver_sql(query.strip().removesuffix(";"), execution_options=options)
            names = unique_names(result.keys())
            check_width(len(names), "The result")
            yield _frame(names, result.fetchmany(1000))  # even if it has no rows
            while rows := result.fetchmany(_BATCH_CELLS // len(names) + 1):
                yield _frame(names, rows)

    def _engine(self) -> sqlalchemy.Engine:
        url = self._url
        for file in self.paths:
            with readable(file):  # SQLite would create it
                url = url.set(database=f"file:{quote(file.absolute().as_posix())}", query={"mode": "ro", "uri": "true"})
        try:
            return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        except ImportError as error:
            raise FirtadError(f"This database needs the driver {error.name}. Install it with pip.") from None

    def _reason(self, error: Exception) -> str:
        reason = str(getattr(error, "orig", None) or error)
        given = (value for key, value in self._url.query.items() if re.search("(?i)pass|pwd|secret|token|odbc", key))
        for secret in filter(None, (self._url.password, os.environ.get("PGPASSWORD"), *map(str, given))):
            reason = reason.replace(secret, "***")
        return short(reason, 400)


def _parsed(text: str) -> sqlalchemy.URL:
    """A message quotes no part of a URL that could not be parsed, since any of it may be the password."""
    if "://" not in text:
        return sqlalchemy.URL.create("sqlite", database=text)
    try:
        url = sqlalchemy.make_url(re.sub("^postgres:", "postgresql:", text))
        if re.match(r"[^/]*//[^:/]*:[^@]*@.*@", text):  # the rest of such a password would pass for the host
            raise ValueError
    except SQLAlchemyError, ValueError:
        raise FirtadError(
            "The database's URL cannot be read. Write it as postgresql://user@host/name or sqlite:///file.db, and "
            f"put the password in the environment variable {PASSWORD}."
        ) from None
    password = url.password or (url.get_backend_name() != "sqlite" and os.environ.get(PASSWORD))
    return url.set(password=password) if password else url


def _whole(connection: sqlalchemy.Connection, table: str) -> str:
    """A name is only ever a name. With a dot it is in a schema, unless a table has that very name."""
    is_whole = "." not in table or sqlalchemy.inspect(connection).has_table(table)
    names = map(connection.dialect.identifier_preparer.quote, [table] if is_whole else table.split("."))
    return f"SELECT * FROM {'.'.join(names)}".replace("%%", "%")


def _frame(names: list[str], rows: Sequence[Any]) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame(dict(zip(names, map(_series, columns), strict=True)))


def _series(cells: Sequence[Any]) -> pl.Series:
    """SQLite lets each cell have a type of its own."""
    if Decimal in (kinds := set(map(type, cells)) - {type(None)}):
        cells = [*map(plain, cells)]
        kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and (kind := _TYPES.get(next(iter(kinds)))):
        return pl.Series(cells, dtype=kind)
    exact = 2**53 if float in kinds else 2**63
    if kinds <= {int, float} and all(abs(cell) < exact for cell in cells if type(cell) is int):
        return pl.Series(cells, dtype=pl.Float64 if float in kinds else pl.Int64 if kinds else pl.Null, strict=False)
    if kinds == {datetime} and next(filter(None, cells)).tzinfo is None:
        return pl.Series(cells, dtype=pl.Datetime("us"))
    return pl.Series([None if cell is None else _text(cell) for cell in cells], dtype=pl.String)


def _text(cell: Any) -> str:
    """A time with a zone keeps the clock on which the database shows it."""
    if isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, bytes | memoryview):
        return cell.hex()
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else spell(cell)
