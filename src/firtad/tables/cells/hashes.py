"""Hashes of cells and rows. Unlike those of Polars, they are the same in every version and on every machine."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.text import spell

Hashes = NDArray[np.uint64]

_HEAD_WORDS = 16
"""Texts are read eight bytes at a time, all together, for this many steps. The rest of each is read by itself."""
_EMPTY = -7_046_029_254_386_353_131  # any number that no table holds
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


def mixed(values: NDArray[Any]) -> Hashes:
    """Whole numbers, scattered over all 64 bits by the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def row_hashes(frame: pl.DataFrame) -> Hashes:
    """The order of the columns does not matter."""
    total = np.zeros(len(frame), np.uint64)
    for column in frame:
        total += mixed(cell_hashes(column.alias("")) + np.uint64(zlib.crc32(column.name.encode())))
    return total


def line_hashes(lines: Sequence[NDArray[Any]]) -> Hashes:
    """Of the rows that run across lines of 32-bit or smaller integers."""
    total, weights = np.zeros(len(lines[0]), np.int64), mixed(np.arange(len(lines))).view(np.int64) | 1
    for line, weight in zip(lines, weights, strict=True):
        total += line * weight
    return mixed(total)


def cell_hashes(cells: pl.Series) -> Hashes:
    dtype = cells.dtype
    if dtype.is_float():
        return mixed((cells.cast(pl.Float64).fill_nan(None).fill_null(-1e308).to_numpy() + 0.0).view(np.uint64))
    if dtype.is_integer() or dtype.is_temporal() or dtype == pl.Boolean:
        return mixed(cells.to_physical().cast(pl.Int64, wrap_numerical=True).fill_null(_EMPTY).to_numpy())
    if dtype.is_nested() or dtype == pl.Object:
        cells = pl.Series([spell(value) for value in cells.to_list()], dtype=pl.String)
    cells = (cells if dtype == pl.Binary else cells.cast(pl.String)).cast(pl.Binary).fill_null(b"")
    _, offsets, content = cells.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()
    return _bytes_hashes(content.to_pybytes(), np.frombuffer(offsets, np.int64, len(cells) + 1))


def text_hashes(texts: Sequence[str]) -> Hashes:
    """What `cell_hashes` gives, without a call to Polars."""
    encoded = [text.encode(errors="replace") for text in texts]
    return _bytes_hashes(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def _bytes_hashes(data: bytes, edges: NDArray[np.int64]) -> Hashes:
    data += bytes(8)
    words = np.ndarray(len(data) - 7, "<u8", data, strides=1)  # one starts at every byte
    starts, lengths = edges[:-1], np.diff(edges)
    hashes, rows = mixed(lengths), np.arange(len(lengths))
    for done in range(0, min(8 * _HEAD_WORDS, lengths.max(initial=0)), 8):
        rows = rows[lengths[rows] > done]
        hashes[rows] = mixed(hashes[rows] ^ words[starts[rows] + done] & _LOW_BYTES[(lengths[rows] - done).clip(0, 8)])
    rows = rows[lengths[rows] > 8 * _HEAD_WORDS]
    hashes[rows] ^= mixed(np.array([zlib.crc32(data[edges[row] : edges[row + 1]]) for row in rows], np.uint64))
    return hashes
