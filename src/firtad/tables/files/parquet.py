"""Parquet, in batches whose size does not depend on the file's row groups."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from firtad.errors import FirtadError
from firtad.tables.cells.text import unique_names
from firtad.tables.files.limits import check_cells, check_unpacked, check_width

_BATCH_CELLS = 2_000_000


def count_cells(path: Path) -> int:
    metadata = pq.read_metadata(path)
    return int(metadata.num_rows * metadata.num_columns)


def read_parquet(path: Path) -> Iterator[pl.DataFrame]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            metadata, schema = file.metadata, file.schema_arrow
            check_width(len(schema), path)
            check_unpacked(sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups)), path)
            names = unique_names(schema.names)
            size = max(1000, _BATCH_CELLS // max(1, len(names)))
            batches = file.iter_batches(size, use_threads=False) if metadata.num_rows else [schema.empty_table()]
            for batch in batches:
                # pandas saves a filtered frame's row labels under this name. They are row counters, not data.
                frame = pl.DataFrame(batch.rename_columns(names)).drop("__index_level_0__", strict=False)
                check_cells(frame, path)
                yield frame
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError) as error:
        raise FirtadError(f"{path} cannot be read as Parquet: it is damaged or of another format. ({error})") from error
