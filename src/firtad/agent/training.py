"""The one training loop. Presets differ in their settings, and ablations in their parts."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor

from firtad.agent.environment import Dataset, Environment
from firtad.agent.optimiser import AdamW
from firtad.agent.replay import Replay, Transitions
from firtad.agent.sac import Agent, Learner, Lesson, SoftActorCritic
from firtad.agent.sampling import Sampler, knight
from firtad.model.inputs import Inputs
from firtad.settings import Training

OnRound = Callable[[int, int], None]
"""Called with the work done and the work in all."""


@dataclass(frozen=True)
class Parts:
    sampler: Sampler = knight
    learner: Learner = field(default_factory=SoftActorCritic)


def penalty_for(settings: Training, known: int, unlabelled: int) -> float:
    """The paper's tau."""
    return known / unlabelled if settings.penalty is None else settings.penalty


class Trainer:
    """Each round plays a batch of episodes, then updates the agent on transitions drawn from the replay buffer."""

    def __init__(self, agent: Agent, environment: Environment, learner: Learner) -> None:
        self.agent, self.environment, self.learner = agent, environment, learner
        self.data, self.settings, self.generator = environment.data, environment.settings, environment.generator
        self.slow = copy.deepcopy(agent).requires_grad_(False)  # the target networks
        self.targets, self.parameters = list[Tensor](self.slow.parameters()), list[Tensor](agent.parameters())
        self.optimiser = AdamW(self.parameters, self.settings.learning_rate, self.settings.weight_decay)

    def run(self, progress: OnRound | None = None) -> Agent:
        """Returns the target networks: as a running average of the agent, they score more steadily than it does."""
        settings = self.settings
        replay, size = Replay(settings.replay_rounds), settings.batch * settings.updates_per_round
        rounds = math.ceil(settings.updates / settings.updates_per_round)
        for done, alpha in enumerate(torch.linspace(*settings.alpha, rounds).tolist(), 1):
            replay.add(self.environment.play(self._policy, size))
            drawn = replay.sample(size, self.generator)
            for batch in self._batches(drawn, self._targets(drawn, alpha)):
                self._update(*batch, alpha=alpha)
            if progress:
                progress(done, rounds)
        return self.slow

    @torch.no_grad()
    def _policy(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        state = self.agent.gain.forward(inputs, self.agent.gain.fold())
        return state, self.learner.act(self.agent, state, self.generator)

    @torch.no_grad()
    def _targets(self, drawn: Transitions, alpha: float) -> Tensor:
        following = self.slow.gain.forward(self.data.inputs.take(drawn.next_row), self.slow.gain.fold())
        return self.learner.target(self.slow, drawn.reward, following, self.settings.discount, alpha, self.generator)

    def _batches(self, drawn: Transitions, targets: Tensor) -> Iterator[tuple[Tensor, ...]]:
        shape, dropout = (self.agent.gain.embedding.columns, len(drawn.row)), self.settings.dropout
        keep = (torch.rand(shape, generator=self.generator, device=targets.device) >= dropout) / (1 - dropout)
        weight = self.data.weight[:, None, drawn.row] * drawn.weight / self.settings.batch
        known = (drawn.row < self.data.known).float()[None, None]
        fields = (*self.data.inputs.take(drawn.row), keep, weight, drawn.action, targets, known)
        return zip(*(torch.split(values, self.settings.batch, -1) for values in fields), strict=True)

    def _update(
        self, numbers: Tensor, codes: Tensor, keep: Tensor, weight: Tensor, *rest: Tensor, alpha: float
    ) -> None:
        gain = self.agent.gain
        weights = gain.weights(self.generator)
        state = gain.forward(Inputs(numbers, codes), gain.fold(weights), keep)
        loss = (self.learner.loss(self.agent, Lesson(state, *rest), alpha, self.generator) * weight).sum()
        if self.settings.sparsity:
            # The norm spans the members, so it grows with the root of their number while the loss grows with all.
            strength = self.settings.sparsity / 2 * math.sqrt(gain.members / self.data.known)
            loss = loss + strength * (weights.square().sum(0) + 1e-12).sqrt().sum()
        self.optimiser.descend(loss)
        with torch.no_grad():
            torch._foreach_lerp_(self.targets, self.parameters, self.settings.target_rate)  # the soft update


def train(agent: Agent, data: Dataset, settings: Training, seed: int, parts: Parts, progress: OnRound | None) -> Agent:
    generator = torch.Generator(data.weight.device).manual_seed(seed)
    environment = Environment(data, settings, agent.penalty, generator, parts.sampler)
    with torch.enable_grad():
        return Trainer(agent, environment, parts.learner).run(progress)
