"""What a scan's list of 100 holds, when the rows that are ranked are the rows that trained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from firtad.bench.harness.cases import Case, whole_table
from firtad.bench.harness.datasets import TableFiles, folder_sources
from firtad.bench.harness.study import Job, Options, Row, Size, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import BASELINES
from firtad.fitting.fit import fit_model
from firtad.settings import EXPLORE, TOP
from firtad.triage.exploring import Exploring, curious
from firtad.triage.ranking import Positions, list_order, with_assessment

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


class _Ranked:
    """The rows that are not known."""

    def __init__(self, case: Case, seed: int) -> None:
        self._rows, self._known = case.rows[0][~case.known], case.rows[0][case.known]
        self._model = fit_model(case.schema, case.rows[0], case.known, seed=seed)
        self.found = self._model.assess(self._rows)

    def listed(self, share: float = EXPLORE, *, by_curiosity: bool = True) -> tuple[Positions, NDArray[np.bool_]]:
        """As a scan would list them, and which are unusual. Ties go by position."""
        marks = pl.DataFrame({"key": "", "content": 0, "row": np.arange(len(self._rows))})
        choose = partial(curious, self._model, self._rows, self.found.novelty, self._known) if by_curiosity else iter
        return list_order(with_assessment(marks, self.found), TOP, Exploring(share), choose)


def _precision(source: TableFiles, labels: int, seed: int, size: Size) -> Sequence[Row]:
    case = whole_table(source, labels, seed, size)
    truth, ours = case.truth[~case.known], _Ranked(case, seed)
    rival = "bagged-trees" if labels else "iForest"
    theirs = BASELINES[rival].fit(case, seed, size)(case.rows[0][~case.known])
    lists = {"firtad": (ours.found.score, ours.listed()[0]), rival: (theirs, np.argsort(-theirs, kind="stable")[:TOP])}
    rows: list[dict[str, str | float]] = [
        {"method": name, "found": int(truth[listed].sum()), "auc_pr": float(average_precision_score(truth, scores))}
        for name, (scores, listed) in lists.items()
    ]
    if labels == LABELS[-1]:
        rows[0]["shared"] = len(np.intersect1d(lists["firtad"][1], _Ranked(case, seed + 1).listed()[0]))
    return rows


def _other_kinds(source: TableFiles, seed: int, size: Size) -> Sequence[Row]:
    """For each large family of anomalies in turn, only that family has known cases."""
    case, rows = whole_table(source, 0, seed, size), list[Row]()
    kinds, counts = np.unique(case.kind[case.truth], return_counts=True)
    for kind in kinds[counts >= 70] if len(kinds) > 1 else ():
        family = case.truth & (case.kind == kind)
        known = family & (family.cumsum() <= 30)
        ranked, truth, others = (
            _Ranked(replace(case, known=known), seed),
            case.truth[~known],
            (case.truth & ~family)[~known],
        )
        for share, by in product(SHARES, ("curiosity", "novelty")):
            listed = ranked.listed(share, by_curiosity=by == "curiosity")[0]
            new = case.kind[~known][listed[others[listed]]]
            counted = {"found": int(truth[listed].sum()), "other_kinds": len(new), "kinds": len(set(new))}
            rows.append({"explore": f"{share}, by {by}", **counted})
    return rows


def _report(rows: pl.DataFrame, out: Path) -> str:
    sections = [
        ("Anomalies in the list, by labels", "method", "labels", "found", 1),
        ("AUC-PR on the unlabelled rows, by labels", "method", "labels", "auc_pr", 3),
        ("Rows that two seeds both list", "table", "labels", "shared", 0),
        ("One kind known: anomalies in the list, by --explore", "explore", "table", "found", 1),
        ("One kind known: those of other kinds, by --explore", "explore", "table", "other_kinds", 1),
        ("One kind known: how many other kinds, by --explore", "explore", "table", "kinds", 2),
    ]
    return "\n".join(
        f"## {title}\n\n{pivot(rows.drop_nulls([down, value]), down, across, value, digits)}"
        for title, down, across, value, digits in sections
        if {down, value} <= set(rows.columns)
    )


STUDY = Study(_jobs, _report)
