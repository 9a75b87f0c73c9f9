"""The main job: learn from the known anomalies, and list the rows to look at next."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

import polars as pl

from firtad.agent.surroundings import device_named
from firtad.errors import FirtadError
from firtad.features.clues import Cases
from firtad.features.rows import Rows
from firtad.fitting.fit import Fit
from firtad.kernels.threads import threads
from firtad.model.fitted import Model
from firtad.progress import Progress, silent
from firtad.reasons.explainer import Explainer
from firtad.settings import ALERT_RATE, EXPLORE, TOP, checked_seed, settings_for
from firtad.tables.cells.text import find_column, quoted, spell
from firtad.tables.columns.meanings import Wishes
from firtad.tables.columns.naming import ROW, names_in_list
from firtad.tables.columns.strays import Strays
from firtad.tables.source import Source
from firtad.triage.evidence import Evidence
from firtad.triage.learning import Learning
from firtad.triage.listing import explained, list_frame
from firtad.triage.preparing import Prepared, prepare
from firtad.triage.ranking import contenders, list_order, with_assessment
from firtad.triage.result import Counts, ScanResult
from firtad.triage.sampling import UNKNOWN, Marked, Survey, survey

_CHARTED = 10_000
_FITS = WeakKeyDictionary[Source, dict[Any, Any]]()
"""For a caller that scans one Source again and again."""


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
    keep: Sequence[str] = (),
    key: Sequence[str] = (),
    time: str | None = None,
    text: Sequence[str] = (),
    plain: bool = False,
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
    wishes = Wishes.of(_as_list(key), _as_list(text), time, plain=plain or settings.published)
    device_named(device)
    source = table if isinstance(table, Source) else Source(table, encoding=encoding, sheet=sheet)
    progress("Reading", 0, None)
    evidence = Evidence.gather(source, id, known, label, anomaly, verdicts)
    inputs = [Path(item).absolute() for item in (source.path, known, *verdicts) if isinstance(item, str | os.PathLike)]
    found = survey(source, evidence, progress)
    job = _Job(
        found,
        partial(Fit, settings=settings, seed=seed, device=device),
        progress,
        _FITS.setdefault(source, {}) if source is table else None,
    )
    with threads(n_jobs):
        return job.run(
            prepare(found, _as_list(ignore), _as_list(category), _as_list(keep), wishes), top, explore, tuple(inputs)
        )


def _as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple | set) else [given]


def _check_numbers(top: Any, explore: Any) -> None:
    if top != "all" and not (isinstance(top, Integral) and int(top) > 0):
        raise FirtadError(f"--top takes a number of rows, such as 100, or 'all', not {quoted(top)}.")
    if not isinstance(explore, Real) or not 0 <= float(explore) <= 1:
        raise FirtadError(f"--explore takes a share from 0 to 1, such as 0.1 for a tenth, not {quoted(explore)}.")


@dataclass(frozen=True)
class _Job:
    survey: Survey
    start: Callable[..., Fit]
    progress: Progress
    remembered: dict[Any, Any] | None

    def run(self, table: Prepared, top: int | str, explore: float, inputs: tuple[Path, ...]) -> ScanResult:
        survey, sample, height = self.survey, self.survey.sample, self.survey.census.height
        schema, rows, length = table.schema, table.rows, height if isinstance(top, str) else min(int(top), height)
        model, trust = Learning(table, sample.marks, self.start, self.progress, length, height, self.remembered).run()
        pool, pool_rows, flagged, strays = self._contenders(model, table, length)
        positions, unusual = list_order(pool.marks, length, explore)
        listed, known, unknown = pool[positions], sample.where(pl.col("known")), sample.where(UNKNOWN)
        id = None if survey.evidence.id is None else find_column(survey.evidence.id, sample.frame.columns)
        names = names_in_list(sample.frame.columns, numbered=id is None)
        known_ids, listed_rows = (sample.marks["row"] if id is None else sample.frame[id])[known], pool_rows[positions]
        cases = Cases(table.forms[known], [spell(value) for value in known_ids])
        explainer = Explainer(
            model, rows if survey.whole else rows[unknown], rows[known], sampled=not survey.whole, cases=cases
        )
        reasons = explained(explainer, listed_rows, listed.frame, known_ids, self.progress)
        scores, known_scores = (
            model.assess(table.told(model.schema, at[:: len(at) // _CHARTED + 1])).score for at in (unknown, known)
        )
        notes = *survey.source.notes, *schema.notes, *strays.notes(), *survey.notes, *model.notes
        return ScanResult(
            frame=list_frame(listed, unusual, reasons, id, names),
            id=ROW if id is None else names[id],
            names=names,
            title=survey.source.path.name if survey.source.path else "the table",
            counts=Counts(height, len(known), int(sample.marks["cleared"].sum()), flagged),
            trust=replace(trust, observed=survey.evidence.observed(sample.marks)),
            notes=(*notes, *self._remarks(len(listed), len(reasons), names)),
            model=model,
            explainer=explainer,
            rows=listed_rows,
            scores=scores,
            known_scores=known_scores,
            inputs=inputs,
        )

    def _contenders(self, model: Model, table: Prepared, length: int) -> tuple[Marked, Rows, int, Strays]:
        """The unknown rows that could make the list, how many of all unknown rows are flagged, and stray cells."""
        parts, flagged, done, strays, height = list[Marked](), 0, 0, Strays(), self.survey.census.height
        self.progress("Ranking", 0, height)
        kept = list[Rows]()
        for batch, history in zip(self.survey.batches(), table.history or repeat(None), strict=False):
            unknown = batch.where(UNKNOWN)
            rows = (
                table.told(model.schema, unknown)
                if self.survey.whole
                else model.schema.rows(batch.frame, strays, history)[unknown]
            )
            assessment = model.assess(rows)
            flagged += int(assessment.flagged.sum())
            marks = with_assessment(batch.marks[unknown], assessment)
            best = contenders(marks, length)
            parts.append(Marked(batch.frame[unknown[best]], marks[best]))
            kept.append(rows[best])
            if sum(map(len, parts)) > 4 * length:
                pool = Marked.concat(parts)
                best = contenders(pool.marks, length)
                parts, kept = [pool[best]], [Rows.concat(kept)[best]]
            self.progress("Ranking", done := done + len(batch), height)
        return Marked.concat(parts), Rows.concat(kept), flagged, strays

    def _remarks(self, listed: int, with_reasons: int, names: dict[str, str]) -> list[str]:
        notes = [f"Column {quoted(old)} is {quoted(new)} in the list." for old, new in names.items() if old != new]
        if not self.survey.whole:
            notes.append(
                f"The model learned from {len(self.survey.sample):,} rows: every known and reviewed one, and a sample "
                f"of the others. All {self.survey.census.height:,} rows were ranked."
            )
        if listed > with_reasons:
            notes.append(f"Only the first {with_reasons:,} rows of the list have reasons.")
        return notes if listed else [*notes, "Every row is known or reviewed, so none is left to list."]
