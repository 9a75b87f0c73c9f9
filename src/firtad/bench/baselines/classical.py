"""Isolation forest, CBLOF, CatBoost and bagged trees, from their libraries."""

import warnings

import numpy as np
import pandas as pd
import torch
from catboost import CatBoostClassifier
from pyod.models.cblof import CBLOF
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest
from sklearn.exceptions import ConvergenceWarning

from firtad.bench.baselines.task import ScoreRows, Task
from firtad.features.rows import Rows

UNLABELLED_PER_KNOWN = 20


def iforest(task: Task) -> ScoreRows:
    forest = IsolationForest(random_state=task.seed).fit(task.matrix())
    return lambda rows: -forest.score_samples(task.matrix(rows))


def cblof(task: Task) -> ScoreRows:
    """PyOD refuses clusters that do not divide into large and small ones, which more clusters remedy."""
    matrix, clusters = task.matrix().astype(float), 8
    while True:
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = CBLOF(clusters, random_state=task.seed).fit(matrix)
            return lambda rows: model.decision_function(task.matrix(rows).astype(float))
        except ValueError:
            if (clusters := clusters + 4) > 20:
                raise


def catboost(task: Task) -> ScoreRows:
    """Default settings. CatBoost raises its learning rate to suit a cap on its rounds."""

    def frame(rows: Rows) -> pd.DataFrame:
        return pd.DataFrame(dict(enumerate([*rows.codes, *rows.numbers])))

    model = CatBoostClassifier(
        task.caps.boosting_rounds,
        cat_features=list(range(len(task.levels))),
        random_seed=task.seed,
        thread_count=torch.get_num_threads(),
        allow_writing_files=False,
        verbose=False,
    ).fit(frame(task.rows), task.known.astype(int))
    return lambda rows: model.predict(frame(rows), "RawFormulaVal", thread_count=torch.get_num_threads())


def bagged_trees(task: Task) -> ScoreRows:
    """Small forests of extremely randomised trees, each on every known anomaly and its own few unlabelled rows."""
    random, forests = np.random.default_rng(task.seed), []
    unlabelled, known = task.groups
    for _ in range(task.caps.bags):
        bag = np.r_[known, random.permutation(unlabelled)[: UNLABELLED_PER_KNOWN * len(known)][: task.caps.bag_rows]]
        forest = ExtraTreesClassifier(15, min_samples_leaf=2, random_state=random.integers(2**31))
        forests.append(
            forest.fit(np.asfortranarray(task.matrix(task.rows[bag])), task.known[bag])
        )  # splits read columns

    def score(rows: Rows) -> np.ndarray:
        matrix = task.matrix(rows)
        return np.asarray(np.mean([forest.predict_proba(matrix)[:, 1] for forest in forests], axis=0))

    return score
