"""One pass that scores every row, and keeps those that could make the list."""

from collections.abc import Callable

import numpy as np
import polars as pl

from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.progress import Progress
from firtad.tables.columns.naming import WEIGHTED
from firtad.tables.columns.strays import Strays
from firtad.triage.curve import Curves
from firtad.triage.exploring import CANDIDATES
from firtad.triage.preparing import Prepared
from firtad.triage.ranking import contenders, with_assessment
from firtad.triage.sampling import LISTABLE, Marked, Survey
from firtad.triage.value import Chance, Value


class Pool:
    def __init__(
        self, survey: Survey, table: Prepared, model: Model, length: int, value: Value | None, curves: Curves
    ) -> None:
        self.table, self.model, self.strays = table, model, Strays()
        self._survey, self._length, self._value = survey, length, value
        self.unknown = self.flagged = 0  # of the rows that may be listed
        self._told = table.all_told(model.schema)
        self.of_sample = model.assess(self._told)
        self._chance = Chance(curves, model, self._told, self.of_sample) if value else None
        self._told = self._told if survey.whole else self._told[np.zeros(0, int)]  # a sample is of no more use

    def fill(self, watch: Callable[[Marked], None], progress: Progress) -> None:
        """`watch` is shown every batch."""
        survey, done, parts, kept = self._survey, 0, list[Marked](), list[Rows]()
        progress("Ranking", 0, survey.census.height)
        for batch, rows in self.table.batches(survey, self.model.schema, self._told, self.strays):
            found = self.of_sample if survey.whole else self.model.assess(rows)
            marks = with_assessment(batch.marks, found)
            if self._value and self._chance:
                weighted = self._value.amounts(batch.frame) * self._chance.of(rows, found)
                marks = marks.with_columns(pl.Series(WEIGHTED, weighted))
            unknown = batch.where(LISTABLE)
            self.unknown += len(unknown)
            self.flagged += int((marks["score"][unknown] > 0).sum())
            best = unknown[contenders(marks[unknown], self._length)]
            parts.append(Marked(batch.frame[best], marks[best]))
            kept.append(rows[best])
            if sum(map(len, parts)) > 4 * max(self._length, CANDIDATES):
                pool = Marked.concat(parts)
                best = contenders(pool.marks, self._length)
                parts, kept = [pool[best]], [Rows.concat(kept)[best]]
            watch(batch)
            progress("Ranking", done := done + len(batch), survey.census.height)
        self.marked, self.rows = Marked.concat(parts), Rows.concat(kept)
