"""A table's records, without the rows that a report puts between them. Cells are text, in numbered columns."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.text import fold, listed
from firtad.tables.files import layout
from firtad.tables.files.shape import Mask, Shape, filled
from firtad.tables.files.totals import Earlier, Totals

FOOT_ROWS = 20
_QUOTED, _TRIED = 3, 200
EMPTY, RULES, COMMENTS = "Skipped empty rows", "Skipped ruled lines", "Skipped comments"
_HEADERS, _TOTALS = "Skipped repeats of the header", "Skipped totals"
_REMARKS, _JOINED = "Skipped headings and remarks", "Joined to the row above, as lines that continue it"
_KEPT = "Kept as rows, though they have no number or date and may be headings"


class Skipped:
    """How many rows of each kind were no records, and the first few."""

    def __init__(self) -> None:
        self.counts, self._texts = Counter[str](), defaultdict[str, list[str]](list)

    def add(self, kind: str, frame: pl.DataFrame, rows: Mask) -> None:
        if rows.any():
            self.counts[kind] += int(rows.sum())
            some = frame[np.flatnonzero(rows)[: _QUOTED - len(self._texts[kind])]]
            self._texts[kind] += [" ".join(" ".join(filter(None, row)).split()) for row in some.rows()]

    def notes(self) -> list[str]:
        examples = {kind: f" ({listed(self._texts[kind])})" for kind in (_TOTALS, _REMARKS, _JOINED, _KEPT)}
        return [f"{kind}: {count:,}{examples.get(kind, '')}." for kind, count in sorted(self.counts.items()) if count]


class Records:
    """`rows` gives the table's body from its start, in at least one batch, and counts what it has left out."""

    def __init__(self, rows: Callable[[Skipped], Iterator[pl.DataFrame]], header: Sequence[str] | None) -> None:
        self._rows, self._header = rows, header

    def batches(self, notes: list[str]) -> Iterator[pl.DataFrame]:
        """At least one. The notes are added before the last."""
        skipped, sorter = Skipped(), None
        for frame, last in self._filled(skipped):
            sorter = sorter or _Sorter(frame, self._header or (), self._earlier, skipped)
            frame = sorter.records(frame, last=last)
            notes += skipped.notes() if last else []
            yield frame

    def _earlier(self, count: int) -> Iterable[pl.DataFrame]:
        return (frame for frame, _ in islice(self._filled(Skipped()), count))

    def _filled(self, skipped: Skipped) -> Iterator[tuple[pl.DataFrame, bool]]:
        """Rows that say something, and whether they are the last. Those hold the whole footer."""
        held = None
        for frame in self._rows(skipped):
            empty, ruled = layout.empty_rows(frame).to_numpy(), layout.ruled_rows(frame).to_numpy()
            repeated = layout.header_rows(frame, self._header).to_numpy()
            for kind, rows in ((EMPTY, empty), (RULES, ruled), (_HEADERS, repeated)):
                skipped.counts[kind] += int(rows.sum())
            frame = frame.filter(~others) if (others := empty | ruled | repeated).any() else frame
            if held is not None and min(len(held), len(frame)) > FOOT_ROWS:
                yield held, False
                held = None
            held = frame if held is None else pl.concat([held, frame])
        assert held is not None
        yield held, True


