"""Split a table into training rows, of which a few anomalies are labelled, and test rows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.bench.harness.datasets import TableFiles, load
from firtad.bench.harness.published import PUBLISHED
from firtad.bench.harness.study import Size
from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.tables.schema import Schema, infer_schema

QUICK_ROWS = 1500
FEWEST = 4
"""Anomalies, and normal rows, that a split needs."""


@dataclass(frozen=True)
class Recipe:
    """The defaults are our protocol for the paper's data sets."""

    source: TableFiles
    seed: int
    test_share: float = 0.2
    labelled_share: float = 0.1  # of the training anomalies; the others stay hidden among the unlabelled rows
    most_labels: int | None = None
    ratio: float | None = None  # anomalies are dropped until they are at most this share of the table
    taught_kind: str | None = None  # the only kind of anomaly left in the training rows
    most_rows: int | None = None  # of the normal rows; a tenth as many anomalies are kept


@dataclass(frozen=True)
class Case:
    train: pl.DataFrame
    known: NDArray[np.bool_]
    test: pl.DataFrame
    truth: NDArray[np.bool_]  # of the test rows
    kind: NDArray[np.str_]  # of the test rows
    categories: tuple[str, ...]  # columns of numeric codes

    @cached_property
    def schema(self) -> Schema:
        return infer_schema(self.train, category=self.categories)

    @cached_property
    def rows(self) -> tuple[Rows, Rows]:
        return self.schema.rows(self.train), self.schema.rows(self.test)


@lru_cache(1)
def make_case(recipe: Recipe) -> Case:
    """For one seed, a smaller label budget is a subset of a larger one, on the same split."""
    source, table, random = recipe.source, load(recipe.source), np.random.default_rng(recipe.seed)
    normal, anomalous = (random.permutation(np.flatnonzero(mask)) for mask in (~table.truth, table.truth))
    if min(len(normal), len(anomalous)) < FEWEST:
        counts = f"{len(anomalous)} anomalies and {len(normal)} normal rows"
        raise FirtadError(f"{source.files[0]} has {counts}. A comparison needs at least {FEWEST} of each.")
    if recipe.most_rows:
        normal, anomalous = normal[: recipe.most_rows], anomalous[: recipe.most_rows // 10]
    if recipe.ratio:
        anomalous = anomalous[: max(FEWEST, round(len(normal) * recipe.ratio / (1 - recipe.ratio)))]
    (test_normal, normal), (test_anomalous, anomalous) = (
        np.split(group, [round(recipe.test_share * len(group))]) for group in (normal, anomalous)
    )
    if recipe.taught_kind:
        anomalous = anomalous[table.kind[anomalous] == recipe.taught_kind]
    labelled = anomalous[: max(1, int(recipe.labelled_share * len(anomalous)))][: recipe.most_labels]
    train, test = (random.permutation(np.r_[pair]) for pair in ((normal, anomalous), (test_normal, test_anomalous)))
    categories = PUBLISHED[source.name].categories if source.paper else ()
    features = table.features
    return Case(
        features[train], np.isin(train, labelled), features[test], table.truth[test], table.kind[test], categories
    )


def whole_table(source: TableFiles, known: int, seed: int, size: Size) -> Case:
    """The rows that are ranked are the rows that train, as in a scan. The truth is theirs."""
    table, random = load(source), np.random.default_rng(seed)
    order = random.permutation(len(table.truth))[: QUICK_ROWS if size == "quick" else None]
    frame, truth = table.features[order], table.truth[order]
    if truth.sum() < FEWEST:
        raise FirtadError(f"{source.files[0]} has too few anomalies: this study needs at least {FEWEST}.")
    given = truth & (truth.cumsum() <= min(known, int(truth.sum()) // 2))
    return Case(frame, given, frame[:0], truth, table.kind[order], ())
