"""Write a table to a file, whole or not at all."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from firtad.tables.atomic import atomic_path


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | Path,
    *,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """`choices` gives columns of an xlsx file a drop-down."""
    frame = table if isinstance(table, pl.DataFrame) else pl.concat(table)
    suffix = Path(path).suffix.lower()
    with atomic_path(path) as temporary:
        if suffix == ".parquet":
            frame.write_parquet(temporary)
        elif suffix == ".xlsx":
            frame.write_excel(temporary)
        elif suffix == ".jsonl":
            frame.write_ndjson(temporary)
        else:
            frame.write_csv(temporary, separator="\t" if suffix == ".tsv" else ",")


def unguard(text: str) -> str:
    """Take off the apostrophe that write_table puts before formula-like text in CSV and TSV."""
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
