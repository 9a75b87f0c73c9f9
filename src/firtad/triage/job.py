"""From a surveyed table to its list: learn, rank, explain and group."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from firtad.features.clues import Cases
from firtad.features.rows import Rows
from firtad.fitting.fit import Fit
from firtad.groups.sql import Origin
from firtad.progress import Progress
from firtad.reasons.explainer import Explainer
from firtad.tables.cells.text import find_column, plural, quoted, spell
from firtad.tables.columns.naming import NEAREST, ROW, names_in_list
from firtad.triage.curve import Curves
from firtad.triage.evidence import Evidence
from firtad.triage.exploring import Exploring, curious, explorable
from firtad.triage.grouping import Grouping
from firtad.triage.learning import Learning
from firtad.triage.listing import explained, list_frame
from firtad.triage.pool import Pool
from firtad.triage.preparing import Roles, prepare
from firtad.triage.ranking import list_order
from firtad.triage.remembering import Remembered
from firtad.triage.result import Counts, ScanResult
from firtad.triage.sampling import LISTABLE, UNKNOWN, Marked, Survey
from firtad.triage.trust import FEWEST_VERDICTS, Share, Trust
from firtad.triage.value import Value

_CHARTED = 10_000


@dataclass(frozen=True)
class Job:
    evidence: Evidence  # as it was given
    survey: Survey
    roles: Roles
    start: Callable[..., Fit]
    progress: Progress
    top: int | str
    explore: float | None
    value: str | None
    inputs: tuple[Path, ...]
    remembered: Remembered
    noun: str = "row"
    origin: Origin | None = None  # of the rules, unless it is the table itself

    def run(self) -> ScanResult:
        return _Run(self).result()


class _Run:
    def __init__(self, job: Job) -> None:
        self.job, self.survey, self.sample, self.source = job, job.survey, job.survey.sample, job.survey.source
        sample, source = self.sample, self.source
        self.table = table = prepare(job.survey, job.roles, job.remembered)
        self.value = None if job.value is None else Value.of(job.value, sample.frame, table.schema.columns)
        self.length = source.height if isinstance(job.top, str) else min(int(job.top), source.height)
        unseen = source.height - source.again - len(sample.where(pl.col("given") & ~pl.col("earlier")))
        learning = Learning(table, sample.marks, job.start, job.progress, self.length, unseen, job.noun, job.remembered)
        self.model, self.estimate, self.first_model = learning.run()
        self.known, self.reviewed = sample.where(pl.col("known")), job.survey.evidence.reviewed(sample.marks)
        self.curves, self.grouping = (
            Curves.given(self.estimate.held_out, unseen),
            Grouping(job.survey, table, job.origin),
        )
        self.pool = Pool(job.survey, table, self.model, self.length, self.value, self.curves)
        self.pool.fill(self.grouping.watch, job.progress)

    def result(self) -> ScanResult:
        job, sample, source, known, found = self.job, self.sample, self.source, self.known, self.pool.of_sample
        id = None if job.evidence.id is None else find_column(job.evidence.id, sample.frame.columns)
        names = names_in_list(self.survey.columns, numbered=id is None)
        known_ids = source.row_names(sample.marks["row"][known]) if id is None else sample.frame[id][known]
        explainer, exploring = self._explainer(known_ids), self._exploring()
        listed, rows = self._listed(exploring)
        told = explained(explainer, rows, listed.frame, job.progress)
        first = slice(len(told[0]) if len(known) else 0)
        nearest = explainer.nearest_known(rows[first], self.model.schema.forms(listed.frame[first]))
        job.progress("Grouping", 0, None)
        groups, labels, rules = self.grouping.run(
            listed, rows, explainer, self.curves.relative(found.p_value), found.novelty
        )
        told += [*[known_ids[nearest].alias(NEAREST)] * bool(len(known)), labels]
        charted = (found.score[at[:: len(at) // _CHARTED + 1]] for at in (sample.where(LISTABLE), known))
        return ScanResult(
            frame=list_frame(listed, told, id, names),
            id=ROW if id is None else names[id],
            names=names,
            title=source.name,
            noun=job.noun,
            counts=self._counts(),
            trust=self._trust(len(listed)),
            notes=(*self._notes(len(listed), len(told[0]), names),),
            groups=groups,
            rules=rules,
            sampled=not self.survey.whole,
            exploring=exploring,
            model=self.model,
            explainer=explainer,
            rows=rows,
            numbers=listed.marks["row"].to_numpy(),
            judged=dict(sample.marks.filter(~UNKNOWN).select("row", "known").iter_rows()),
            nearest=sample.frame[known[nearest]],
            scores=next(charted),
            known_scores=next(charted),
            inputs=job.inputs,
        )

    def _listed(self, exploring: Exploring) -> tuple[Marked, Rows]:
        pool, rows = self.pool.marked, self.pool.rows
        judged = self.table.rows[np.r_[self.reviewed[::-1], self.sample.where(pl.col("given"))]]
        choose = partial(curious, self.model, rows, pool.marks["novelty"].to_numpy(), judged)
        positions, unusual = list_order(pool.marks, self.length, exploring, choose)
        return Marked(pool.frame[positions], pool.marks[positions].with_columns(unusual=unusual)), rows[positions]

    def _exploring(self) -> Exploring:
        """Which verdicts were on unusual rows is asked of the model that has learned from none of them."""
        if self.job.explore is not None or self.value:
            return Exploring(self.job.explore or 0.0)
        unusual = np.zeros(0, bool)
        if len(self.reviewed):
            first = self.first_model()
            found = first.assess(self.table.told(first.schema, self.reviewed))
            reached = found.p_value <= len(self.reviewed) / self.survey.census.height  # by their scores alone
            unusual = explorable(found.novelty, found.unusual, found.score) & (found.unusual | ~reached)
        return Exploring.after(unusual, self.sample.marks["known"].to_numpy()[self.reviewed])

    def _explainer(self, known_ids: pl.Series) -> Explainer:
        rows, whole = self.table.rows, self.survey.whole
        population = rows if whole else rows[self.sample.where(UNKNOWN)]
        cases = Cases(self.table.forms[self.known], [*map(spell, known_ids)])
        return Explainer(self.model, population, rows[self.known], sampled=not whole, cases=cases, noun=self.job.noun)

    def _counts(self) -> Counts:
        height, pool, judged = self.source.height, self.pool, self.sample.marks.filter(~UNKNOWN)
        judged = judged.unique("key") if self.job.evidence.repeats else judged
        known, cleared = judged.select("known", "cleared").sum().row(0)
        return Counts(height, known, cleared, pool.flagged, pool.unknown, self.survey.census.height - height)

    def _trust(self, listed: int) -> Trust:
        """Each export's verdicts are taken to have gone down its ranking from the top."""
        marks = self.sample.marks[self.reviewed].with_columns(export=pl.max_horizontal("export", "earlier"))
        heights = np.array(self.source.heights)
        anomalies, export, done = marks["known"].to_numpy(), marks["export"].to_numpy(), len(marks.filter(export=0))
        forecast = None
        if len(marks) >= FEWEST_VERDICTS and listed:
            places = marks.select(pl.int_range(pl.len()).over("export") + 0.5).to_series().to_numpy()
            curves = Curves.given((), self.curves.rows) if self.value else self.curves  # its ranks are by score
            forecast = curves.judged(places * heights[0] / heights[export], anomalies).forecast(
                done, listed, len(marks)
            )
        return replace(
            self.estimate,
            observed=Share(int(anomalies.sum()), len(marks)) if len(marks) else None,
            before_verdicts=done > 0,
            forecast=forecast,
            listed=listed,
            reordered=bool(self.value),
            noun=self.job.noun,
        )

    def _notes(self, listed: int, explained: int, names: dict[str, str]) -> Iterator[str]:
        yield from (*self.source.notes, *self.table.schema.notes, *self.pool.strays.notes(), *self.survey.notes)
        yield from (*self.model.notes, *(self.value.notes if self.value else ()))
        yield from (f"Column {quoted(old)} is {quoted(new)} in the list." for old, new in names.items() if old != new)
        rows = plural(self.job.noun)
        if not self.survey.whole:
            yield (
                f"The model learned from {len(self.sample):,} {rows}: every known and reviewed one, and a sample of "
                f"the others. All {self.source.height:,} {rows} were ranked."
            )
        if listed > explained:
            yield f"Only the first {explained:,} {rows} of the list have reasons."
        if not listed:
            yield f"Every {self.job.noun} is known or reviewed, so none is left to list."
