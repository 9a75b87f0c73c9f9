"""How much each clue counts beside the agent and the forest, by how high held-out cases then rank."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.links import Floats
from firtad.features.trend import Trend
from firtad.features.words import Words
from firtad.fitting.clues import Clues
from firtad.model.joining import bent
from firtad.tables.schema import Schema

LINK, WORDS, WORDS_ALONE = 1.0, 0.9, 2.8
TREND = 5.0
FACTORS = {0: 0.3, 0.25: 0.5, 0.5: 1, 1: 1, 2: 1, 4: 0.5}
"""By which results may move a usual weight, and the prior belief in each."""
EVIDENCE = 0.7
TOP_SHARE = 0.02
"""Rank within this top share of the rows matters little: hidden anomalies crowd it."""
KNEE, BELOW_KNEE, ABOVE_KNEE = 0.995, 0.5, 2.0
"""Likeness levels off among the surest rows. Stretched beyond this quantile, it keeps them above merely linked ones."""


class Advice(NamedTuple):
    compared: NDArray[np.bool_]  # the unlabelled rows that held-out cases are ranked among
    clues: Clues | None
    usual: Floats  # the weight of each, until results move it; 0 for one that is not to be seen


class Fold(NamedTuple):
    """The likeness, or the score, that some members give to the tested cases and to the unlabelled rows."""

    known: NDArray[Any]
    others: NDArray[Any]
    rows: NDArray[np.bool_]  # which of the cases they did not train on


class Trial(NamedTuple):
    """The likeness, and then each clue, of a fold's cases and of the rows that they are ranked among."""

    known: Floats  # [1 + clues, cases]
    others: Floats  # [1 + clues, rows]


def usual_weight(schema: Schema, line: int) -> float:
    """In a table of nothing but text, the agent and the forest see only how many letters of each kind there are."""
    if not isinstance(schema.features[line], Words):
        return TREND if isinstance(schema.features[line], Trend) else LINK
    return WORDS_ALONE if all(column.role == "text" for column in schema.inputs) else WORDS


def add_clues(likeness: NDArray[Any], folds: Mapping[int, Fold], advice: Advice) -> tuple[Floats, Floats, list[Fold]]:
    """The clues' weights, and each likeness with the clues added. A fold's weights come from the other folds.

    `likeness` is bent already. Each fold is bent here, at a knee of its own.
    """
    assert advice.clues is not None
    (_, calibration, held_out, left_out), trials = advice.clues, []
    folds = {at: _stretched(fold) for at, fold in folds.items()}
    for at, (known, others, rows) in folds.items():
        cases, crowd = (
            np.vstack([known, left_out.known]),
            np.vstack([others, left_out.others[at]]),
        )
        trials.append(Trial(cases[:, rows], crowd[:, advice.compared]))
    weights, without = clue_weights(trials, advice.usual)

    def added(likeness: NDArray[Any], weights: Floats, lines: Floats) -> Floats:
        return np.asarray(likeness + weights @ lines, np.float32)

    return (
        weights,
        added(likeness, weights, calibration),
        [
            Fold(added(known, own, held_out.known), added(others, own, held_out.others[at]), rows)
            for (at, (known, others, rows)), own in zip(folds.items(), without, strict=True)
        ],
    )


def clue_weights(trials: Sequence[Trial], usual: Floats) -> tuple[Floats, list[Floats]]:
    """By all the trials, and by all but each one. The clues are weighed one after another, from the last."""
    factors, prior = np.array([*FACTORS], float), np.log([*FACTORS.values()])
    weights, without = usual.copy(), [usual.copy() for _ in trials]
    for clue in np.flatnonzero(usual)[::-1]:
        tried = np.tile(weights, (len(factors), 1))
        tried[:, clue] = usual[clue] * factors
        scored = ([lines[0] + tried @ lines[1:] for lines in trial] for trial in trials)
        merits = EVIDENCE * np.array([merit(known, others, TOP_SHARE) for known, others in scored]).reshape(
            -1, len(factors)
        )
        weights[clue] *= _expected(factors, prior + merits.sum(0))
        for own, mine in zip(without, merits, strict=True):
            own[clue] *= _expected(factors, prior + merits.sum(0) - mine)
    return weights, without


def _stretched(fold: Fold) -> Fold:
    bend = bend_for(fold.others)
    return Fold(bent(fold.known, bend), bent(fold.others, bend), fold.rows)


def bend_for(likeness: NDArray[Any]) -> NDArray[np.float32]:
    return np.array([BELOW_KNEE, np.round(np.quantile(likeness, KNEE) * 64) / 64, ABOVE_KNEE], np.float32)


def merit(known: NDArray[Any], others: NDArray[Any], top_share: float) -> Floats:
    """For each line of scores, the sum over the cases of minus the log of the share of rows that outrank them."""
    pairs = zip(np.sort(others), known, strict=True)
    below = np.array([line.searchsorted(mine) + line.searchsorted(mine, "right") for line, mine in pairs]) / 2
    return np.asarray(-np.log(1 - below / others.shape[1] + top_share).sum(1))


def _expected(factors: Floats, logs: Floats) -> float:
    belief = np.exp(logs - logs.max())
    return float(belief @ factors / belief.sum())
