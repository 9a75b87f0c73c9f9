"""Each column's values and their counts, over a table that is too large to hold.

A sample would miss what is rare, and rare values are what firtad looks for.
"""

from dataclasses import replace

import polars as pl

from firtad.tables.cells.frames import Frame, as_frame
from firtad.tables.cells.series import as_cells

MOST_VALUES, MOST_IN_ALL = 20_000, 4_000_000
"""A column with more different values is left to the sample, which then holds enough of them."""


class Census:
    def __init__(self) -> None:
        self.height = 0
        self._counts: dict[int, pl.DataFrame | None] = {}

    def add(self, frame: pl.DataFrame) -> None:
        self.height += len(frame)
        for position, column in enumerate(frame):
            if self._counts.get(position, frame) is not None and column.dtype != pl.Object:
                counts = column.alias("value").value_counts(name="rows")
                self._add(position, counts.cast({"rows": pl.Int64}), frame.width)

    def merge(self, other: Census) -> None:
        self.height += other.height
        for position, counts in other._counts.items():
            self._add(position, counts, len(other._counts))

    def behind(self, sample: pl.DataFrame) -> Frame:
        """The sample, in a form from which `infer_schema` takes the whole table's roles."""
        if len(sample) == self.height:
            return as_frame(sample)
        counted = {at: counts for at, counts in self._counts.items() if counts is not None}
        census = {at: (as_cells(counts["value"]), counts["rows"].to_numpy()) for at, counts in counted.items()}
        return replace(as_frame(sample), census=census, stands_for=self.height / len(sample))

    def _add(self, position: int, counts: pl.DataFrame | None, width: int) -> None:
        if position in self._counts and counts is not None:
            earlier = self._counts[position]
            counts = None if earlier is None else pl.concat([earlier, counts]).group_by("value").sum()
        fits = counts is not None and len(counts) <= min(MOST_VALUES, MOST_IN_ALL // width)
        self._counts[position] = counts if fits else None
