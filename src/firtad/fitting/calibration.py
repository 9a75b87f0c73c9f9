"""Put the opinions on one scale, using unlabelled rows that training did not see."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.fitting.opinions import Opinions
from firtad.fitting.schedule import between
from firtad.fitting.weighing import Advice, Fold, add_clues, bend_for, merit
from firtad.model.fitted import p_values
from firtad.model.joining import NEVER, STRAIGHT, Scales, bent, likeness
from firtad.model.layers import Floats
from firtad.model.tail import fit_tail
from firtad.settings import Settings

USUAL_SHARES = np.array([[0.33, 0.55, 0.12], [0.15, 0.55, 0.3]])
"""Of the agents, the voting trees and the boosted trees, with 5 labels and from 30 on. Boosting picks few columns."""
LABELS_TO_WEIGH, TOP_SHARE, PRIOR_WIDTH = 50, 0.05, 0.4
"""See `_shares`. Rank within that top share of the rows matters little, since hidden anomalies crowd it."""
NOVELTY_BESIDE_CLUES = 0.2
"""History and text give a row many more ways to be strange, and a log drifts. So each of them means less."""


class Calibrated(NamedTuple):
    scales: Scales
    clue_weights: Floats
    scores: NDArray[np.float64]  # of the calibration rows
    held_out: NDArray[np.float64]  # each known anomaly's p-value by the members that did not train on it


def calibrate(
    unlabelled: Opinions, known: Opinions, taught: NDArray[np.bool_], settings: Settings, advice: Advice
) -> Calibrated:
    """`taught`, [members, known], says which members trained on which known anomalies."""
    folds = [(~pattern, (pattern == taught.T).all(1)) for pattern in np.unique(taught, axis=1).T if not pattern.all()]
    blend = 1 / unlabelled.parts().std(1).clip(0.1)
    blend *= _shares(unlabelled, known, folds, blend) if settings.forest else np.array([1, 0, 0])
    like, bend, clue_weights = likeness(*unlabelled.means(), blend), np.array(STRAIGHT), np.zeros(len(advice.usual))
    tests = [
        Fold(likeness(*known.means(members), blend), likeness(*unlabelled.means(members), blend), rows)
        for members, rows in folds
    ]
    weights = np.array([0, math.log(settings.novelty) if settings.novelty else NEVER, NEVER * settings.published])
    if advice.clues is not None:
        numbers, bend = [int(members.argmax()) for members, _ in folds], bend_for(like)
        clue_weights, like, tests = add_clues(bent(like, bend), dict(zip(numbers, tests, strict=True)), advice)
        weights[1:] += math.log(NOVELTY_BESIDE_CLUES)
    if not taught.size:
        weights = np.array([NEVER, 0, NEVER])
    tails = fit_tail(like), fit_tail(unlabelled.novelty)
    scales = Scales(blend.astype(np.float32), bend.astype(np.float32), *tails, weights.astype(np.float32))
    held_out = np.zeros(taught.shape[1] if folds else 0)
    for cases, others, rows in tests:
        crowd = np.sort(unlabelled.scores(others, scales)[advice.compared])
        held_out[rows] = p_values(known.scores(cases, scales)[rows], crowd)
    return Calibrated(scales, clue_weights.astype(np.float32), unlabelled.scores(like, scales), held_out)


def _shares(unlabelled: Opinions, known: Opinions, folds: Sequence[tuple[Any, Any]], units: Floats) -> Any:
    """Held-out results move them from the usual ones, the further the more labels vouch for it."""
    usual = USUAL_SHARES[0] + between(len(known.novelty), 5, 30) * (USUAL_SHARES[1] - USUAL_SHARES[0])
    if len(known.novelty) < LABELS_TO_WEIGH or not folds:
        return usual
    tried = np.array([shares for shares in product(range(5), repeat=3) if sum(shares) == 4]) * 0.85 / 4 + 0.05
    tried = np.vstack([tried, usual])
    logs = -np.square(tried - usual).sum(1) / PRIOR_WIDTH
    for members, rows in folds:
        pair = known.parts(members)[:, rows], unlabelled.parts(members)
        cases, others = (np.einsum("sk,kr->sr", (tried * units).astype(np.float32), parts) for parts in pair)
        logs += merit(cases, others, TOP_SHARE)
    belief = np.exp(logs - logs.max())
    return belief @ tried / belief.sum()


def attainable_rate(calibration: NDArray[np.float64], asked: float) -> tuple[float, list[str]]:
    """The alert rate, raised if no row like the calibration rows could ever reach it."""
    best, count = float(p_values(calibration[-1:], calibration)[0]), len(calibration)
    if best <= asked:
        return asked, []
    if best > 0.5 and count > 3:
        return max(asked, 1 / (count + 1)), ["Most rows tie for the top score, so only a row above them is flagged."]
    cause = "the table is too small" if 2 / (count + 1) > asked else "too many rows tie for the top score"
    rate = min(best, 0.5)
    return rate, [f"Rows are flagged at p <= {rate:.3g}, because {cause} for an alert rate of {asked:g}."]
