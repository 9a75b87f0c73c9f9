"""Put the opinions on one scale, using unlabelled rows that training did not see."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firtad.features.rows import Rows
from firtad.fitting.weighing import TOP_SHARE, Advice, Fold, add_clues
from firtad.model.committee import Committee
from firtad.model.fitted import as_tensors, in_chunks, p_values
from firtad.model.scorer import REFERRAL_RAMP, Scorer, evidence
from firtad.model.threads import plain_torch
from firtad.settings import Settings

SAMPLE = 4096
LABELS_TO_WEIGH = 50
TRUST = 2.0


class Opinions:
    """What each member of the committee, and the trees that share its known anomalies, make of some rows."""

    def __init__(self, scorer: Scorer, rows: Rows) -> None:
        self.scorer = scorer
        with plain_torch():
            self.encoded = scorer.encoder.forward(*as_tensors(rows))
        if scorer.committee is not None:
            self.screeners, ask = scorer.committee.shape.screeners, partial(self._ask, scorer.committee)
            self.agents, self.votes = in_chunks(ask, rows, torch.device("cpu"))  # each [members, rows]

    def _ask(self, committee: Committee, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        encoder = self.scorer.encoder
        inputs = encoder.for_agent(numbers, codes, encoder.forward(numbers, codes))
        agents = committee.forward(inputs, committee.shape.members)
        if self.scorer.forest is None:
            return agents, torch.zeros_like(agents)
        return agents, self.scorer.votes(numbers, codes).view(-1, *agents.shape).mean(0)

    def likeness(self, members: Tensor | slice = slice(None)) -> Tensor:
        agents, vote = self.agents[members], self.votes[members].mean(0)
        first, opinion = agents[: self.screeners].mean(0), agents.mean(0)
        return self.scorer.likeness(first, self.encoded, lambda at: (opinion[at], vote[at]))

    def scores(self, likeness: Tensor) -> Tensor:
        return self.scorer.join(likeness, self.encoded).score


def calibrate(
    scorer: Scorer, unlabelled: Opinions, known: Opinions, taught: NDArray[np.bool_], settings: Settings, advice: Advice
) -> NDArray[np.float64]:
    """Sets the scorer's scales, and returns each known anomaly's p-value by the members that did not train on it.

    `taught`, [members, known], says which members trained on which known anomalies.
    """
    scorer.novelty_tail.fit(unlabelled.encoded.novelty)
    if scorer.committee is None:
        return np.zeros(0)
    folds = [
        (torch.from_numpy(~pattern), torch.from_numpy((pattern == taught.T).all(1)))
        for pattern in np.unique(taught, axis=1).T
        if not pattern.all()
    ]
    opinion = unlabelled.agents.mean(0)
    spreads = torch.stack([opinion, evidence(unlabelled.votes.mean(0))]).std(1, correction=0).clamp(min=0.1)

    def weigh(share: float) -> None:
        scorer.blend = torch.tensor([1 - share, share, 1 / 3]) / spreads[[0, 1, 0]]

    def by_fold() -> list[Fold]:
        return [Fold(known.likeness(members), unlabelled.likeness(members), rows) for members, rows in folds]

    def merit(share: float) -> float:
        weigh(share)
        return -float(np.log(_held_out(by_fold()) + TOP_SHARE).mean())

    weigh(0.0)
    if settings.forest:
        scorer.referral = _referral(scorer, unlabelled, settings.forest.referred, settings.forest.missed)
        weigh(_best_share(merit, settings.forest.weight, taught.shape[1] if folds else 0))
    scorer.novelty_weight = torch.tensor(math.log(settings.novelty) if settings.novelty else -1e3)
    numbers = [int(members.int().argmax()) for members, _ in folds]
    likeness, opinions = unlabelled.likeness(), by_fold()
    if advice.clues is not None:
        likeness, opinions = add_clues(scorer, likeness, dict(zip(numbers, opinions, strict=True)), advice)
    scorer.likeness_tail.fit(likeness)
    scores = [Fold(known.scores(fold.known), unlabelled.scores(fold.others), fold.rows) for fold in opinions]
    return _held_out(scores, advice.compared)


def _referral(scorer: Scorer, unlabelled: Opinions, share: float, most_missed: float) -> Tensor:
    """The limit that refers `share` of the rows, or more if the forest suspects rows that the agent does not."""
    suspicion, order = scorer.suspicion(unlabelled.agents[: unlabelled.screeners].mean(0), unlabelled.encoded).sort()
    missed = unlabelled.votes.mean(0)[order].pow(3).cumsum(0)
    lowest = min(int((1 - share) * len(order)), int((missed < most_missed * missed[-1]).sum()))
    return suspicion[min(lowest, len(order) - 1)] - REFERRAL_RAMP * share  # so that rows tied at the limit pass


def _held_out(folds: Sequence[Fold], compared: NDArray[np.bool_] | slice = slice(None)) -> NDArray[np.float64]:
    """Each case's p-value among the `compared` unlabelled rows, by the members that went without it."""
    tails = np.zeros(len(folds[0].rows) if folds else 0)
    for known, others, rows in folds:
        tails[rows.numpy()] = p_values(known[rows].double().numpy(), np.sort(others.double().numpy()[compared]))
    return tails


def _best_share(merit: Callable[[float], float], usual: float, labels: int) -> float:
    """The forest's share. Held-out results move it from the usual one, the further the more labels vouch for them."""
    if labels < LABELS_TO_WEIGH:
        return usual
    shares = np.array([0.05, 0.25, 0.45, 0.65, 0.8, 0.95])
    results = np.array([merit(share) for share in shares.tolist()])
    belief = np.exp(TRUST * labels * (results - results.max()) - (shares - usual) ** 2 / 0.1)
    return float(belief @ shares / belief.sum())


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
