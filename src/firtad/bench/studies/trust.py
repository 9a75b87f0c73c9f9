"""Check a scan's trust estimate against the truth: the share of the hidden anomalies that really reach the top."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from firtad.bench.harness.cases import whole_table
from firtad.bench.harness.datasets import TableFiles, folder_sources
from firtad.bench.harness.study import Job, Options, Row, Size, Study
from firtad.bench.harness.summary import markdown_table
from firtad.triage.scanning import scan

_LABEL = "known to the study"
_LABELS = {"5 true": 5, "30 true": 30, "30 random": 30}


def _jobs(options: Options) -> Iterator[Job]:
    for source in folder_sources(options):
        for seed in options.seeds:
            for labels in _LABELS:
                run = partial(_check, source, labels, seed, options.size)
                yield Job({"table": source.name, "labels": labels, "seed": seed}, run, source.files)


def _check(source: TableFiles, labels: str, seed: int, size: Size) -> Sequence[Row]:
    case = whole_table(source, _LABELS[labels], seed, size)
    real = labels.endswith("true")
    known = case.known if real else np.arange(len(case.known)) < case.known.sum()  # the rows are shuffled
    result = scan(case.train.with_columns(pl.Series(_LABEL, known)), label=_LABEL, seed=seed)
    model, trust, hidden = result.model, result.trust, case.truth[~known]
    ranked = hidden[np.argsort(-model.assess(model.schema.rows(case.train)[~known]).score, kind="stable")]
    return [
        {
            "top": name,
            "estimate": reach.found.value,
            "low": reach.interval[0],
            "high": reach.interval[1],
            "truth": float(ranked[: reach.rows].sum() / hidden.sum()) if real else reach.depth,
            "beats_chance": int(bool(trust.beats_chance)),
        }
        for name, reach in zip(("the list", "the deepest"), trust.reaches[:1] + trust.reaches[-1:], strict=False)
    ]


def _report(rows: pl.DataFrame, out: Path) -> str:
    estimate, truth = pl.col("estimate"), pl.col("truth")
    shares = {
        "mean estimate": estimate,
        "mean truth": truth,
        "mean error": (estimate - truth).abs(),
        "truth in interval": truth.is_between("low", "high"),
        "truth below interval": truth < pl.col("low"),
        "said to beat chance": pl.col("beats_chance"),
    }
    means = {name: pl.format("{}%", (100 * share.mean()).round(1)) for name, share in shares.items()}
    table = rows.group_by("labels", "top", maintain_order=True).agg(fits=pl.len(), **means)
    return (
        "# The trust estimate\n\nThe share of anomalies that reach the top. With random labels the truth is chance.\n\n"
        + markdown_table(table.columns, table.rows())
    )


STUDY = Study(_jobs, _report)
