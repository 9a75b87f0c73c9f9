"""Table 3, and four more variants: what each part of the method is worth."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from firtad.agent.training import Parts
from firtad.bench.harness.cases import Recipe
from firtad.bench.harness.datasets import paper_sources
from firtad.bench.harness.published import PUBLISHED
from firtad.bench.harness.study import Job, Options, Study
from firtad.bench.harness.summary import pivot
from firtad.bench.methods import PRESETS, Firtad, job
from firtad.bench.variants import Classification, DeterministicPolicyGradient, anomaly_biased

TABLE_3 = {  # AUC-PR as published, on NSL-KDD, Credit Card and Census
    "FIRTAD": (0.9362, 0.5870, 0.3670),
    "MLP-SAC": (0.6874, 0.5798, 0.1453),
    "FIR-DDPG": (0.9012, 0.5022, 0.3124),
    "FIR-AB": (0.8829, 0.3681, 0.2445),
}
BASES = {**PRESETS, "default-without-forest": PRESETS["default"].changed(forest=False)}
"""The forest would mask a change to the agent."""


def variants(base: Firtad) -> dict[str, Firtad]:
    return {
        "FIRTAD": base,
        "MLP-SAC": base.changed(units=0),
        "FIR-DDPG": replace(base, parts=Parts(learner=DeterministicPolicyGradient())),
        "FIR-AB": replace(base, parts=Parts(sampler=anomaly_biased)),
        "no-curiosity": base.changed(curiosity=0),
        "uniform-sampling": base.changed(knight_share=0),
        "no-dropout": base.changed(dropout=0),
        "classification": replace(base, parts=Parts(learner=Classification())),
    }


def jobs(options: Options) -> Iterator[Job]:
    for source in paper_sources(options):
        for seed in options.seeds:
            for preset, base in BASES.items():
                for variant, method in variants(base).items():
                    yield job(method, Recipe(source, seed), options, preset=preset, variant=variant)


def report(rows: pl.DataFrame, out: Path) -> str:
    published = {
        (variant, table): figure
        for variant, figures in TABLE_3.items()
        for table, figure in zip(PUBLISHED, figures, strict=True)
    }
    parts = []
    for (preset,), mine in rows.group_by("preset", maintain_order=True):
        beside, note = (published, " (as published in brackets)") if preset == "paper" else (None, "")
        parts.append(f"## AUC-PR, {preset}{note}\n\n{pivot(mine, 'variant', 'table', 'auc_pr', beside=beside)}")
    return "\n".join(parts)


STUDY = Study(jobs, report)
