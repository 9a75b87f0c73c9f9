"""Write a table to a file, whole or not at all."""

import gzip
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from firtad.tables.files.atomic import atomic_path
from firtad.tables.files.formats import Format, format_of, packer_of
from firtad.tables.files.formulas import guard, guard_column

_SLICE_CELLS = 2_000_000


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | Path,
    *,
    choices: Mapping[str, Sequence[str]] | None = None,
    keep_text: Collection[str] = (),
    made_from: Iterable[Path] = (),
) -> None:
    """Write a frame, or at least one batch with the same columns, in the format of the path's extension.

    In xlsx, `choices` gives columns a drop-down, and `keep_text` names columns such as ids whose digits stay text.
    """
    kind = format_of(path)
    batches = iter([table] if isinstance(table, pl.DataFrame) else table)
    with atomic_path(path, made_from) as temporary:
        first = next(batches)
        batches = chain([first], batches)
        if kind == "parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(temporary, first.to_arrow().schema, compression="zstd") as writer:
                for batch in batches:
                    writer.write_table(batch.to_arrow())
        elif kind == "xlsx":
            from firtad.tables.files.xlsx_writing import write_sheet

            write_sheet(first.columns, map(_flat, batches), temporary, choices or {}, keep_text)
        else:
            with gzip.open(temporary, "wb", 6) if packer_of(Path(path)) else temporary.open("wb") as file:
                for text in _texts(batches, kind):
                    file.write(text.encode())


def _texts(batches: Iterator[pl.DataFrame], kind: Format) -> Iterator[str]:
    separator = "\t" if kind == "tsv" else ","
    for number, batch in enumerate(batches):
        if not number and kind != "jsonl":
            header = pl.DataFrame([[guard(name)] for name in batch.columns], orient="col")
            yield header.write_csv(include_header=False, separator=separator)
        for part in batch.iter_slices(max(1, _SLICE_CELLS // batch.width)):
            if kind == "jsonl":
                yield part.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_ndjson()
            else:
                cells = [guard_column(column) if column.dtype == pl.String else column for column in _flat(part)]
                yield pl.DataFrame(cells).write_csv(include_header=False, separator=separator)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Only the types that a cell can hold. Columns are numbered, as Polars takes a name such as * for a pattern."""
    return pl.DataFrame([_flat_column(column.alias(str(at))) for at, column in enumerate(frame)])


def _flat_column(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        texts = [None if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return column.cast(pl.String) if isinstance(column.dtype, pl.Categorical | pl.Enum | pl.Decimal) else column
