"""The file formats, chosen by extension."""

from pathlib import Path
from typing import Literal

from firtad.errors import FirtadError

Format = Literal["csv", "tsv", "parquet", "xlsx", "jsonl"]
"""Those that are written, and read."""
Readable = Format | Literal["json", "log", "zip"]

_TEXT: dict[str, Format] = {".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_BINARY: dict[str, Format] = {".parquet": "parquet", ".xlsx": "xlsx"}
_READ_TEXT: dict[str, Readable] = {**_TEXT, ".tab": "tsv", ".psv": "csv", ".json": "json", ".log": "log"}
_READ_BINARY: dict[str, Readable] = {
    **_BINARY,
    **dict.fromkeys([".xlsm", ".xlsb", ".xls", ".xltx", ".xltm", ".ods"], "xlsx"),
    ".zip": "zip",
}
_PACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}


def packer_of(path: Path) -> str | None:
    """A module of the standard library's `compression`."""
    return _PACKERS.get(path.suffix.lower())


def bare_name(path: Path) -> Path:
    """Without the extension of what packs it."""
    return Path(path.stem if packer_of(path) or path.suffix.lower() == ".zip" else path.name)


def known_format(path: Path) -> Format | None:
    if packer_of(path) == "gzip":
        return _TEXT.get(bare_name(path).suffix.lower())
    return (_TEXT | _BINARY).get(path.suffix.lower())


def format_of(path: str | Path) -> Format:
    if found := known_format(Path(path)):
        return found
    raise FirtadError(
        f"Cannot write a table to {path}, because of its extension. Use .csv, .tsv, .jsonl (each also with .gz), "
        ".parquet or .xlsx."
    )


def readable_as(path: Path) -> Readable | None:
    if packer_of(path):
        return _READ_TEXT.get(bare_name(path).suffix.lower())
    return (_READ_TEXT | _READ_BINARY).get(path.suffix.lower())
