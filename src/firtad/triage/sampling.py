"""The rows to fit on: the whole table, or every known and reviewed row and a sample of the others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.progress import Progress
from firtad.tables.cells.hashes import row_hashes
from firtad.tables.sampling import Drawer, Sample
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

    def __getitem__(self, positions: pl.Series | NDArray[Any]) -> Self:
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
        row, content = pl.int_range(first, first + len(frame), eager=True), pl.Series(row_hashes(frame))
        yield Marked(frame, evidence.marks(frame).with_columns(row=row, content=content))
        first += len(frame)


def draw_sample(source: Source, evidence: Evidence, progress: Progress) -> tuple[Marked, int]:
    """The sample in an order of its own, and the number of rows in the table."""
    batches, held, rows = marked_batches(source, evidence), list[Marked](), 0
    for batch in batches:
        held.append(batch)
        progress("Reading", rows := rows + len(batch), None)
        if rows > (most := held_rows(batch.frame.width)):
            judged, others, drawer, rows = list[Marked](), Sample(most // 4, Marked.concat), Drawer(), 0
            for part in chain(held, batches):
                judged.append(part[part.where(~UNKNOWN)])
                unknown = part[part.where(UNKNOWN)]
                others.add(unknown, drawer.draws(unknown.marks["content"].to_numpy()))
                progress("Reading", rows := rows + len(part), None)
            held = [*judged, others.rows()]
    sample = Marked.concat(held)
    return sample[sample.marks.select(pl.arg_sort_by(IDENTITY)).to_series()], rows
