"""Every method behind one call, and the job that fits one to a case and measures it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from firtad.agent.training import Parts
from firtad.bench.baselines import classical, neural
from firtad.bench.baselines.dplan import dplan
from firtad.bench.baselines.inputs import INPUTS
from firtad.bench.baselines.task import CAPS, ScoreRows, Task
from firtad.bench.harness.cases import QUICK_ROWS, Case, Recipe, make_case
from firtad.bench.harness.study import Job, Options, Row, Size
from firtad.features.rows import Rows
from firtad.fitting.fit import fit_model
from firtad.settings import Settings, settings_for

QUICK_UPDATES = 300
UNSEEN = 0
"""A baseline reads a category that its training rows lack as an empty cell."""


@dataclass(frozen=True)
class Baseline:
    learn: Callable[[Task], ScoreRows]
    inputs: Sequence[str]  # the comparison tries each; other studies take the first, which did well on NSL-KDD

    def fit(self, case: Case, seed: int, size: Size) -> ScoreRows:
        unlabelled = np.random.default_rng(seed).permutation(np.flatnonzero(~case.known))[: CAPS[size].rows]
        chosen = np.sort(np.r_[np.flatnonzero(case.known), unlabelled])
        convert = INPUTS[self.inputs[0]](case.rows[0][chosen])
        train = convert(case.rows[0][chosen])
        largest = train.codes.max(1, keepdims=True)
        score = self.learn(Task(train, (largest[:, 0] + 1).tolist(), case.known[chosen], seed, CAPS[size]))

        def converted(rows: Rows) -> Rows:
            rows = convert(rows)
            return Rows(rows.numbers, np.where(rows.codes > largest, UNSEEN, rows.codes))

        return lambda rows: score(converted(rows))


@dataclass(frozen=True)
class Firtad:
    settings: Settings
    parts: Parts = field(default_factory=Parts)

    def fit(self, case: Case, seed: int, size: Size) -> ScoreRows:
        shortened = self.changed(updates=min(QUICK_UPDATES, self.settings.training.updates))
        settings = (shortened if size == "quick" else self).settings
        model = fit_model(case.schema, case.rows[0], case.known, settings=settings, seed=seed, parts=self.parts)
        return lambda rows: model.assess(rows).score

    def changed(self, **changes: Any) -> Firtad:
        """Each name is a field of the settings, or of their network or training."""

        def updated(group: Any) -> Any:
            return replace(group, **{name: changes.pop(name) for name in vars(group) if name in changes})

        network, training = updated(self.settings.network), updated(self.settings.training)
        return replace(self, settings=replace(self.settings, network=network, training=training, **changes))


Method = Baseline | Firtad

BASELINES = {
    "iForest": Baseline(classical.iforest, ("scaled", "ranked", "binned")),
    "CBLOF": Baseline(classical.cblof, ("scaled", "ranked", "binned")),
    "CatBoost": Baseline(classical.catboost, ("scaled", "binned")),  # its splits depend on the order alone
    "FT-Transformer": Baseline(neural.ft_transformer, ("binned", "ranked")),
    "DeepSAD": Baseline(neural.deep_sad, ("binned", "ranked", "scaled")),
    "DevNet": Baseline(neural.devnet, ("ranked", "scaled", "binned")),
    "DPLAN": Baseline(dplan, ("ranked", "scaled", "binned")),
    "bagged-trees": Baseline(classical.bagged_trees, ("scaled", "binned")),
}
PRESETS = {name: Firtad(settings_for(name)) for name in ("paper", "default")}
METHODS: dict[str, Method] = {**BASELINES, **PRESETS}


def job(method: Method, recipe: Recipe, options: Options, kinds: Sequence[str] = (), /, **key: str | float) -> Job:
    recipe = replace(recipe, most_rows=QUICK_ROWS) if options.quick else recipe
    run = partial(measure, method, recipe, options.size, kinds)
    return Job({"table": recipe.source.name, **key, "seed": recipe.seed}, run, recipe.source.files)


def measure(method: Method, recipe: Recipe, size: Size, kinds: Sequence[str] = ()) -> Sequence[Row]:
    """One row for the whole test set or, given `kinds`, one for each test set as those kinds join it in turn."""
    case = make_case(recipe)
    _, test = case.rows  # parsing is the same for every method, and is left out of the time
    start = time.process_time()
    score = method.fit(case, recipe.seed, size)
    facts = {"labels": int(case.known.sum()), "fit_cpu_seconds": round(time.process_time() - start, 3)}
    scores = score(test)

    def areas(tested: np.ndarray | slice) -> Row:
        pair = case.truth[tested], scores[tested]
        return {"auc_roc": float(roc_auc_score(*pair)), "auc_pr": float(average_precision_score(*pair)), **facts}

    if not kinds:
        return [areas(slice(None))]
    return [
        {"level": f"+{kind}" if at else kind, **areas(~case.truth | np.isin(case.kind, kinds[: at + 1]))}
        for at, kind in enumerate(kinds)
    ]
