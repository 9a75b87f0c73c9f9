"""From typed rows and labels to a fitted model."""

import numpy as np
import torch
from numpy.typing import NDArray

from firtad.agent.training import OnRound, Parts
from firtad.features.rows import FIRST_LEVEL, Rows
from firtad.fitting.calibration import SAMPLE, Opinions, attainable_rate, calibrate
from firtad.fitting.encoder import fit_encoder
from firtad.fitting.schedule import scaled
from firtad.fitting.selection import select
from firtad.fitting.teaching import Teaching
from firtad.model.devices import device_named
from firtad.model.fitted import Model, as_tensors, in_chunks
from firtad.model.scorer import Scorer
from firtad.model.threads import threads
from firtad.settings import Settings
from firtad.tables.schema import Schema

KEPT_ROWS = 1000
"""Of the unlabelled rows, and of the known anomalies, that a model keeps to give its reasons."""
FOLDS = 8
NO_LABELS = "No anomaly is known, so rows are ranked by novelty alone."


def fit_model(
    schema: Schema,
    rows: Rows,
    known: NDArray[np.bool_],
    cleared: NDArray[np.bool_] | None = None,
    *,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "cpu",
    parts: Parts | None = None,
    progress: OnRound | None = None,
) -> Model:
    """The same rows and seed give the same model, in any order of the rows and with any number of threads."""
    target, workers = device_named(device), torch.get_num_threads()
    settings = scaled(settings or Settings(), int(known.sum()), len(rows))
    chosen = select(rows, known, np.zeros_like(known) if cleared is None else cleared, settings)
    levels = [FIRST_LEVEL + len(feature.levels) for feature in schema.categories]
    taught = _taught(settings, len(chosen.known))
    with threads(1), torch.no_grad():  # these operations are too small to gain from more
        encoder = fit_encoder(*as_tensors(rows[chosen.unlabelled]), levels, settings)
        committee = forest = None
        if len(chosen.known):
            teaching = Teaching(encoder, rows, chosen, taught, settings, seed)
            committee, forest = teaching.run(target, parts or Parts(), progress, workers)
        scorer = Scorer(encoder, committee, forest, out_of_range=settings.out_of_range)
    unlabelled = Opinions(scorer, rows[chosen.calibration[:SAMPLE]])
    examples = Opinions(scorer, rows[chosen.known[:KEPT_ROWS]]) if len(chosen.known) else unlabelled
    with threads(1):
        estimates = calibrate(scorer, unlabelled, examples, taught[:, :KEPT_ROWS], settings)
    scores = np.sort(in_chunks(scorer.to(target).forward, rows[chosen.calibration], target)[0].double().numpy())
    rate, notes = attainable_rate(scores, settings.alert_rate)
    notes += [] if len(chosen.known) else [NO_LABELS]
    kept = rows[chosen.unlabelled[:KEPT_ROWS]], rows[chosen.known[:KEPT_ROWS]]
    return Model(schema, settings.preset, scorer, scores, rate, *kept, estimates, tuple(notes))


def _taught(settings: Settings, known: int) -> NDArray[np.bool_]:
    """[members, known]. Each member goes without a fold of the known anomalies, on which it can then be tested."""
    members = settings.network.members
    if members == 1 or known < 2:
        return np.ones((members, known), bool)
    folds = min(members, FOLDS)
    return np.asarray(np.arange(known) % folds != np.arange(members)[:, None] % folds)
