"""From a surveyed table to its list: learn, rank, explain and group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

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
from firtad.triage.learning import Learned, Learning
from firtad.triage.listing import EXPLAINED, explained, list_frame
from firtad.triage.pool import Pool
from firtad.triage.preparing import Prepared, Roles, prepare
from firtad.triage.ranking import Positions, list_order
from firtad.triage.result import Counts, ScanResult
from firtad.triage.sampling import LISTABLE, UNKNOWN, Survey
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
    remembered: dict[Any, Any] | None  # see Learning
    noun: str = "row"
    origin: Origin | None = None  # of the rules, unless it is the table itself

    def run(self) -> ScanResult:
        survey, sample, source = self.survey, self.survey.sample, self.survey.source
        table = prepare(survey, self.roles)
        value = None if self.value is None else Value.of(self.value, sample.frame, table.schema.columns)
        length = source.height if isinstance(self.top, str) else min(int(self.top), source.height)
        unseen = source.height - source.again - len(sample.where(pl.col("given") & ~pl.col("earlier")))
        learned = Learning(
            table, sample.marks, self.start, self.progress, length, unseen, self.noun, self.remembered
        ).run()
        model, reviewed = learned.model, survey.evidence.reviewed(sample.marks)
        curves, grouping = Curves.given(learned.trust.held_out, unseen), Grouping(survey, table, self.origin)
        pool = Pool(survey, table, model, length, value, curves)
        pool.fill(grouping.watch, self.progress)
        exploring = self._exploring(table, learned, reviewed)
        judged = table.rows[np.r_[reviewed[::-1], sample.where(pl.col("given"))]]
        choose = partial(curious, model, pool.rows, pool.marked.marks["novelty"].to_numpy(), judged)
        positions, unusual = list_order(pool.marked.marks, length, exploring, choose)
        listed, rows, known = pool.marked[positions], pool.rows[positions], sample.where(pl.col("known"))
        id = None if survey.evidence.id is None else find_column(survey.evidence.id, sample.frame.columns)
        known_ids = source.row_names(sample.marks["row"][known]) if id is None else sample.frame[id][known]
        explainer = self._explainer(table, learned, Cases(table.forms[known], [*map(spell, known_ids)]))
        told = explained(explainer, rows, listed.frame, self.progress)
        nearest = explainer.nearest_known(rows[: EXPLAINED * bool(len(known))])
        self.progress("Grouping", 0, None)
        groups, labels, rules = grouping.run(
            listed, rows, explainer, curves.relative(pool.of_sample.p_value), pool.of_sample.novelty
        )
        told += [labels, *[known_ids[nearest].alias(NEAREST)] * bool(len(known))]
        names = names_in_list(
            [name for name in sample.frame.columns if name not in source.borrowed], numbered=id is None
        )
        notes = *source.notes, *table.schema.notes, *pool.strays.notes(), *survey.notes, *model.notes
        cleared, charted = len(sample.where(pl.col("cleared"))), sample.where(LISTABLE)
        return ScanResult(
            frame=list_frame(listed, unusual, told, id, names),
            id=ROW if id is None else names[id],
            names=names,
            title=source.name,
            noun=self.noun,
            counts=Counts(
                source.height, len(known), cleared, pool.flagged, pool.unknown, survey.census.height - source.height
            ),
            trust=self._trust(learned.trust, curves, reviewed, len(listed)),
            notes=(*notes, *(value.notes if value else ()), *self._remarks(len(listed), names)),
            groups=groups,
            rules=rules,
            sampled=not survey.whole,
            exploring=exploring,
            model=model,
            explainer=explainer,
            rows=rows,
            numbers=listed.marks["row"].to_numpy(),
            judged=dict(sample.marks.filter(~UNKNOWN).select("row", "known").iter_rows()),
            nearest=sample.frame[known[nearest]],
            scores=pool.of_sample.score[charted[:: len(charted) // _CHARTED + 1]],
            known_scores=pool.of_sample.score[known[:: len(known) // _CHARTED + 1]],
            inputs=self.inputs,
        )

    def _exploring(self, table: Prepared, learned: Learned, reviewed: Positions) -> Exploring:
        """Which verdicts were on unusual rows is asked of the model that has learned from none of them."""
        if self.explore is not None or self.value is not None:
            return Exploring(self.explore or 0.0)
        unusual = np.zeros(0, bool)
        if len(reviewed):
            first = learned.first()
            found = first.assess(table.told(first.schema, reviewed))
            unusual = explorable(found.novelty, found.unusual, found.score)
        return Exploring.after(unusual, self.survey.sample.marks["known"].to_numpy()[reviewed])

    def _explainer(self, table: Prepared, learned: Learned, cases: Cases) -> Explainer:
        sample, whole = self.survey.sample, self.survey.whole
        population: Rows = table.rows if whole else table.rows[sample.where(UNKNOWN)]
        known = table.rows[sample.where(pl.col("known"))]
        return Explainer(learned.model, population, known, sampled=not whole, cases=cases, noun=self.noun)

    def _trust(self, trust: Trust, curves: Curves, reviewed: Positions, listed: int) -> Trust:
        """Each export's verdicts are taken to have gone down its ranking from the top."""
        marks, sizes = self.survey.sample.marks[reviewed], np.array(self.survey.source.heights)
        anomalies, export = marks["known"].to_numpy(), marks["export"].to_numpy()
        done = int((export == 0).sum())
        trust = replace(trust, before_verdicts=done > 0, listed=listed, reordered=bool(self.value), noun=self.noun)
        if len(reviewed) >= FEWEST_VERDICTS and listed:
            places = marks.select(pl.int_range(pl.len()).over("export") + 0.5).to_series().to_numpy()
            curves = Curves.given((), curves.rows) if self.value else curves
            curves = curves.judged(places * sizes[0] / sizes[export], anomalies)
            trust = replace(trust, forecast=curves.forecast(done, listed, len(reviewed)))
        return replace(trust, observed=Share(int(anomalies.sum()), len(reviewed))) if len(reviewed) else trust

    def _remarks(self, listed: int, names: dict[str, str]) -> list[str]:
        notes = [f"Column {quoted(old)} is {quoted(new)} in the list." for old, new in names.items() if old != new]
        rows = plural(self.noun)
        if not self.survey.whole:
            notes.append(
                f"The model learned from {len(self.survey.sample):,} {rows}: every known and reviewed one, and a "
                f"sample of the others. All {self.survey.source.height:,} {rows} were ranked."
            )
        if listed > EXPLAINED:
            notes.append(f"Only the first {EXPLAINED:,} {rows} of the list have reasons.")
        return notes if listed else [*notes, f"Every {self.noun} is known or reviewed, so none is left to list."]
