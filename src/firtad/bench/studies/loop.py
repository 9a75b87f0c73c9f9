"""The review loop: start from a few known anomalies, then judge the top of each new list by the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.bench.harness.cases import FEWEST, Case
from firtad.bench.harness.datasets import TableFiles, folder_sources, load
from firtad.bench.harness.study import Job, Options, Row, Size, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import BASELINES, QUICK_ROWS
from firtad.errors import FirtadError
from firtad.fitting.fit import fit_model
from firtad.model.fitted import Assessment
from firtad.settings import EXPLORE
from firtad.triage.ranking import list_order, with_assessment

KNOWN, ROUNDS, VERDICTS = 5, 5, 20

Mask = NDArray[np.bool_]


def whole_table(source: TableFiles, known: int, seed: int, size: Size) -> Case:
    """The rows that are ranked are the rows that train, as in a scan. The truth is theirs."""
    table, random = load(source), np.random.default_rng(seed)
    order = random.permutation(len(table.truth))[: QUICK_ROWS if size == "quick" else None]
    frame, truth = table.features[order], table.truth[order]
    if truth.sum() < FEWEST:
        raise FirtadError(f"{source.files[0]} has too few anomalies: this study needs at least {FEWEST}.")
    given = truth & (truth.cumsum() <= min(known, truth.sum() // 2))
    return Case(frame, given, frame[:0], truth, table.kind[order], ())


def scan_order(assessment: Assessment, top: int, explore: float) -> NDArray[np.intp]:
    """The positions of the rows that a scan would list. Ties go by position."""
    marks = pl.DataFrame({"key": "", "content": 0, "row": np.arange(len(assessment.score))})
    return list_order(with_assessment(marks, assessment), top, explore)[0]


def _jobs(options: Options) -> Iterator[Job]:
    for source in folder_sources(options):
        for seed in options.seeds:
            for method in ("feedback", "no-feedback", "feedback-explore-0", "bagged-trees"):
                run = partial(_review, source, method, seed, options.size)
                yield Job({"table": source.name, "method": method, "seed": seed}, run, source.files)


def _review(source: TableFiles, method: str, seed: int, size: Size) -> Sequence[Row]:
    case, rounds = whole_table(source, KNOWN, seed, size), 2 if size == "quick" else ROUNDS
    explore = 0 if method == "feedback-explore-0" else EXPLORE
    lister = partial(_trees, case, seed, size) if method == "bagged-trees" else partial(_firtad, case, seed, explore)
    known, cleared, found = case.known.copy(), np.zeros_like(case.known), []
    first = lister(known, cleared, rounds * VERDICTS) if method == "no-feedback" else None
    for start in range(0, rounds * VERDICTS, VERDICTS):
        listed = lister(known, cleared, VERDICTS) if first is None else first[start : start + VERDICTS]
        known[listed], cleared[listed] = case.truth[listed], ~case.truth[listed]
        found.append(int(known.sum() - case.known.sum()))
    return [{"verdicts": VERDICTS * number, "found": count} for number, count in enumerate(found, 1)]


def _firtad(case: Case, seed: int, explore: float, known: Mask, cleared: Mask, top: int) -> NDArray[np.intp]:
    rows, unknown = case.rows[0], np.flatnonzero(~known & ~cleared)
    model = fit_model(case.schema, rows, known, cleared, seed=seed)
    return unknown[scan_order(model.assess(rows[unknown]), top, explore)]


def _trees(case: Case, seed: int, size: Size, known: Mask, cleared: Mask, top: int) -> NDArray[np.intp]:
    """To the trees every row that is not a known anomaly is normal, so a cleared row needs no mark."""
    unknown = np.flatnonzero(~known & ~cleared)
    scores = BASELINES["bagged-trees"].fit(replace(case, known=known), seed, size)(case.rows[0][unknown])
    return unknown[np.argsort(-scores, kind="stable")[:top]]


def _report(rows: pl.DataFrame, out: Path) -> str:
    last = rows.filter(pl.col("verdicts") == pl.col("verdicts").max())
    return (
        f"# The review loop\n\nAnomalies found, from {KNOWN} known ones and {VERDICTS} verdicts a round. "
        f"Mean over the tables:\n\n{pivot(rows, 'verdicts', 'method', 'found', 1)}\n"
        f"After the last round:\n\n{pivot(last, 'table', 'method', 'found', 1)}"
    )


STUDY = Study(_jobs, _report)
