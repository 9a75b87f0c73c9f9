"""The other rows that have a suspect's id, or the same value of a key, from one pass that holds a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.hashes import Hashes, cell_hashes, mixed
from firtad.tables.columns.ids import id_keys
from firtad.tables.schema import Schema
from firtad.tables.source import Source

SHOWN_ROWS, MOST_KEYS = 50, 3
"""The most rows of one value that the page shows, and the most keys."""


@dataclass
class Neighbours:
    """The suspect's `own` rows are always kept, and then those nearest to it in time, or else a sample."""

    column: str
    value: np.uint64
    own: Sequence[int]
    time: float
    rows: pl.DataFrame
    numbers: NDArray[np.int64]  # among the table's data rows, from 1
    times: NDArray[np.float64]
    count: int = 0

    def add(self, batch: pl.DataFrame, at: NDArray[np.intp], start: int, times: NDArray[np.float64]) -> None:
        numbers, times, held = np.r_[self.numbers, start + at], np.r_[self.times, times[at]], len(self.numbers)
        apart = mixed(numbers) if np.isnan(self.time) else np.abs(times - self.time)
        kept = np.sort(np.lexsort((apart, ~np.isin(numbers, self.own)))[:SHOWN_ROWS])
        new = batch[at[kept[kept >= held] - held]]
        self.rows = pl.concat([self.rows[kept[kept < held]], new]) if held else new
        self.numbers, self.times, self.count = numbers[kept], times[kept], self.count + len(at)


def neighbours_of(
    listed: pl.DataFrame, own: Sequence[Sequence[int]], id: str, schema: Schema, source: Source, *, are_rows: bool
) -> list[list[Neighbours]]:
    """For each listed row, first by its id and then by each key. An entity has only its id."""
    keys = [column.name for column in schema.inputs if column.is_key and are_rows][:MOST_KEYS]
    time = schema.time

    def read(frame: pl.DataFrame, is_of_rows: bool) -> tuple[list[Hashes], Any]:
        forms = schema.forms(frame) if is_of_rows else None
        hashes = [cell_hashes(id_keys(frame[id])), *(forms.hashes(key) for key in keys if forms)]
        return hashes, forms.values(time).astype(float) if forms and time else np.full(len(frame), np.nan)

    (wanted, moments), start = read(listed, are_rows), 1
    found = [
        [
            Neighbours(column, *one, listed[:0], np.zeros(0, int), np.zeros(0))
            for one in zip(values, own, moments, strict=True)
        ]
        for column, values in zip([id, *keys], wanted, strict=True)
    ]
    for batch in source.batches():
        hashes, times = read(batch, True)
        for line, values, some in zip(hashes, wanted, found, strict=True):
            near = np.flatnonzero(np.isin(line, values) & (line != 0))
            for one in some:
                if len(at := near[line[near] == one.value]):
                    one.add(batch, at, start, times)
        start += len(batch)
    return [list(some) for some in zip(*found, strict=True)]
