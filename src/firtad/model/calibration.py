"""Put the opinions on one scale, using unlabelled rows that training did not see."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firtad.model.fitted import as_tensors, in_chunks, p_values
from firtad.model.scorer import REFERRAL_RAMP, Scorer, evidence
from firtad.settings import Settings
from firtad.tables.rows import Rows

SAMPLE = 4096


class Opinions:
    """What each member of the committee, and the trees that share its known anomalies, make of some rows."""

    def __init__(self, scorer: Scorer, rows: Rows) -> None:
        self.scorer = scorer
        self.encoded = scorer.encoder.forward(*as_tensors(rows))
        if scorer.agent is not None:
            self.agents, self.votes = in_chunks(self._ask, rows, torch.device("cpu"))  # each [members, rows]

    def _ask(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        agents = self.scorer.opinions(numbers, codes, self.scorer.encoder.forward(numbers, codes))
        if self.scorer.forest is None:
            return agents, torch.zeros_like(agents)
        return agents, self.scorer.votes(numbers, codes).view(-1, *agents.shape).mean(0)

    def likeness(self, members: Tensor | slice = slice(None)) -> Tensor:
        opinion, vote = self.agents[members].mean(0), self.votes[members].mean(0)
        return self.scorer.likeness(opinion, vote, self.scorer.heard(opinion, self.encoded))

    def scores(self, members: Tensor) -> NDArray[np.float64]:
        return self.scorer.join(self.likeness(members), self.encoded).score.double().numpy()


def calibrate(scorer: Scorer, opinions: Opinions, settings: Settings) -> None:
    scorer.novelty_tail.fit(opinions.encoded.numbers[-1])
    if scorer.agent is None:
        return
    opinion, weight = opinions.agents.mean(0), settings.forest.weight if settings.forest else 0.0
    spreads = torch.stack([opinion, evidence(opinions.votes.mean(0))]).std(1, correction=0)
    scorer.blend = torch.tensor([1, weight]) / (1 + weight) / spreads.clamp(min=0.1)
    if settings.forest:
        lowest = scorer.suspicion(opinion, opinions.encoded).quantile(1 - settings.forest.referred)
        scorer.referral = lowest - REFERRAL_RAMP / 100  # rows tied at the limit are referred
    scorer.novelty_weight = torch.tensor(math.log(settings.novelty) if settings.novelty else -1e3)
    scorer.likeness_tail.fit(opinions.likeness())


def held_out(known: Opinions, unlabelled: Opinions, taught: NDArray[np.bool_]) -> NDArray[np.float64]:
    """`taught`, [members, known], says which members trained on which known anomalies."""
    shares = []
    for pattern in np.unique(taught, axis=1).T:
        if not pattern.all():
            members, mine = torch.from_numpy(~pattern), (taught.T == pattern).all(1)
            shares.append(p_values(known.scores(members)[mine], np.sort(unlabelled.scores(members))))
    return np.concatenate([np.zeros(0), *shares])


def attainable_rate(calibration: NDArray[np.float64], asked: float) -> tuple[float, list[str]]:
    """The alert rate, raised if no row like the calibration rows could ever reach it."""
    best, count = float(p_values(calibration[-1:], calibration)[0]), len(calibration)
    if best <= asked:
        return asked, []
    if best > 0.5 and count > 3:
        return max(asked, 1 / (count + 1)), ["Most rows tie for the top score, so only a row above them is flagged."]
    cause = "the table is too small" if 2 / (count + 1) > asked else "too many rows tie for the top score"
    rate = min(best, 0.5)
    return rate, [f"Rows are flagged at p <= {rate:.2g}, because {cause} for an alert rate of {asked:g}."]
