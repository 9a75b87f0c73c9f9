"""Train the agents and grow the forest."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from firtad.agent.embedding import KNOTS
from firtad.agent.environment import Dataset
from firtad.agent.inputs import Inputs, InputShape
from firtad.agent.sac import Agent
from firtad.agent.training import OnRound, Parts, penalty_for, train
from firtad.features.rows import Rows
from firtad.fitting.groves import Groves
from firtad.fitting.selection import Selection
from firtad.kernels.threads import beside
from firtad.model.committee import Committee
from firtad.model.encoder import Encoded, Encoder
from firtad.model.scorer import Judges
from firtad.settings import Settings


class Teaching:
    """Scout trees mark the unlabelled rows that look like hidden anomalies. Then the agent and the forest learn.

    `met`, [members, rows], says who learns from which of the known, the cleared and the unlabelled rows.
    """

    def __init__(
        self, encoder: Encoder, rows: Rows, chosen: Selection, met: NDArray[np.bool_], settings: Settings, seed: int
    ) -> None:
        self.encoder, self.met, self.settings, self.seed = encoder, met, settings, seed
        self.known, self.cleared = len(chosen.known), len(chosen.cleared)
        self.encoded = encoder.encode(rows[np.concatenate([chosen.known, chosen.cleared, chosen.unlabelled])])

    def run(self, device: torch.device, parts: Parts, progress: OnRound | None) -> Judges:
        if not self.settings.forest:
            return Judges(self.encoder, self._committee(np.ones(self.encoded.rows), device, parts, progress))
        groves = Groves(self.encoder, self.encoded, self.known, self.cleared, self.met, self.seed)
        committee, grown = beside(partial(self._committee, groves.trust, device, parts, progress), groves.jobs())
        return Judges(self.encoder, committee, groves.deal.forest(grown))

    def _committee(
        self, trust: NDArray[np.float64], device: torch.device, parts: Parts, progress: OnRound | None
    ) -> Committee:
        encoder, settings, first = self.encoder, self.settings, self.known + self.cleared
        inputs, ramps = agent_inputs(encoder, self.encoded), len(KNOTS) - 1 if encoder.residuals else 0
        reads = InputShape(len(encoder.agent_lines), ramps, encoder.agent_levels)
        penalty = penalty_for(settings.training, self.known, len(trust) - first)
        agent = Agent(reads, settings.network, penalty, torch.Generator().manual_seed(self.seed))
        agent.gain.embedding.place_knots(Inputs(*(part[first : first + 1024] for part in inputs)))
        weight = self.met * trust
        for kind in (slice(self.known), slice(first, None)):
            weight[:, kind] /= self.met[:, kind].mean(1, keepdims=True).clip(1e-6)
        there = Inputs(*(part.to(device) for part in inputs))
        data = Dataset(there, self.known, self.cleared, torch.from_numpy(weight).to(device, torch.float32))
        return train(agent.to(device), data, settings.training, self.seed, parts, progress).frozen(encoder.agent_lines)


def agent_inputs(encoder: Encoder, encoded: Encoded) -> Inputs:
    tiles, codes = encoded.numbers.take(np.array(encoder.agent_lines, int), 1), encoded.agent_codes[:, : encoded.rows]
    numbers = tiles.mT.reshape(encoded.codes.shape[1], tiles.shape[1])[: encoded.rows]
    return Inputs(torch.from_numpy(numbers), torch.from_numpy(codes.T.astype(np.int64, order="C")))
