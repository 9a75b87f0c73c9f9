"""Every method on a folder of labelled tables, with 5, 30 or half of the training anomalies labelled."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from firtad.bench.harness.cases import Recipe
from firtad.bench.harness.datasets import folder_sources
from firtad.bench.harness.figures import plot_lines
from firtad.bench.harness.study import Job, Options, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import METHODS, job

BUDGETS = {"5-labels": 5, "30-labels": 30, "half": None}
"""Never more than half."""


def jobs(options: Options) -> Iterator[Job]:
    for source in folder_sources(options):
        for seed in options.seeds:
            for budget, count in BUDGETS.items():
                recipe = Recipe(source, seed, test_share=0.3, labelled_share=0.5, most_labels=count)
                for name, method in METHODS.items():
                    yield job(method, recipe, options, budget=budget, method=name)


def report(rows: pl.DataFrame, out: Path) -> str:
    parts = [
        plot_lines({"Labelled anomalies": rows}, "budget", "method", "auc_pr", "Mean AUC-PR", out / "labels.png"),
        f"## AUC-PR, mean over the tables\n\n{pivot(rows, 'method', 'budget', 'auc_pr')}",
    ]
    for (budget,), mine in rows.group_by("budget", maintain_order=True):
        parts.append(f"## AUC-PR: {budget}\n\n{pivot(mine, 'table', 'method', 'auc_pr')}")
    return "\n".join(parts)


STUDY = Study(jobs, report)
