"""The review loop: start from a few known anomalies, then judge the top of each new list by the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.bench.harness.cases import Case, whole_table
from firtad.bench.harness.datasets import TableFiles, folder_sources
from firtad.bench.harness.study import Job, Options, Row, Size, Study
from firtad.bench.harness.summary import markdown_table, pivot
from firtad.bench.methods import BASELINES
from firtad.tables.source import Source
from firtad.triage.curve import Forecast
from firtad.triage.scanning import scan

KNOWN, ROUNDS, VERDICTS = 5, 5, 20
_ID = "id in the study"


class Round(NamedTuple):
    listed: NDArray[np.intp]
    forecast: Forecast | None = None


def _jobs(options: Options) -> Iterator[Job]:
    for source in folder_sources(options):
        for seed in options.seeds:
            for method in ("feedback", "no-feedback", "feedback-explore-0", "bagged-trees"):
                run = partial(_review, source, method, seed, options.size)
                yield Job({"table": source.name, "method": method, "seed": seed}, run, source.files)


def _review(source: TableFiles, method: str, seed: int, size: Size) -> Sequence[Row]:
    case, rounds = whole_table(source, KNOWN, seed, size), 2 if size == "quick" else ROUNDS
    table = Source(case.train.with_columns(pl.Series(_ID, [f"R{at:x}" for at in range(len(case.train))])))
    lister = partial(_firtad, table, case, seed, 0 if method == "feedback-explore-0" else None)
    first = lister([], rounds * VERDICTS).listed if method == "no-feedback" else None
    judged, rows = list[int](), list[Row]()
    for _ in range(rounds):
        if first is not None:
            listed, forecast = Round(first[len(judged) :][:VERDICTS])
        else:
            listed, forecast = (
                _trees(case, seed, size, judged) if method == "bagged-trees" else lister(judged, VERDICTS)
            )
        judged += listed.tolist()
        row = {"verdicts": len(judged), "found": int(case.truth[judged].sum()), "yield": int(case.truth[listed].sum())}
        rows.append(row | dict(zip(("expected", "low", "high"), forecast or (), strict=False)))
    return rows


def _firtad(table: Source, case: Case, seed: int, explore: float | None, judged: list[int], top: int) -> Round:
    known = [f"R{at:x}" for at in np.flatnonzero(case.known)]
    verdicts = [{f"R{at:x}": "anomaly" if case.truth[at] else "normal" for at in judged}] * bool(judged)
    result = scan(table, id=_ID, known=known, verdicts=verdicts, top=top, explore=explore, seed=seed)
    return Round(result.numbers - 1, result.trust.forecast)


def _trees(case: Case, seed: int, size: Size, judged: list[int]) -> Round:
    """To the trees every row that is not a known anomaly is normal, so a cleared row needs no mark."""
    seen = case.known | np.isin(np.arange(len(case.known)), judged)
    scores = BASELINES["bagged-trees"].fit(replace(case, known=seen & case.truth), seed, size)(case.rows[0][~seen])
    return Round(np.flatnonzero(~seen)[np.argsort(-scores, kind="stable")[:VERDICTS]])


def _report(rows: pl.DataFrame, out: Path) -> str:
    last, forecasts = rows.filter(pl.col("verdicts") == pl.col("verdicts").max()), ""
    if "expected" in rows.columns:
        means = (
            rows.drop_nulls("expected")
            .group_by("method", maintain_order=True)
            .agg(
                pl.len().alias("lists"),
                pl.col("yield").is_between("low", "high").mean().round(3).alias("truth in interval"),
                (pl.col("high") - pl.col("low")).mean().round(1).alias("mean width"),
                (pl.col("expected") - pl.col("yield")).abs().mean().round(1).alias("mean error"),
            )
        )
        forecasts = f"\nThe forecast of each list's yield:\n\n{markdown_table(means.columns, means.rows())}"
    return (
        f"# The review loop\n\nAnomalies found, from {KNOWN} known ones and {VERDICTS} verdicts a round. "
        f"Mean over the tables:\n\n{pivot(rows, 'verdicts', 'method', 'found', 1)}\n"
        f"After the last round:\n\n{pivot(last, 'table', 'method', 'found', 1)}{forecasts}"
    )


STUDY = Study(_jobs, _report)
