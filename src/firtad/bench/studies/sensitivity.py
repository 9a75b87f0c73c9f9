"""Figure 6: d, lambda and sigma on NSL-KDD, one at a time, over the paper's values."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from firtad.bench.harness.cases import Recipe
from firtad.bench.harness.datasets import paper_source
from firtad.bench.harness.figures import plot_lines
from firtad.bench.harness.study import Job, Options, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import PRESETS, job

VALUES = {"dimension": (4, 8, 16, 32), "curiosity": (0, 0.3, 0.5, 0.8, 1), "radius": (0.1, 0.5, 1, 2, 5)}
TITLES = {"dimension": "Embedding size d", "curiosity": "Curiosity weight lambda", "radius": "Counting radius sigma"}


def jobs(options: Options) -> Iterator[Job]:
    for seed in options.seeds:
        recipe = Recipe(paper_source(options, "nsl_kdd"), seed)
        for name, preset in PRESETS.items():
            for setting, values in VALUES.items():
                for value in values:
                    method = preset.changed(**{setting: value})
                    yield job(method, recipe, options, preset=name, setting=setting, value=str(value))


def report(rows: pl.DataFrame, out: Path) -> str:
    panels = {TITLES[setting]: mine for (setting,), mine in rows.group_by("setting", maintain_order=True)}
    parts = [f"## AUC-PR: {title}\n\n{pivot(mine, 'preset', 'value', 'auc_pr')}" for title, mine in panels.items()]
    return "\n".join([plot_lines(panels, "value", "preset", "auc_pr", "AUC-PR", out / "sensitivity.png"), *parts])


STUDY = Study(jobs, report)
