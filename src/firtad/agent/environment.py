"""The simulated environment (sections 3.1, 3.3 and 3.4), with many episodes walked side by side."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from firtad.agent.inputs import Inputs
from firtad.agent.replay import Transitions
from firtad.agent.rewards import extrinsic, intrinsic
from firtad.agent.sampling import Sampler, knight
from firtad.settings import Training

Policy = Callable[[Inputs], tuple[Tensor, Tensor]]
"""From rows to their abstract states, [members, state, rows], and the actions taken, [members, 1, rows]."""

CLEARED_ROW_SHARE, CLEARED_SHARE = 0.005, 0.15
"""Of the moves: for each cleared row, and the most for all of them."""
FAR_WEIGHT = 0.3
"""Of an unlabelled row that a knight finds, where other moves bring ordinary ones. Far rows are often anomalies."""
MEMORY = 32
"""Visits that the episodic memory keeps for each round of the replay buffer, up to four."""


@dataclass(frozen=True)
class Dataset:
    """Known anomalies come first, then cleared rows, then unlabelled ones."""

    inputs: Inputs
    known: int
    cleared: int
    weight: Tensor  # [members, rows]: how much each member learns from each row

    def __len__(self) -> int:
        return self.weight.shape[1]


@dataclass(frozen=True)
class Environment:
    data: Dataset
    settings: Training
    penalty: float
    generator: torch.Generator
    sampler: Sampler = knight

    def play(self, policy: Policy, count: int) -> Transitions:
        """At least `count` transitions. Each episode starts at a known anomaly and moves within one random pool."""
        settings, data = self.settings, self.data
        walkers = math.ceil(count / settings.episode)
        rows = torch.cat([self._draw(data.known, walkers), self._pool(walkers * (settings.episode - 1))])
        states, actions = policy(data.inputs.take(rows))
        path, leapt = self._walk(states, actions, walkers)  # [episode + 1, walkers], as positions in `rows`
        visits = path[:-1].flatten()
        row, action = rows[visits], actions.index_select(-1, visits)
        reward = extrinsic(action, row < data.known, self.penalty)
        if settings.curiosity:
            reward += settings.curiosity * self._curiosity(states, path[:-1])
        doubtful = leapt[:-1].flatten() & (row >= data.known + data.cleared)
        weight = torch.where(doubtful, FAR_WEIGHT if settings.knight_share < 1 else 1.0, 1.0)
        return Transitions(row, action, reward, rows[path[1:].flatten()], weight)

    def _draw(self, bound: int, *shape: int) -> Tensor:
        return torch.randint(bound, shape, generator=self.generator, device=self.generator.device)

    def _pool(self, size: int) -> Tensor:
        """Uniform over all of D, but for a share that goes to cleared rows."""
        data = self.data
        cleared = int(size * min(CLEARED_SHARE, CLEARED_ROW_SHARE * data.cleared))
        return torch.cat([self._draw(len(data), size - cleared), data.known + self._draw(data.cleared or 1, cleared)])

    def _walk(self, states: Tensor, actions: Tensor, walkers: int) -> tuple[Tensor, Tensor]:
        points = states.flatten(0, 1).T.contiguous()  # the members' states side by side: [rows, members * state]
        agreed, pool = actions.mean(0)[0], len(points) - walkers
        knights = round(self.settings.knight_share * walkers)
        path = [torch.arange(walkers, device=states.device)]
        for _ in range(self.settings.episode):
            here, subsets = path[-1][:knights], walkers + self._draw(pool, knights, self.settings.knight_subset)
            distances = torch.linalg.vector_norm(points[subsets] - points[here, None], dim=2)
            leaps = subsets.gather(1, self.sampler(distances, agreed[here])[:, None])[:, 0]
            path.append(torch.cat([leaps, walkers + self._draw(pool, walkers - knights)]))
        return torch.stack(path), (path[0] < knights).expand(len(path), -1)

    def _curiosity(self, states: Tensor, path: Tensor) -> Tensor:
        """The episodic memory is shared by the walkers. It starts empty and gains some of their states at each step."""
        kept = path[:, -max(1, MEMORY * min(4, self.settings.replay_rounds) // len(path)) :]
        rewards = [
            intrinsic(states[..., visits], states[..., kept[:step].flatten()], self.settings.radius)
            for step, visits in enumerate(path)
        ]
        return torch.cat(rewards, -1)
