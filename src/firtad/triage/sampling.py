"""The rows to fit on: the whole table, or every known and reviewed row and a sample of the others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.progress import Progress
from firtad.tables.source import Source, held_rows
from firtad.triage.evidence import Evidence

IDENTITY = ("key", "content", "row")
"""What orders rows that tie. Their position matters only between rows that are the same in every cell."""
UNKNOWN = ~pl.col("known") & ~pl.col("cleared")


@dataclass(frozen=True)
class Marked:
    """The user's rows, and ours about them in a frame apart, so that no column name can clash."""

    frame: pl.DataFrame
    marks: pl.DataFrame

    def __len__(self) -> int:
        return len(self.marks)

    def take(self, positions: pl.Series | NDArray[Any]) -> Self:
        return type(self)(self.frame[positions], self.marks[positions])

    def where(self, condition: pl.Expr) -> NDArray[np.intp]:
        return np.flatnonzero(self.marks.select(condition).to_series().to_numpy())

    @classmethod
    def concat(cls, parts: Iterable[Self]) -> Self:
        frames, marks = zip(*((part.frame, part.marks) for part in parts), strict=True)
        return cls(pl.concat(frames), pl.concat(marks))


def marked_batches(source: Source, evidence: Evidence) -> Iterator[Marked]:
    first = 1
    for frame in source.batches():
        if not frame.width:
            raise FirtadError("The table has no columns.")
        row, content = pl.int_range(first, first + len(frame), eager=True), frame.hash_rows()
        yield Marked(frame, evidence.marks(frame).with_columns(row=row, content=content))
        first += len(frame)


def draw_sample(source: Source, evidence: Evidence, progress: Progress) -> tuple[Marked, int]:
    """The sample in an order of its own, and the number of rows in the table.

    The rows with the lowest hashes make the sample, so it does not depend on the table's order. A row without an id
    is hashed with its position, or all its copies would be drawn together.
    """
    draw = pl.struct("content", pl.when(pl.col("key") == "").then("row")).hash()
    parts, rows, limit = list[Marked](), 0, None
    for batch in marked_batches(source, evidence):
        rows, most = rows + len(batch), held_rows(batch.frame.width)
        parts.append(batch if limit is None else batch.take(batch.where(~UNKNOWN | (draw <= limit))))
        if rows > most and (limit is None or sum(len(part.where(UNKNOWN)) for part in parts) > most // 2):
            parts, limit = _thinned(parts, draw, most // 4)
        progress("Reading", rows, None)
    if limit is not None:
        parts, _ = _thinned(parts, draw, most // 4)
    sample = Marked.concat(parts)
    return sample.take(sample.marks.select(pl.arg_sort_by(IDENTITY)).to_series()), rows


def _thinned(parts: list[Marked], draw: pl.Expr, size: int) -> tuple[list[Marked], int]:
    draws = pl.concat(part.marks.filter(UNKNOWN).select(draw) for part in parts).to_series().sort()
    limit = draws[size - 1] if len(draws) >= size else 2**64 - 1
    return [part.take(part.where(~UNKNOWN | (draw <= limit))) for part in parts], limit
