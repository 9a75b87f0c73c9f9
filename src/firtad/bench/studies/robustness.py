"""Figure 5: NSL-KDD with fewer anomalies, with lost labels, and with kinds of anomaly that training never met."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from firtad.bench.harness.cases import Recipe
from firtad.bench.harness.datasets import paper_source
from firtad.bench.harness.figures import plot_lines
from firtad.bench.harness.study import Job, Options, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import METHODS, job

RATIOS = (0.1, 0.05, 0.01, 0.005, 0.001)
LOST = (0, 0.02, 0.05, 0.1, 0.2)
KINDS = ("dos", "probe", "r2l", "u2r")
"""Training holds the first alone."""
TITLES = {
    "ratio": "Anomalies in the table",
    "contamination": "Anomalies that lost their label",
    "kinds": "Kinds in the test (trained on dos)",
}


def jobs(options: Options) -> Iterator[Job]:
    for seed in options.seeds:
        base = Recipe(paper_source(options, "nsl_kdd"), seed)
        levels = [("ratio", ratio, replace(base, ratio=ratio)) for ratio in RATIOS]
        levels += [("contamination", lost, replace(base, labelled_share=1 - lost)) for lost in LOST]
        for test, level, recipe in levels:
            for name, method in METHODS.items():
                yield job(method, recipe, options, test=test, level=f"{100 * level:g}%", method=name)
        for name, method in METHODS.items():
            yield job(method, replace(base, taught_kind=KINDS[0]), options, KINDS, test="kinds", method=name)


def report(rows: pl.DataFrame, out: Path) -> str:
    panels = {TITLES[test]: mine for (test,), mine in rows.group_by("test", maintain_order=True)}
    parts = [f"## AUC-PR: {title}\n\n{pivot(mine, 'method', 'level', 'auc_pr')}" for title, mine in panels.items()]
    return "\n".join([plot_lines(panels, "level", "method", "auc_pr", "AUC-PR", out / "robustness.png"), *parts])


STUDY = Study(jobs, report)
