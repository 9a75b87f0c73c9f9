"""Table 2: every method on the paper's three data sets."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from firtad.bench.harness.cases import Recipe
from firtad.bench.harness.datasets import paper_sources
from firtad.bench.harness.published import PUBLISHED
from firtad.bench.harness.study import Job, Options, Study
from firtad.bench.harness.summary import over_seeds, pivot
from firtad.bench.methods import BASELINES, PRESETS, job

TABLE_2 = {  # as published, on NSL-KDD, Credit Card and Census: AUC-ROC, then AUC-PR
    "iForest": ((0.8359, 0.8483), (0.9469, 0.1412), (0.5956, 0.0781)),
    "CBLOF": ((0.8213, 0.5307), (0.8772, 0.2451), (0.5938, 0.0742)),
    "CatBoost": ((0.9208, 0.9012), (0.8446, 0.4867), (0.8815, 0.3510)),
    "FT-Transformer": ((0.9278, 0.8530), (0.8275, 0.4499), (0.8376, 0.2335)),
    "DeepSAD": ((0.9391, 0.9037), (0.8902, 0.2577), (0.7232, 0.1855)),
    "DevNet": ((0.9410, 0.9278), (0.9520, 0.5109), (0.8354, 0.3211)),
    "paper": ((0.9457, 0.9362), (0.9583, 0.5870), (0.8952, 0.3670)),
}


def jobs(options: Options) -> Iterator[Job]:
    for source in paper_sources(options):
        for seed in options.seeds:
            for name, baseline in BASELINES.items():
                for form in baseline.inputs:
                    yield job(replace(baseline, inputs=[form]), Recipe(source, seed), options, method=name, input=form)
            for name, preset in PRESETS.items():
                yield job(preset, Recipe(source, seed), options, method=name, input="own")


def best_inputs(rows: pl.DataFrame) -> pl.DataFrame:
    """Each method keeps, for each table, its input with the highest mean AUC-PR. This favours the baselines."""
    means = over_seeds(rows, ["table", "method", "input"], "auc_pr")
    best = means.sort("mean", descending=True, maintain_order=True).unique(["table", "method"], keep="first")
    return rows.join(best, ["table", "method", "input"], "semi", maintain_order="left")


def report(rows: pl.DataFrame, out: Path) -> str:
    best, parts = best_inputs(rows), []
    for at, value, title in ((1, "auc_pr", "AUC-PR"), (0, "auc_roc", "AUC-ROC")):
        published = {
            (method, table): pair[at]
            for method, pairs in TABLE_2.items()
            for table, pair in zip(PUBLISHED, pairs, strict=True)
        }
        table = pivot(best, "method", "table", value, beside=published)
        parts.append(f"## {title}, each baseline with its best input (as published in brackets)\n\n{table}")
    # The median leaves out what a process pays once, for imports and compilation.
    times = best.with_columns(pl.col("fit_cpu_seconds").median().over("table", "method"), seed=0)
    parts.append(
        f"## Median fit, in CPU seconds on one thread\n\n{pivot(times, 'method', 'table', 'fit_cpu_seconds', 1)}"
    )
    every = rows.with_columns(method=pl.format("{}, {}", "method", "input"))
    parts.append(f"## AUC-PR with each input\n\n{pivot(every, 'method', 'table', 'auc_pr')}")
    return "\n".join(parts)


STUDY = Study(jobs, report)
