"""Read a table from a file, whole or in batches. Both give the same rows, because they share one path."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.files.delimited import read_delimited
from firtad.tables.files.formats import format_of
from firtad.tables.files.jsonlines import read_json_lines
from firtad.tables.files.limits import RunningSize
from firtad.tables.files.textfile import open_text


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame  # CSV and TSV cells are the user's own text; an empty cell is null
    notes: list[str]  # everything that was skipped or assumed


def read_table(path: str | Path, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    batches = list(_batches(Path(path), encoding, sheet, whole=True))
    return Table(pl.concat(batch.frame for batch in batches), [note for batch in batches for note in batch.notes])


def read_batches(path: str | Path, *, encoding: str | None = None, sheet: str | None = None) -> Iterator[Table]:
    """The rows in order, in at least one batch, all with the same columns and types. Each note comes once."""
    return _batches(Path(path), encoding, sheet, whole=False)


def sheets_of(path: Path) -> list[str | None]:
    """The names to read a file's tables by: None, unless it is a workbook of several sheets."""
    if format_of(path) != "xlsx":
        return [None]
    from firtad.tables.files.xlsx_reading import sheet_names

    return sheet_names(path)


def _batches(path: Path, encoding: str | None, sheet: str | None, *, whole: bool) -> Iterator[Table]:
    notes, size = list[str](), RunningSize(path, whole=whole)
    with readable(path):
        for frame in _frames(path, encoding, sheet, notes, whole):
            size.add(frame)
            yield Table(frame, notes.copy())
            notes.clear()


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        if not path.is_file():
            problem = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
            raise FirtadError(f"{path} {problem}. Check the path.")
        yield
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FirtadError(f"Cannot read {path}: {reason}. Check that the file is whole and readable.") from error


def _frames(
    path: Path, encoding: str | None, sheet: str | None, notes: list[str], whole: bool
) -> Iterator[pl.DataFrame]:
    kind = format_of(path)
    if not path.stat().st_size:
        raise EmptyTable(f"{path} is empty. Export the table again.")
    if kind == "parquet":
        from firtad.tables.files.parquet import read_parquet  # each format imports its library when it is met

        yield from read_parquet(path, whole=whole)
    elif kind == "xlsx":
        from firtad.tables.files.xlsx_reading import read_workbook

        yield read_workbook(path, sheet, notes)
    elif kind == "jsonl":
        yield from read_json_lines(path, encoding, notes)
    else:
        with open_text(path, encoding, notes) as file:
            yield from read_delimited(file)
