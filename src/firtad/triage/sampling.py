"""The rows to fit on: the whole table, or every known and reviewed row and a sample of the others."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.progress import Progress
from firtad.tables.cells.hashes import cell_hashes, row_hashes
from firtad.tables.cells.text import find_column, quoted
from firtad.tables.census import Census
from firtad.tables.sampling import Drawer, Sample
from firtad.tables.source import Source, held_rows
from firtad.triage.evidence import Evidence

IDENTITY = ("key", "content", "row")
"""What orders rows that tie. Their position matters only between rows that are the same in every cell."""
SAME_RECORD = 0.15
"""Rows with one id in two exports are one record if, beyond chance, this share of their cells has stayed the same."""
UNKNOWN = ~pl.col("known") & ~pl.col("cleared")
LISTABLE = UNKNOWN & ~pl.col("earlier")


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


@dataclass(frozen=True)
class Survey:
    """What a first pass over a table finds."""

    source: Source
    evidence: Evidence  # matched with the table's ids
    sample: Marked  # in an order of its own
    census: Census
    ids_suffice: bool  # to tell the rows apart
    notes: list[str]

    @property
    def whole(self) -> bool:
        return len(self.sample) == self.census.height

    @property
    def columns(self) -> list[str]:
        """The table's own, without those that only an earlier export has."""
        return [name for name in self.sample.frame.columns if name not in self.source.borrowed]

    def batches(self) -> Iterator[Marked]:
        """Every row of the table."""
        if self.whole:
            yield self.sample
            return
        for batch in _numbered(self.source):
            yield _marked(batch, self.source, self.evidence, self.ids_suffice)


def survey(source: Source, evidence: Evidence, progress: Progress, most: int = sys.maxsize) -> Survey:
    """Rows are drawn by their ids, so that a table gives one sample in any format. Failing that, by their content.

    Of a table that is too large to hold, it takes at `most` so many unknown rows.
    """
    ids, held, census = _Ids(evidence), list[Marked](), Census()
    batches = ids.watch(_numbered(source), progress)
    for batch in batches:
        held.append(batch)
        if not source.holds(sum(map(len, held)), batch.frame.width):
            by_id = ids.suffice
            held = _thinned(_counted(chain(_emptied(held), batches), census), evidence, most, by_id=by_id)
            if by_id and not ids.suffice:
                held = _thinned(_numbered(source), evidence, most, by_id=False)
    sample = Marked.concat(held)
    census.height = census.height or len(sample)
    evidence = evidence.matched(sample.frame)
    sample = _marked(sample, source, evidence, ids.suffice)
    sample = sample[sample.marks.select(pl.arg_sort_by(IDENTITY)).to_series()]
    if evidence.id is not None and not evidence.repeats:
        _check_reused(sample, evidence.id)
    return Survey(source, evidence, sample, census, ids.suffice, [*evidence.notes, *ids.notes()])


def _check_reused(sample: Marked, id: str) -> None:
    """Some systems number each export from 1. A known id would then mark a stranger in the other export."""
    marks = sample.marks.with_row_index("position").filter(pl.col("key") != "")
    if not marks["export"].max():
        return
    pairs = marks.filter(export=0).unique("key").join(marks.filter(pl.col("export") > 0).unique("key"), on="key")
    if not (pairs["known"] | pairs["cleared"]).any():
        return
    pairs, id = pairs.sort("key").head(1000), find_column(id, sample.frame.columns)
    ours, theirs = (
        np.array([cell_hashes(cells[pairs[side]]) for cells in sample.frame if cells.name != id])
        for side in ("position", "position_right")
    )
    by_chance = (ours == np.roll(theirs, len(pairs) // 2, 1)).mean() * (len(pairs) > 1)
    if (ours == theirs).mean() < by_chance + SAME_RECORD * (1 - by_chance):
        raise FirtadError(
            f"The exports use the same values of {quoted(id)} for different rows, such as {quoted(pairs['key'][0])}, "
            "so a known id could mean either. Give each export's ids a prefix. If they name accounts, use --per."
        )


class _Ids:
    """Looks out for rows that have no id, or share one."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._blank, self._repeated = evidence, False, list[str]()

    @property
    def suffice(self) -> bool:
        return self._evidence.id is not None and not self._blank and not self._repeated

    def watch(self, batches: Iterable[Marked], progress: Progress) -> Iterator[Marked]:
        drawer, rows = Drawer(), 0
        for batch in batches:
            if self._evidence.id is not None:
                keys = self._evidence.keys(batch.frame)
                again = keys.filter((drawer.earlier_copies(cell_hashes(keys)) > 0) & (keys != "").to_numpy())
                self._blank |= bool((keys == "").any())
                self._repeated = sorted([*self._repeated, *again.sort().head(1)])[:1]
            progress("Reading", rows := rows + len(batch), None)
            yield batch

    def notes(self) -> list[str]:
        name = quoted(self._evidence.id)
        return [f"Some rows have no {name}, so no verdict can be given on them."] * self._blank + [
            f"Some values of {name} are repeated, such as {quoted(key)}. A verdict counts for every row with its id."
            for key in self._repeated
            if not self._evidence.repeats
        ]


def _numbered(source: Source) -> Iterator[Marked]:
    first = 1
    for frame in source.batches():
        if not frame.width:
            raise FirtadError("The table has no columns.")
        yield Marked(frame, pl.int_range(first, first + len(frame), eager=True).alias("row").to_frame())
        first += len(frame)


def _marked(batch: Marked, source: Source, evidence: Evidence, ids_suffice: bool) -> Marked:
    content = np.zeros(len(batch), np.uint64) if ids_suffice else row_hashes(batch.frame)
    origins = {name: pl.Series(line) for name, line in source.origins(batch.marks["row"].to_numpy()).items()}
    marks = evidence.marks(batch.frame).with_columns(row=batch.marks["row"], content=pl.Series(content), **origins)
    return Marked(batch.frame, marks)


def _emptied(batches: list[Marked]) -> Iterator[Marked]:
    """So that each is freed once it is sampled."""
    while batches:
        yield batches.pop(0)


def _counted(batches: Iterable[Marked], census: Census) -> Iterator[Marked]:
    for batch in batches:
        census.add(batch.frame)
        yield batch


def _thinned(batches: Iterable[Marked], evidence: Evidence, most: int, *, by_id: bool) -> list[Marked]:
    """Every row that the evidence may concern, and a sample of the others."""
    named, others, drawer = list[Marked](), None, Drawer()
    for batch in batches:
        others = others or Sample(min(held_rows(batch.frame.width) // 4, most), Marked.concat)
        concerned = evidence.may_concern(batch.frame)
        draws = cell_hashes(evidence.keys(batch.frame)) if by_id else drawer.draws(row_hashes(batch.frame))
        named.append(batch[np.flatnonzero(concerned)])
        others.add(batch, draws, among=~concerned)
    assert others is not None
    return [*named, others.rows()]
