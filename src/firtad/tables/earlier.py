"""A table followed by earlier exports of it, as one table with the first one's columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.aligning import Alignment, places_of
from firtad.tables.cells.hashes import Hashes, row_hashes
from firtad.tables.cells.text import counted, find_column, has_column, listed, quoted
from firtad.tables.source import Source, held_rows


class WithEarlier(Source):
    """Columns are matched by name. With an `id`, a row that several exports hold comes once.

    `id` and `per` name columns that every export needs. The `label` may be in only some of them.
    """

    def __init__(
        self, table: Source, earlier: Sequence[Source], id: str | None, per: str | None, label: str | None
    ) -> None:
        self.stored, self._sources, self._once, self._held = table.stored, [table, *earlier], bool(id and not per), None
        firsts = [next(source.batches()) for source in self._sources]
        names = firsts[0].columns
        needed = [find_column(name, names) for name in (id, per) if name is not None]
        self.borrowed = [label] if label is not None and not has_column(label, names) else []
        if self.borrowed and not any(has_column(self.borrowed[0], first.columns) for first in firsts):
            find_column(label, names)  # which refuses it
        wanted = [*names, *self.borrowed]
        present = [places_of(wanted, first.columns) for first in firsts]
        for source, places in zip(self._sources, present, strict=True):
            _check_fit(source, [name for name in names if name not in places], needed, len(names))
        self._shared = [name for name in names if all(name in places for places in present)]
        self.partial = [name for name in names if name not in self._shared and not has_column(name, [label or ""])]
        self._label = [] if label is None else [find_column(label, wanted)]
        self._alignment = Alignment(firsts, wanted, needed)
        self.notes, self.height, self.again, self._ends, self._again = [], 0, 0, list[int](), np.zeros(0, bool)

    @property
    def paths(self) -> list[Path]:
        return [path for source in self._sources for path in source.paths]

    @property
    def heights(self) -> list[int]:
        return [source.height for source in self._sources]

    def origins(self, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        export = np.searchsorted(self._ends, rows).astype(np.uint16)
        return {"export": export, "earlier": self._again.take(rows - 1, mode="clip") | (export > 0)}

    def row_names(self, rows: pl.Series) -> pl.Series:
        """Such as "17 of march.csv"."""
        exports, starts = self.origins(rows.to_numpy())["export"], [0, *self._ends]
        places = ["", *(f" of {source.name if source.stored else 'an earlier table'}" for source in self._sources[1:])]
        return pl.Series(
            [f"{row - starts[at]}{places[at]}" for row, at in zip(rows, exports, strict=True)], dtype=pl.String
        )

    def _read(self) -> Iterator[pl.DataFrame]:
        held, ends, rows = list[pl.DataFrame](), list[int](), 0
        seen, again = np.zeros((2, 0), np.uint64), np.zeros(0, bool)
        for at, source in enumerate(self._sources):
            hashes = [seen[:, :0]]
            for frame in (self._alignment.aligned(batch, at) for batch in source.batches()):
                if self._once:
                    hashes.append(self._hashes(frame))
                    frame = frame.filter(~pl.Series(hashes[-1][1]).is_in(pl.Series(seen[1]).implode()))
                held.append(frame)
                if (rows := rows + len(frame)) > held_rows(frame.width):
                    held.clear()
                yield frame
            if not rows:
                raise FirtadError(f"There is no row to list in {source.name}.")
            ends.append(rows)
            if len(ends) == 1:
                again = np.zeros(rows, bool)
            elif self._once:
                again |= np.isin(seen[0, : len(again)], np.hstack(hashes)[0])
            seen = np.hstack([seen, *hashes])
        self.height, self._ends, self._again, self._held = ends[0], ends, again, held or None
        self.again = int(again.sum())
        self.notes = self._notes()

    def _hashes(self, frame: pl.DataFrame) -> Hashes:
        """Without the label, and with it. A row that comes again under another label is old, but its label counts."""
        cells = row_hashes(pl.DataFrame([frame[name] for name in self._shared if name not in self._label]))
        labels = row_hashes(pl.DataFrame([frame[name] for name in self._label])) if self._label else np.uint64(0)
        return np.array([cells, cells + labels])

    def _notes(self) -> list[str]:
        table, *earlier = self._sources
        notes = [*table.notes, *(f"{source.name}: {note}" for source in earlier for note in source.notes)]
        if self.partial:
            notes.append(f"Left out, as an earlier export lacks them: {listed(self.partial)}.")
        if self.again:
            notes.append(
                f"Counted once and not listed, as an earlier export has them too: {counted(self.again, 'row')}."
            )
        return notes


def _check_fit(source: Source, absent: list[str], needed: list[str], width: int) -> None:
    name = source.name if source.stored else "A table in `earlier`"
    for column in set(absent).intersection(needed):
        raise FirtadError(f"{name} has no column {quoted(column)}. An earlier export needs the same columns.")
    if 2 * len(absent) > width:
        raise FirtadError(f"{name} lacks most of the table's columns: {listed(absent)}. Is it an earlier export of it?")
