"""What people run on a raw export: an automatic encoder, or features built by hand. Both feed bagged extra trees.

Each scores every row of `table`. `known` covers its first rows, which are the only ones to train on.
"""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from firtad.bench.baselines.classical import bagged_trees
from firtad.bench.baselines.task import Caps, Task
from firtad.features.rows import Rows

Scores = NDArray[np.float64]
Known = NDArray[np.bool_]


class Roles(NamedTuple):
    """What the expert is told."""

    keys: list[str]
    time: str | None
    dates: list[str]  # besides the event time
    amounts: list[str]
    texts: list[str]
    others: list[str]  # to use as they are
    entity: str | None = None


def skrub_trees(table: pd.DataFrame, known: Known, roles: Roles, seed: int) -> Scores:
    from skrub import TableVectorizer

    sample = table[: len(known)].sample(min(len(known), 20_000), random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of categories that the sample lacks
        features = TableVectorizer().fit(sample).transform(table)
    return _trees(features, known, seed)


def expert(table: pd.DataFrame, known: Known, roles: Roles, seed: int) -> Scores:
    """It has hindsight: a row's features count the whole table, later rows too."""
    few = [name for name in roles.others if table[name].dtype.kind in "biuf" or table[name].nunique() <= 40]
    columns = [pd.get_dummies(table[few])] if few else []
    columns += [*_by_key(table, known, roles), *_of_row(table, roles)]
    score = np.log(_trees(pd.concat(columns, axis=1, ignore_index=True), known, seed) + 0.02)
    if not roles.texts:
        return np.asarray(score)
    texts = table[roles.texts].fillna("").astype(str).agg(" ".join, axis=1)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True).fit_transform(texts)
    words = (
        LogisticRegression(alpha=1 / 0.3, class_weight="balanced")
        .fit(grams[: len(known)], known)
        .decision_function(grams)
    )
    return np.asarray(score / score.std() + (1 if roles.keys or few else 2) * words / words.std())


def aggregates(table: pd.DataFrame, known: Known, roles: Roles, seed: int) -> Scores:
    """Counts, sums and spans for each entity. A row gets its entity's score."""
    entity = table[roles.entity].factorize()[0]
    columns = [table.groupby(entity).size(), table[roles.keys].groupby(entity).nunique()]
    columns += [table[name].groupby(entity).agg(["sum", "mean", "max"]) for name in roles.amounts]
    columns += [table.groupby(key)[key].transform("size").groupby(entity).mean() for key in roles.keys]
    if roles.time:
        days = ((table[roles.time] - table[roles.time].min()) / pd.Timedelta(days=1)).groupby(entity)
        columns += [days.max() - days.min(), days.diff().groupby(entity).median()]
    features = np.arcsinh(pd.concat(columns, axis=1, ignore_index=True).astype(float))
    return np.asarray(_trees(features, np.bincount(entity, known) > 0, seed)[entity])


def total_amount(table: pd.DataFrame, known: Known, roles: Roles, seed: int) -> Scores:
    """Of each row's entity; or its count of rows, if there is no amount."""
    amounts = table[roles.amounts[0]] if roles.amounts else pd.Series(1, table.index)
    return np.asarray(amounts.groupby(table[roles.entity]).transform("sum"), float)


def _of_row(table: pd.DataFrame, roles: Roles) -> Iterator[pd.Series]:
    yield from _logs(table, roles)
    if roles.time:
        yield from (table[roles.time].dt.hour, table[roles.time].dt.day_of_week)
        yield from (np.arcsinh((table[roles.time] - table[name]).dt.total_seconds()) for name in roles.dates)
    for name in roles.texts:
        yield from (
            np.log1p(table[name].fillna("").astype(str).str.count(kind)) for kind in (".", r"\d", "[A-Z]", r"[^\w\s]")
        )


def _logs(table: pd.DataFrame, roles: Roles) -> list[pd.Series]:
    logs = [np.arcsinh(table[name].astype(float)) for name in roles.amounts]
    return [*logs, logs[0] - logs[1]] if len(logs) == 2 else logs


def _by_key(table: pd.DataFrame, known: Known, roles: Roles) -> Iterator[pd.Series]:
    labels = pd.Series(known, dtype=float).reindex(table.index, fill_value=0)
    days = table[roles.time].dt.floor("D") if roles.time else None

    def link(groups: Any) -> pd.Series:
        others = labels.groupby(groups).transform("sum") - labels
        return np.log1p(10 * others / (1 + 10 * labels.mean() * labels.groupby(groups).transform("size")))

    for name in roles.keys:
        key = table[name]
        yield from (link(key), np.log(labels.groupby(key).transform("size")))
        for logs in _logs(table, roles):
            usual = logs.groupby(key).transform("median")
            yield from (usual, logs - usual, np.log1p((logs - usual).abs()))
        if roles.time:
            yield from (
                np.log1p(table[roles.time].groupby(key).diff(step).dt.total_seconds().abs()) for step in (1, -1)
            )
            yield np.log(labels.groupby([key, days]).transform("size"))
    if days is not None:
        yield link(days)


def _trees(features: pd.DataFrame, known: Known, seed: int) -> Scores:
    cells = features.astype("float32").replace([np.inf, -np.inf], np.nan)
    rows = Rows(cells.fillna(cells.min() - 1).fillna(0).to_numpy(np.float32).T, np.zeros((0, len(cells)), np.int16))
    return np.asarray(bagged_trees(Task(rows[: len(known)], [], known, seed, Caps()))(rows), float)