class _Sorter:
    def __init__(self, first: pl.DataFrame, header: Sequence[str], earlier: Earlier, skipped: Skipped) -> None:
        self._shape, self._skipped = Shape.of(first), skipped
        # A review adds lines to a list that hold only an id and its verdict.
        self._verdicts = [at for at, name in zip(first.columns, header, strict=False) if fold(name) == "verdict"]
        self._totals, self._held = Totals(self._shape, earlier), first.clear()
        self._is_strict: bool | None = None  # whether a row with a number or a date always has its first cell

    def records(self, frame: pl.DataFrame, *, last: bool) -> pl.DataFrame:
        shape = self._shape
        if len(shape.usual) < 2 or (len(frame) < 4 and last and self._is_strict is None):
            return frame
        present, open_to_doubt = filled(frame, shape.usual), np.ones(len(frame), bool)
        for name in self._verdicts:
            open_to_doubt &= ~frame[name].str.contains(r"\pL").fill_null(False).to_numpy()
        few = 2 * present.sum(0) <= len(present)
        sparse = ~present.all(0) & (few | (present.sum(0) <= 2)) & open_to_doubt
        wordy = self._without_values(frame, sparse)
        totals = self._totals.find(frame, wordy, last=last) & open_to_doubt
        at_foot = np.logical_and.accumulate((sparse | totals)[::-1])[::-1] & last
        if self._is_strict is None:
            self._is_strict = (
                len(present) > 2 and bool(shape.values) and bool(present[0, ~wordy & ~totals & ~at_foot].all())
            )
        remarks = self._remarks(frame, sparse & ~totals, wordy, totals, at_foot)
        footer = np.logical_or.accumulate((remarks | totals) & at_foot)  # from its first line on
        remarks |= footer & ~totals & (wordy | ~present[0]) & self._is_strict
        continuing = wordy & ~remarks & ~present[0] & few & ~filled(frame, shape.ids).any(0) & self._is_strict
        all_or_nothing = self._is_strict and bool(present[:, ~wordy & ~totals & ~remarks].all())
        kept = wordy & ~remarks & ~continuing & all_or_nothing
        for kind, rows in ((_TOTALS, totals), (_REMARKS, remarks), (_KEPT, kept)):
            self._skipped.add(kind, frame, rows)
        if (others := totals | remarks).any():
            frame, continuing = frame.filter(~others), continuing[~others]
        # The last record waits, as the next batch may continue it.
        frame, continuing = pl.concat([self._held, frame]), np.r_[np.zeros(len(self._held), bool), continuing]
        continuing[:1] = False
        self._skipped.add(_JOINED, frame, continuing)
        frame = _joined(frame, continuing) if continuing.any() else frame
        self._held = frame.tail(1)
        return frame if last else frame.head(-1)

    def _without_values(self, frame: pl.DataFrame, among: Mask) -> Mask:
        wordy, rows = among.copy(), np.flatnonzero(among)
        for name in self._shape.values if len(rows) else ():
            cells = frame[name][rows]
            is_word = cells.str.contains(r"\pL{3}") & (name == self._shape.usual[0])  # a heading, in the dates' column
            wordy[rows] &= (cells.is_null() | is_word).to_numpy()
        return wordy

    def _remarks(self, frame: pl.DataFrame, sparse: Mask, wordy: Mask, totals: Mask, at_foot: Mask) -> Mask:
        """Sparse rows that begin, in the records' first column or before it, with words that do not belong there."""
        shape, remarks = self._shape, np.zeros(len(frame), bool)
        names = frame.columns[: frame.columns.index(shape.usual[0]) + 1]
        begins = sparse & filled(frame, names).any(0)

        def mark(rows: NDArray[np.intp]) -> None:
            for row, cells in zip(rows.tolist(), frame[rows, names].rows(), strict=True):
                name, cell = next(pair for pair in zip(names, cells, strict=True) if pair[1] is not None)
                is_heading = wordy[row] and self._totals.has_groups and (row == 0 or totals[row - 1])
                remarks[row] = is_heading or (shape.is_foreign(name, cell) and (wordy[row] or name == shape.usual[0]))

        inside = np.flatnonzero(begins & ~at_foot & bool(self._is_strict))
        mark(inside[:_TRIED])
        if 2 * remarks.sum() > len(inside[:_TRIED]):
            mark(inside[_TRIED:])
        else:  # sparse records are common here, so an odd one proves nothing
            remarks[:] = False
        mark(np.flatnonzero(begins & at_foot)[-FOOT_ROWS:])
        return remarks


def _joined(frame: pl.DataFrame, continuing: Mask) -> pl.DataFrame:
    record, firsts = pl.Series("record", (~continuing).cumsum()), frame.filter(~continuing)
    names = [column.name for column in frame.filter(continuing) if column.count()]
    joined = frame[names].group_by(record, maintain_order=True).agg(pl.all().str.join(" "))
    return firsts.with_columns(joined[name].replace("", None) for name in names)
