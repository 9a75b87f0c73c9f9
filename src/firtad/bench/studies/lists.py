"""What a scan's list of 100 holds, when the rows that are ranked are the rows that trained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from firtad.bench.harness.cases import Case
from firtad.bench.harness.datasets import TableFiles, folder_sources
from firtad.bench.harness.study import Job, Options, Row, Size, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import BASELINES
from firtad.bench.studies.loop import scan_order, whole_table
from firtad.fitting.fit import fit_model
from firtad.model.fitted import Assessment
from firtad.settings import EXPLORE, TOP

LABELS = (0, 1, 2, 5, 30)
SHARES = sorted({0, EXPLORE, 0.1, 0.2})


def _jobs(options: Options) -> Iterator[Job]:
    for source in folder_sources(options):
        for seed in options.seeds:
            for labels in LABELS:
                run = partial(_precision, source, labels, seed, options.size)
                yield Job({"table": source.name, "labels": str(labels), "seed": seed}, run, source.files)
            run = partial(_other_kinds, source, seed, options.size)
            yield Job({"table": source.name, "labels": "one-kind", "seed": seed}, run, source.files)


def _precision(source: TableFiles, labels: int, seed: int, size: Size) -> Sequence[Row]:
    case = whole_table(source, labels, seed, size)
    truth, ours = case.truth[~case.known], _assess(case, seed)
    rival = "bagged-trees" if labels else "iForest"
    theirs = BASELINES[rival].fit(case, seed, size)(case.rows[0][~case.known])
    lists = {
        "firtad": (ours.score, scan_order(ours, TOP, EXPLORE)),
        rival: (theirs, np.argsort(-theirs, kind="stable")[:TOP]),
    }
    rows: list[dict[str, str | float]] = [
        {"method": name, "found": int(truth[listed].sum()), "auc_pr": float(average_precision_score(truth, scores))}
        for name, (scores, listed) in lists.items()
    ]
    if labels == LABELS[-1]:
        rows[0]["shared"] = len(np.intersect1d(lists["firtad"][1], scan_order(_assess(case, seed + 1), TOP, EXPLORE)))
    return rows


def _other_kinds(source: TableFiles, seed: int, size: Size) -> Sequence[Row]:
    """For each large family of anomalies in turn, only that family has known cases."""
    case, rows = whole_table(source, 0, seed, size), list[Row]()
    kinds, counts = np.unique(case.kind[case.truth], return_counts=True)
    for kind in kinds[counts >= 70] if len(kinds) > 1 else ():
        family = case.truth & (case.kind == kind)
        known = family & (family.cumsum() <= 30)
        assessment, truth, family = _assess(replace(case, known=known), seed), case.truth[~known], family[~known]
        for share in SHARES:
            listed = scan_order(assessment, TOP, share)
            found, others = truth[listed].sum(), (truth & ~family)[listed].sum()
            rows.append({"explore": str(share), "found": int(found), "other_kinds": int(others)})
    return rows


def _assess(case: Case, seed: int) -> Assessment:
    return fit_model(case.schema, case.rows[0], case.known, seed=seed).assess(case.rows[0][~case.known])


def _report(rows: pl.DataFrame, out: Path) -> str:
    sections = [
        ("Anomalies in the list, by labels", "method", "labels", "found", 1),
        ("AUC-PR on the unlabelled rows, by labels", "method", "labels", "auc_pr", 3),
        ("Rows that two seeds both list", "table", "labels", "shared", 0),
        ("One kind known: anomalies in the list, by --explore", "explore", "table", "found", 1),
        ("One kind known: those of other kinds, by --explore", "explore", "table", "other_kinds", 1),
    ]
    return "\n".join(
        f"## {title}\n\n{pivot(rows.drop_nulls([down, value]), down, across, value, digits)}"
        for title, down, across, value, digits in sections
        if {down, value} <= set(rows.columns)
    )


STUDY = Study(_jobs, _report)
