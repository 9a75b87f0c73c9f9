"""Train the agents and grow the forest."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray

from firtad.agent.environment import Dataset
from firtad.agent.sac import Agent
from firtad.agent.training import OnRound, Parts, penalty_for, train
from firtad.features.rows import Rows
from firtad.fitting.forest import Grower
from firtad.fitting.selection import Selection
from firtad.model.committee import Committee
from firtad.model.encoder import Encoder
from firtad.model.fitted import as_tensors
from firtad.model.forest import Forest
from firtad.model.inputs import Inputs
from firtad.settings import Settings

TRUSTED = 0.25


class Teaching:
    """Scout trees mark the unlabelled rows that look like hidden anomalies. Then the agent and the forest learn."""

    def __init__(
        self, encoder: Encoder, rows: Rows, chosen: Selection, taught: NDArray[np.bool_], settings: Settings, seed: int
    ) -> None:
        self.encoder, self.taught, self.settings, self.seed = encoder, taught, settings, seed
        self.known, self.cleared = len(chosen.known), len(chosen.cleared)
        cells = as_tensors(rows[np.concatenate([chosen.known, chosen.cleared, chosen.unlabelled])])
        self.encoded = encoder.forward(*cells)
        self.inputs = encoder.for_agent(*cells, self.encoded)
        self.trust = np.ones(len(chosen.unlabelled))  # that an unlabelled row is normal

    def run(
        self, device: torch.device, parts: Parts, progress: OnRound | None, workers: int
    ) -> tuple[Committee, Forest | None]:
        if self.settings.forest is None:
            return self._agent(device, parts, progress), None
        grower = Grower(
            self.encoder.for_forest(self.encoded), self.known, self.cleared, self.settings.forest, self.seed
        )
        suspicion = grower.suspicion(workers)
        self.trust = (1 - suspicion / max(self.settings.forest.doubt, 2 * np.median(suspicion))).clip(0)
        with ThreadPoolExecutor(1) as pool:
            forest = pool.submit(grower.forest, self.trust > TRUSTED, self.taught)
            if workers == 1:
                forest.result()
            return self._agent(device, parts, progress), forest.result()

    def _agent(self, device: torch.device, parts: Parts, progress: OnRound | None) -> Committee:
        settings, first = self.settings, self.known + self.cleared
        penalty = penalty_for(settings.training, self.known, len(self.trust))
        agent = Agent(
            self.encoder.shape.agent_reads, settings.network, penalty, torch.Generator().manual_seed(self.seed)
        )
        agent.gain.embedding.place_knots(self.inputs.numbers[:, first : first + 1024], settings.knots)
        weight = torch.ones(len(self.taught), first + len(self.trust))
        weight[:, : self.known] = torch.from_numpy(self.taught / self.taught.mean(1, keepdims=True))
        weight[:, first:] = torch.from_numpy(self.trust)
        data = Dataset(Inputs(*(part.to(device) for part in self.inputs)), self.known, self.cleared, weight.to(device))
        return train(agent.to(device), data, settings.training, self.seed, parts, progress).cpu().frozen()
