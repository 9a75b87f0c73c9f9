"""Rows that are put away a batch at a time, and come back in parts that each hold all the rows of some values."""

from collections.abc import Iterator
from io import BytesIO
from tempfile import TemporaryFile
from weakref import finalize

import polars as pl

PART_CELLS = 8_000_000


class Spill:
    """Beyond one part, they wait in a temporary file that has no name."""

    def __init__(self) -> None:
        self._held, self._sizes, self._cells = list[pl.DataFrame](), list[int](), 0
        self._file = TemporaryFile()  # noqa: SIM115
        finalize(self, self._file.close)

    def add(self, frame: pl.DataFrame) -> None:
        self._cells += frame.height * frame.width
        if self._held and self._cells > PART_CELLS:
            self._sizes.append(self._file.write(frame.write_ipc(None).getbuffer()))
        else:
            self._held.append(frame)

    def by(self, hashes: str) -> Iterator[pl.DataFrame]:
        parts = 1 + self._cells // PART_CELLS * bool(self._sizes)
        for part in range(parts):
            yield pl.concat(frame.filter(pl.col(hashes) % parts == part) for frame in self._frames())

    def _frames(self) -> Iterator[pl.DataFrame]:
        yield from self._held
        self._file.seek(0)
        yield from (pl.read_ipc(BytesIO(self._file.read(size))) for size in self._sizes)
