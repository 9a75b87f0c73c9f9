"""Parquet, in batches whose size does not depend on the file's row groups."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from firtad.errors import FirtadError
from firtad.tables.cells.arrow import from_arrow
from firtad.tables.cells.text import unique_names
from firtad.tables.files.limits import check_cells
from firtad.tables.files.parquet_size import can_be_coded, check_shape, open_parquet, repeated_size

_BATCH_CELLS = 2_000_000
_BATCH_BYTES = 64_000_000


def read_parquet(path: Path, *, whole: bool) -> Iterator[pl.DataFrame]:
    try:
        with open_parquet(path) as file:
            metadata, schema = file.metadata, file.schema_arrow
            check_shape(file, path, whole=whole)
            size = min(
                max(400, _BATCH_CELLS // max(1, metadata.num_columns)),
                max(1, _BATCH_BYTES * metadata.num_rows // max(1, repeated_size(file, path))),
            )
            coded = _few_texts(file)
        names = unique_names(schema.names)
        with open_parquet(path, metadata, coded) as file:
            for batch in file.iter_batches(size, use_threads=False) if metadata.num_rows else [schema.empty_table()]:
                # pandas saves a filtered frame's row labels under this name. They are row counters, not data.
                frame = _frame(batch.rename_columns(names), schema).drop("__index_level_0__", strict=False)
                check_cells(frame, path)
                yield frame
    except MemoryError as error:
        raise FirtadError(f"{path} unpacks to more than fits in memory. Leave out columns of long lists.") from error
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError) as error:
        raise FirtadError(f"{path} cannot be read as Parquet: it is damaged or of another format. ({error})") from error


def _few_texts(file: pq.ParquetFile) -> list[int]:
    """Text columns that take under a byte a row. Their cells can share their strings."""
    groups = [file.metadata.row_group(at) for at in range(file.metadata.num_row_groups)]
    return [
        at
        for at, leaf in enumerate(file.schema)
        if leaf.logical_type.type == "STRING"
        and leaf.path == leaf.name
        and sum(group.column(at).total_uncompressed_size for group in groups) < file.metadata.num_rows
        and all(can_be_coded(leaf, group.column(at)) for group in groups)
    ]


def _frame(batch: pa.RecordBatch, declared: pa.Schema) -> pl.DataFrame:
    shared = {
        name: pl.Series(cells.dictionary).gather(pl.Series(cells.indices)).alias(name)
        for name, cells, kind in zip(batch.column_names, batch.columns, declared.types, strict=True)
        if isinstance(cells, pa.DictionaryArray) and not pa.types.is_dictionary(kind)
    }
    columns = zip(batch.column_names, batch.columns, strict=True)
    return pl.DataFrame([shared[name] if name in shared else from_arrow(name, cells) for name, cells in columns])
