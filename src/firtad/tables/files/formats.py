"""The file formats, chosen by extension."""

from pathlib import Path
from typing import Literal

from firtad.errors import FirtadError

Format = Literal["csv", "tsv", "parquet", "xlsx", "jsonl"]

_TEXT: dict[str, Format] = {".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_BINARY: dict[str, Format] = {".parquet": "parquet", ".xlsx": "xlsx"}


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def known_format(path: Path) -> Format | None:
    if is_gzip(path):
        return _TEXT.get(Path(path.stem).suffix.lower())
    return (_TEXT | _BINARY).get(path.suffix.lower())


def format_of(path: str | Path) -> Format:
    if found := known_format(Path(path)):
        return found
    raise FirtadError(
        f"Cannot tell the format of {path} from its extension. Use .csv, .tsv, .jsonl (each also with .gz), "
        ".parquet or .xlsx."
    )
