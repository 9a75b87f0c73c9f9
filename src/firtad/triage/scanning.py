"""The main job: learn from the known anomalies, and list the rows to look at next."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import polars as pl

from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.fitting.fit import fit_model
from firtad.model.devices import device_named
from firtad.model.fitted import Model
from firtad.model.threads import threads
from firtad.progress import Progress, silent
from firtad.reasons.explainer import Explainer
from firtad.settings import ALERT_RATE, EXPLORE, TOP, Settings, checked_seed, settings_for
from firtad.tables.cells.text import find_column, quoted
from firtad.tables.columns.naming import ROW, names_in_list
from firtad.tables.sampling import thinned_counters
from firtad.tables.schema import Column, Schema, infer_schema
from firtad.tables.source import Source
from firtad.triage.evidence import Evidence
from firtad.triage.giveaways import giveaway_notes
from firtad.triage.listing import explained, list_frame
from firtad.triage.ranking import contenders, list_order, with_assessment
from firtad.triage.result import Counts, ScanResult
from firtad.triage.sampling import UNKNOWN, Marked, draw_sample, marked_batches
from firtad.triage.trust import Trust, estimate_trust

_CHARTED = 10_000


def scan(
    table: Any,
    *,
    id: str | None = None,
    known: Any = None,
    label: str | None = None,
    anomaly: Any = None,
    verdicts: Any = (),
    ignore: Sequence[str] = (),
    category: Sequence[str] = (),
    top: int | Literal["all"] = TOP,
    explore: float = EXPLORE,
    seed: int = 0,
    preset: str = "default",
    effort: int = 1,
    alert_rate: float = ALERT_RATE,
    encoding: str | None = None,
    sheet: str | None = None,
    device: str = "cpu",
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> ScanResult:
    """What `firtad scan` does, under its options' names. `table` is a path or a frame of any library.

    `known` is a path or the ids themselves. `verdicts` is a path, a frame, a dict from id to "anomaly" or "normal",
    or a list of those, oldest first.
    """
    _check_numbers(top, explore)
    settings, verdicts, seed = settings_for(preset, effort, alert_rate), _as_list(verdicts), checked_seed(seed)
    device_named(device)
    source = table if isinstance(table, Source) else Source(table, encoding=encoding, sheet=sheet)
    progress("Reading", 0, None)
    evidence = Evidence.gather(source, id, known, label, anomaly, verdicts)
    inputs = [Path(item).absolute() for item in (source.path, known, *verdicts) if isinstance(item, str | os.PathLike)]
    job = _Job(source, evidence, *draw_sample(source, evidence, progress), settings, seed, device, progress)
    with threads(n_jobs):
        return job.run(job.schema(_as_list(ignore), _as_list(category)), top, explore, tuple(inputs))


def _as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple | set) else [given]


def _check_numbers(top: Any, explore: Any) -> None:
    if top != "all" and not (isinstance(top, Integral) and int(top) > 0):
        raise FirtadError(f"--top takes a number of rows, such as 100, or 'all', not {quoted(top)}.")
    if not isinstance(explore, Real) or not 0 <= float(explore) <= 1:
        raise FirtadError(f"--explore takes a share from 0 to 1, such as 0.1 for a tenth, not {quoted(explore)}.")


@dataclass(frozen=True)
class _Job:
    source: Source
    evidence: Evidence
    sample: Marked
    height: int  # of the whole table
    settings: Settings
    seed: int
    device: str
    progress: Progress

    @property
    def whole(self) -> bool:
        return len(self.sample) == self.height

    def schema(self, ignore: list[str], category: list[str]) -> Schema:
        frame = self.sample.frame
        wanted = {find_column(name, frame.columns) for name in category}
        counters = (name for name in thinned_counters(frame, self.height) if name not in wanted)
        aside = [Column(name, "unused", "a row counter") for name in counters]
        if self.evidence.label is not None:
            aside.append(Column(find_column(self.evidence.label, frame.columns), "label", "the label"))
        if self.evidence.id is not None:
            aside.append(Column(find_column(self.evidence.id, frame.columns), "id", "the id"))
        return infer_schema(frame, ignore=ignore, category=category, set_aside=aside)

    def run(self, schema: Schema, top: int | str, explore: float, inputs: tuple[Path, ...]) -> ScanResult:
        sample, evidence = self.sample, self.evidence
        notes = [*self.source.notes, *schema.notes, *evidence.remarks(sample.frame, sample.marks)]
        rows, known, unknown = schema.rows(sample.frame), sample.where(pl.col("known")), sample.where(UNKNOWN)
        notes += giveaway_notes(schema, rows[sample.where(pl.col("given"))], rows[unknown])
        model = self._fit("Learning", schema, rows, sample.marks["known"], sample.marks["cleared"])
        length = self.height if isinstance(top, str) else min(int(top), self.height)
        pool, flagged = self._contenders(model, rows, length)
        positions, unusual = list_order(pool.marks, length, explore)
        listed = pool[positions]
        id = None if evidence.id is None else find_column(evidence.id, sample.frame.columns)
        names = names_in_list(sample.frame.columns, numbered=id is None)
        explainer = Explainer(model, rows if self.whole else rows[unknown], rows[known], sampled=not self.whole)
        known_ids = (sample.marks["row"] if id is None else sample.frame[id])[known]
        listed_rows = schema.rows(listed.frame)
        reasons = explained(explainer, listed_rows, listed.frame, known_ids, self.progress)
        counts = Counts(self.height, len(known), int(sample.marks["cleared"].sum()), flagged)
        scores, known_scores = (model.assess(rows[at[:: len(at) // _CHARTED + 1]]).score for at in (unknown, known))
        return ScanResult(
            frame=list_frame(listed, unusual, reasons, id, names),
            id=ROW if id is None else names[id],
            names=names,
            title=self.source.path.name if self.source.path else "the table",
            counts=counts,
            trust=self._trust(model, rows, len(listed), counts),
            notes=(*notes, *model.notes, *self._remarks(len(listed), len(reasons), names)),
            model=model,
            explainer=explainer,
            rows=listed_rows,
            scores=scores,
            known_scores=known_scores,
            inputs=inputs,
        )

    def _fit(self, stage: str, schema: Schema, rows: Rows, known: pl.Series, cleared: pl.Series | None) -> Model:
        self.progress(stage, 0, None)
        fit = partial(fit_model, settings=self.settings, seed=self.seed, device=self.device)
        checked = None if cleared is None else cleared.to_numpy()
        return fit(schema, rows, known.to_numpy(), checked, progress=partial(self.progress, stage))

    def _contenders(self, model: Model, rows: Rows, length: int) -> tuple[Marked, int]:
        """The unknown rows that could make the list, and how many of all unknown rows are flagged."""
        parts, flagged, done = list[Marked](), 0, 0
        self.progress("Ranking", 0, self.height)
        for batch in [self.sample] if self.whole else marked_batches(self.source, self.evidence):
            unknown = batch.where(UNKNOWN)
            assessment = model.assess((rows if self.whole else model.schema.rows(batch.frame))[unknown])
            flagged += int(assessment.flagged.sum())
            marks = with_assessment(batch.marks[unknown], assessment)
            best = contenders(marks, length)
            parts.append(Marked(batch.frame[unknown[best]], marks[best]))
            if sum(map(len, parts)) > 4 * length:
                pool = Marked.concat(parts)
                parts = [pool[contenders(pool.marks, length)]]
            self.progress("Ranking", done := done + len(batch), self.height)
        return Marked.concat(parts), flagged

    def _trust(self, model: Model, rows: Rows, listed: int, counts: Counts) -> Trust:
        """Anomalies that a list brought to light resemble those that it was made from, and would flatter it."""
        marks = self.sample.marks
        observed, first = self.evidence.observed(marks), marks["given"] & marks["known"]
        if first.sum() < 2:
            return Trust((), None, observed)
        if first.sum() < counts.known:
            model = self._fit("Checking", model.schema, rows, first, None)
            return replace(
                estimate_trust(model, listed, counts.rows - int(first.sum()), observed), before_verdicts=True
            )
        return estimate_trust(model, listed, counts.unknown, observed)

    def _remarks(self, listed: int, with_reasons: int, names: dict[str, str]) -> list[str]:
        notes = [f"Column {quoted(old)} is {quoted(new)} in the list." for old, new in names.items() if old != new]
        if not self.whole:
            notes.append(
                f"The model learned from {len(self.sample):,} rows: every known and reviewed one, and a sample of the "
                f"others. All {self.height:,} rows were ranked."
            )
        if listed > with_reasons:
            notes.append(f"Only the first {with_reasons:,} rows of the list have reasons.")
        return notes if listed else [*notes, "Every row is known or reviewed, so none is left to list."]
