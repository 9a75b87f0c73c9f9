"""Rows that are put away on disk, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from itertools import starmap
from tempfile import SpooledTemporaryFile
from threading import Lock
from weakref import finalize

import polars as pl

PART_CELLS, BUCKETS = 2_000_000, 64


class Shelf:
    """A temporary file that has no name."""

    def __init__(self) -> None:
        self._file, self._lock = SpooledTemporaryFile(1), Lock()  # noqa: SIM115
        finalize(self, self._file.close)

    def put(self, frame: pl.DataFrame) -> tuple[int, int]:
        with self._lock:
            return self._file.seek(0, 2), self._file.write(frame.write_ipc(None, compression="lz4").getbuffer())

    def get(self, start: int, size: int) -> pl.DataFrame:
        with self._lock:
            self._file.seek(start)
            return pl.read_ipc(BytesIO(self._file.read(size)))


class Spill:
    """Rows that share a value of the column `hashes` come back together. Unless they are few, they wait on a shelf."""

    def __init__(self, hashes: str, part_cells: int | None = None) -> None:
        self._part = min(part_cells or PART_CELLS, PART_CELLS)
        self._hashes, self._held, self._cells = hashes, list[pl.DataFrame](), 0
        self._pieces = defaultdict[int, list[tuple[int, int]]](list)  # where each bucket's lie in the file
        self._shelf = Shelf()

    def add(self, frame: pl.DataFrame) -> None:
        self._cells += frame.height * frame.width
        self._held.append(frame)
        if len(self._held) > 1 and sum(held.height * held.width for held in self._held) > self._part:
            for (bucket,), piece in pl.concat(self._held).group_by(pl.col(self._hashes) % BUCKETS):
                self._pieces[bucket].append(self._shelf.put(piece))
            self._held = [frame.clear()]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        parts = min(1 + self._cells // self._part, BUCKETS) if self._pieces else 1
        for part in range(parts):
            pieces = (piece for bucket in range(part, BUCKETS, parts) for piece in self._pieces.get(bucket, ()))
            held = (frame.filter(pl.col(self._hashes) % BUCKETS % parts == part) for frame in self._held)
            yield pl.concat([*held, *starmap(self._shelf.get, pieces)])
