"""The search that chose the settings which the paper leaves open. It uses seeds that no other study does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from firtad.bench.harness.cases import Recipe
from firtad.bench.harness.datasets import paper_sources
from firtad.bench.harness.study import Job, Options, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import PRESETS, job

FIRST_SEED = 100
START: dict[str, Any] = {
    "updates": 300, "batch": 128, "learning_rate": 0.005, "bins": 16, "hidden": 32, "units": 8,
    "knight_subset": 2, "episode": 4, "alpha": (0.5, 0.3), "discount": 0.5, "dropout": 0,
}  # fmt: skip
CHOSEN: dict[str, Any] = {"updates": 500, "dropout": 0.4, "learning_rate": 0.003}
CHANGES: list[dict[str, Any]] = [
    {},
    {"updates": 600},
    {"learning_rate": 0.002}, {"learning_rate": 0.015},
    {"bins": 8}, {"bins": 48},
    {"units": 2}, {"units": 24},
    {"knight_subset": 8}, {"knight_subset": 64},
    {"episode": 2}, {"episode": 16}, {"episode": 64},
    {"alpha": (0.05, 0.01)}, {"alpha": (1.5, 1)},
    {"discount": 0.1}, {"discount": 0.9},
    {"dropout": 0.2}, {"dropout": 0.5},
    {"updates": 400, "dropout": 0.35},
    {"updates": 500, "dropout": 0.2, "learning_rate": 0.002},
    CHOSEN,
]  # fmt: skip


def jobs(options: Options) -> Iterator[Job]:
    for source in paper_sources(options):
        for seed in options.seeds:
            for change in CHANGES:
                name = ", ".join(f"{setting} {value}" for setting, value in change.items()) or "start"
                method = PRESETS["paper"].changed(**START | change)
                yield job(method, Recipe(source, FIRST_SEED + seed), options, change=name)


def report(rows: pl.DataFrame, out: Path) -> str:
    both = pl.concat([rows, rows.with_columns(table=pl.lit("mean"))])
    return f"## AUC-PR\n\n{pivot(both, 'change', 'table', 'auc_pr')}"


STUDY = Study(jobs, report)
