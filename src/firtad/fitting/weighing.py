"""How much each clue counts beside the agent and the forest, by how high held-out cases then rank."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firtad.features.links import Floats
from firtad.features.words import Words
from firtad.fitting.clues import Clues
from firtad.model.scorer import Scorer, beside_clues
from firtad.tables.schema import Schema

LINK, WORDS, WORDS_ALONE = 1.0, 0.9, 2.8
FACTORS = {0: 0.3, 0.25: 0.5, 0.5: 1, 1: 1, 2: 1, 4: 0.5}
"""By which results may move a usual weight, and the prior belief in each."""
EVIDENCE = 0.7
TOP_SHARE = 0.02
"""Rank within this top share of the rows matters little: hidden anomalies crowd it."""
KNEE = 0.995
"""The quantile of the unlabelled rows' likeness."""


class Advice(NamedTuple):
    compared: NDArray[np.bool_]  # the unlabelled rows that held-out cases are ranked among
    clues: Clues | None
    usual: Floats  # the weight of each, until results move it; 0 for one that is not to be seen


class Fold(NamedTuple):
    """The likeness, or the score, that some members give to the tested cases and to the unlabelled rows."""

    known: Tensor
    others: Tensor
    rows: Tensor  # which of the cases they did not train on


class Trial(NamedTuple):
    """The likeness, and then each clue, of a fold's cases and of the rows that they are ranked among."""

    known: Floats  # [1 + clues, cases]
    others: Floats  # [1 + clues, rows]


def usual_weight(schema: Schema, line: int) -> float:
    """In a table of nothing but text, the agent and the forest see only how many letters of each kind there are."""
    if not isinstance(schema.features[line], Words):
        return LINK
    return WORDS_ALONE if all(column.role == "text" for column in schema.inputs) else WORDS


def add_clues(scorer: Scorer, likeness: Tensor, folds: Mapping[int, Fold], advice: Advice) -> tuple[Tensor, list[Fold]]:
    """Sets the scorer's weights, and adds the clues to each likeness. A fold's weights come from the other folds."""
    assert advice.clues is not None
    (_, calibration, held_out, left_out), count = advice.clues, len(likeness)
    scorer.knee, trials = _knee(likeness), []
    folds = {at: _stretched(fold) for at, fold in folds.items()}
    for at, (known, others, rows) in folds.items():
        cases, crowd = (
            np.vstack([known.numpy(), left_out.known]),
            np.vstack([others.numpy(), left_out.others[at, :, :count]]),
        )
        trials.append(Trial(cases[:, rows.numpy()], crowd[:, advice.compared]))
    weights, without = clue_weights(trials, advice.usual)
    scorer.clue_weights = torch.from_numpy(weights).float()[:, None]

    def added(likeness: Tensor, weights: Floats, lines: Floats) -> Tensor:
        return likeness + torch.from_numpy(weights @ lines[:, : len(likeness)]).float()

    return added(beside_clues(likeness, scorer.knee), weights, calibration), [
        Fold(added(known, own, held_out.known), added(others, own, held_out.others[at]), rows)
        for (at, (known, others, rows)), own in zip(folds.items(), without, strict=True)
    ]


def clue_weights(trials: Sequence[Trial], usual: Floats) -> tuple[Floats, list[Floats]]:
    """By all the trials, and by all but each one. The clues are weighed one after another, from the last."""
    factors, prior = np.array([*FACTORS], float), np.log([*FACTORS.values()])
    weights, without = usual.copy(), [usual.copy() for _ in trials]
    for clue in np.flatnonzero(usual)[::-1]:
        tried = np.tile(weights, (len(factors), 1))
        tried[:, clue] = usual[clue] * factors
        merits = EVIDENCE * np.array([_merit(trial, tried) for trial in trials]).reshape(-1, len(factors))
        weights[clue] *= _expected(factors, prior + merits.sum(0))
        for own, merit in zip(without, merits, strict=True):
            own[clue] *= _expected(factors, prior + merits.sum(0) - merit)
    return weights, without


def _stretched(fold: Fold) -> Fold:
    knee = _knee(fold.others)
    return Fold(beside_clues(fold.known, knee), beside_clues(fold.others, knee), fold.rows)


def _knee(likeness: Tensor) -> Tensor:
    return (likeness.quantile(KNEE) * 64).round() / 64


def _merit(trial: Trial, tried: Floats) -> Floats:
    """For each line of weights, the sum over the cases of minus the log of the share of rows that outrank them."""
    known, others = (lines[0] + tried @ lines[1:] for lines in trial)
    pairs = zip(np.sort(others), known, strict=True)
    below = np.array([line.searchsorted(mine) + line.searchsorted(mine, "right") for line, mine in pairs]) / 2
    return np.asarray(-np.log(1 - below / others.shape[1] + TOP_SHARE).sum(1))


def _expected(factors: Floats, logs: Floats) -> float:
    belief = np.exp(logs - logs.max())
    return float(belief @ factors / belief.sum())
