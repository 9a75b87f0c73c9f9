"""One file's rows, in batches."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.files.delimited import read_delimited
from firtad.tables.files.formats import readable_as
from firtad.tables.files.json_records import PAIR, read_objects
from firtad.tables.files.limits import RunningSize
from firtad.tables.files.textfile import open_text

_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame  # CSV and TSV cells are the user's own text; an empty cell is null
    notes: list[str]  # everything that was skipped or assumed


def file_batches(path: Path, encoding: str | None, sheet: str | None, *, whole: bool) -> Iterator[Table]:
    notes, size = list[str](), RunningSize(path, whole=whole)
    with readable(path):
        for frame in _frames(path, encoding, sheet, notes, whole):
            size.add(frame)
            yield Table(frame, notes.copy())
            notes.clear()


def sheets_of(path: Path) -> list[str | None]:
    """The names to read a file's tables by: None, unless it is a workbook of several sheets."""
    if readable_as(path) != "xlsx":
        return [None]
    from firtad.tables.files.workbook import sheet_names

    return sheet_names(path)


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        if not path.is_file():
            problem = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
            raise FirtadError(f"{path} {problem}. Check the path.")
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise FirtadError(f"Cannot read {path}: {reason}. Check that the file is whole and readable.") from error


def kind_of(path: Path, encoding: str | None) -> str:
    """A log may be anything, and many systems save text or a web page under a workbook's name."""
    if (kind := readable_as(path)) in (None, "zip"):
        raise FirtadError(
            f"Cannot tell the format of {path} from its extension. Use .csv, .tsv, .json, .jsonl or .log (each also "
            "with .gz), .parquet, .zip, or a workbook's such as .xlsx. A database needs --table or --query."
        )
    if not path.stat().st_size:
        raise EmptyTable(f"{path} is empty. Export the table again.")
    with path.open("rb") as raw:
        if kind not in ("xlsx", "log") or (kind == "xlsx" and raw.read(4) in _WORKBOOKS):
            return kind
    with open_text(path, encoding, []) as file:
        start = file.read(10_000).lstrip("\ufeff \t\r\n").lower()
    if kind == "log":
        if start.startswith("{"):
            return "json"
        return "pairs" if len(PAIR.findall(start.partition("\n")[0])) > 2 else "log"
    return "markup" if start.startswith(("<", "mime-version")) else "csv"


def _frames(
    path: Path, encoding: str | None, sheet: str | None, notes: list[str], whole: bool
) -> Iterator[pl.DataFrame]:
    """Each format imports its library when it is met."""
    match kind := kind_of(path, encoding):
        case "parquet":
            from firtad.tables.files.parquet import read_parquet

            yield from read_parquet(path, whole=whole)
        case "xlsx":
            from firtad.tables.files.workbook import read_workbook

            yield read_workbook(path, sheet, notes)
        case "markup":
            from firtad.tables.files.markup import read_markup

            yield read_markup(path, encoding, sheet, notes)
        case "json" | "jsonl" | "pairs":
            yield from read_objects(path, kind, encoding, notes)
        case _:
            yield from read_delimited(path, encoding, notes)
