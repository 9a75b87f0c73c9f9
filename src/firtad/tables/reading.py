"""Read a table from a file, whole or in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    notes: list[str]


def read_table(path: str | Path, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    suffix = Path(path).suffix.lower()
    if suffix == ".parquet":
        return Table(pl.read_parquet(path, glob=False), [])
    if suffix == ".xlsx":
        return Table(pl.read_excel(path, sheet_name=sheet), [])
    if suffix == ".jsonl":
        return Table(pl.read_ndjson(path, infer_schema_length=None), [])
    separator = "\t" if suffix == ".tsv" else ","
    return Table(
        pl.read_csv(path, separator=separator, infer_schema=False, encoding=encoding or "utf8", glob=False), []
    )


def read_batches(path: str | Path, *, encoding: str | None = None, sheet: str | None = None) -> Iterator[Table]:
    """The rows of read_table in order, in at least one batch. Each note comes once, with the batch that gave rise to it."""
    yield read_table(path, encoding=encoding, sheet=sheet)
