"""What a Parquet file will unpack to, found before it is unpacked.

The sizes that the file states leave out all that its encodings repeat: dictionary values, prefixes and runs.
"""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firtad.tables.files import limits
from firtad.tables.files.folders import Member
from firtad.tables.files.limits import check_repeats

_SHORT = 32
"""Bytes of a cell that may repeat without limit, as categories do."""
_NESTED_VALUE = 32
"""Bytes for a value in a list or a struct, which later becomes a Python object."""


def open_parquet(path: Path, metadata: pq.FileMetaData | None = None, coded: list[int] | None = None) -> pq.ParquetFile:
    """The `coded` columns come as a dictionary and positions in it."""
    return pq.ParquetFile(
        pa.BufferReader(path.read_bytes()) if isinstance(path, Member) else path,
        metadata=metadata,
        read_dictionary=coded,
        buffer_size=1 << 16,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # nanoseconds end in 2262, and 9999 stands for "no end"
    )


def can_be_coded(leaf: pq.ColumnSchema, chunk: pq.ColumnChunkMetaData) -> bool:
    return leaf.logical_type.type != "JSON" and not any(name.startswith("DELTA") for name in chunk.encodings)


def check_shape(file: pq.ParquetFile, path: Path, *, whole: bool) -> None:
    metadata, rows = file.metadata, file.metadata.num_rows
    limits.check_width(metadata.num_columns, path)
    limits.check_unpacked(sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups)), path)
    kinds = file.schema_arrow.types
    row = sum(map(_bits, kinds)) // 8
    if whole:
        limits.check_size(rows * metadata.num_columns, path)
        limits.check_held(rows * row, rows, path, limits.SMALL_WHOLE)
    first = min(rows, limits.FIRST_ROWS)
    limits.check_held(first * row, first, path, limits.SMALL_HELD)


def repeated_size(file: pq.ParquetFile, path: Path) -> int:
    """A bound on the bytes in long and nested cells. A file with too many is refused."""
    metadata, leaves = file.metadata, list(file.schema)
    groups = range(metadata.num_row_groups)
    size: int = metadata.num_rows * sum(max(0, _fixed_size(field.type) - _SHORT) for field in file.schema_arrow)
    for at, leaf in enumerate(leaves):
        if leaf.max_repetition_level or leaf.path != leaf.name:
            values = sum(metadata.row_group(group).column(at).num_values for group in groups)
            size += values * (_NESTED_VALUE + max(0, leaf.length))
    check_repeats(size, path)
    texts = [at for at, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]
    with open_parquet(path, metadata, texts) as coded:
        chunks = [_TextChunk(coded, group, at) for group in groups for at in texts]
        doubt, room = sum(chunk.bound for chunk in chunks), limits.most_unpacked(path)
        # Measuring takes as long as reading, so it goes on only while the bounds leave doubt.
        for chunk in sorted(chunks, key=lambda chunk: -chunk.bound):
            if size + doubt <= room:
                break
            doubt -= chunk.bound
            for part in chunk.measure(coded if chunk.coded else file, room):
                check_repeats(size := size + part, path)
    return size + doubt


def _bits(kind: pa.DataType) -> int:
    if pa.types.is_null(kind):
        return 0
    if pa.types.is_dictionary(kind):
        return 32
    return int(kind.bit_width) if pa.types.is_primitive(kind) else 8 * limits.CELL_BYTES


def _fixed_size(kind: pa.DataType) -> int:
    """The bytes that even an empty cell takes."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_fixed_size_binary(kind):
        return int(kind.byte_width)
    inner = sum(max(8, _fixed_size(kind.field(at).type)) for at in range(kind.num_fields))
    return int(getattr(kind, "list_size", 1) * inner)


class _TextChunk:
    """One column of text or bytes, at any depth, in one row group."""

    def __init__(self, file: pq.ParquetFile, group: int, at: int) -> None:
        leaf, rows = file.schema.column(at), file.metadata.row_group(group)
        chunk = rows.column(at)
        self.group, self.at, self.coded = group, at, can_be_coded(leaf, chunk)
        self._free = _SHORT if leaf.logical_type.type == "STRING" and leaf.path == leaf.name else 0
        self._items = chunk.num_values / max(1, rows.num_rows)
        repeats = rows.num_rows and any("DICTIONARY" in name or name == "DELTA_BYTE_ARRAY" for name in chunk.encodings)
        self._longest = chunk.total_uncompressed_size if repeats else 0
        if repeats and self.coded and len(dictionary := next(self._values(file, 1)).dictionary):
            self._longest = pc.max(pc.binary_length(dictionary)).as_py()  # the first row brings all of it
        self.bound: int = chunk.num_values * max(0, self._longest - self._free)
        # One row's list cannot be read in parts. Writers leave out the statistics when values are long.
        self._unsafe = not self.coded and self._items > 1 and not (chunk.is_stats_set and chunk.statistics.has_min_max)

    def measure(self, file: pq.ParquetFile, room: int) -> Iterator[int]:
        """The bytes in long cells, in parts that each fit in `room`."""
        if self._unsafe:
            yield self.bound
            return
        rows = 1 << 18 if self.coded else max(1, int(room / (self._longest * self._items)))
        for values in self._values(file, rows):
            if self.coded:
                size = pc.sum(pc.binary_length(values.dictionary).take(values.indices), min_count=0).as_py()
            else:
                size = values.get_total_buffer_size()
            yield max(0, size - self._free * len(values))

    def _values(self, file: pq.ParquetFile, rows: int) -> Iterator[pa.Array]:
        for batch in file.reader.iter_batches(rows, [self.group], [self.at], use_threads=False):
            values = batch.column(0)
            while (values := getattr(values, "storage", values)).type.num_fields:
                values = values.field(0) if isinstance(values, pa.StructArray) else values.values
            yield values
