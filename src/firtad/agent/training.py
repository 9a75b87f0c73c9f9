"""The one training loop. Presets differ in their settings, and ablations in their parts."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor

from firtad.agent.embedding import Cells
from firtad.agent.environment import Dataset, Environment
from firtad.agent.inputs import Inputs
from firtad.agent.optimiser import AdamW
from firtad.agent.replay import Replay, Transitions
from firtad.agent.sac import Agent, Learner, Lesson, Outlook, SoftActorCritic
from firtad.agent.sampling import Sampler, knight
from firtad.settings import Training

ROUND = 20
"""Updates between two visits to the environment."""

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
        rate = self.settings.learning_rate
        self.critics = AdamW([*agent.gain.parameters(), *agent.critics.parameters()], rate)
        self.actor = AdamW([*agent.actor.parameters()], rate * self.settings.actor_every)

    def run(self, progress: OnRound | None = None) -> Agent:
        """Returns the target networks: as a running average of the agent, they score more steadily than it does."""
        settings = self.settings
        replay, size = Replay(settings.replay_rounds), settings.batch * ROUND
        rounds = math.ceil(settings.updates / ROUND)
        for done, alpha in enumerate(torch.linspace(*settings.alpha, rounds).tolist(), 1):
            replay.add(self.environment.play(self._policy, size))
            drawn = replay.sample(size, self.generator)
            for step, batch in enumerate(self._batches(drawn, self._targets(drawn, alpha)), 1):
                self._update(*batch, alpha=None if step % settings.actor_every else alpha)
            if progress:
                progress(done, rounds)
        return self.slow

    @torch.no_grad()
    def _policy(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        state = self.agent.state(inputs)
        return state, self.learner.act(self.agent, state, self.generator)

    @torch.no_grad()
    def _targets(self, drawn: Transitions, alpha: float) -> Tensor:
        following = self.data.inputs.take(drawn.next_row)
        slow = Outlook(self.slow, self.slow.state(following))
        policy = slow if self.settings.target_actor else Outlook(self.agent, self.agent.state(following))
        return self.learner.target(slow, policy, drawn.reward, self.settings.discount, alpha, self.generator)

    def _batches(self, drawn: Transitions, targets: Tensor) -> Iterator[tuple[Tensor, ...]]:
        shape, dropout = (self.agent.gain.columns, len(drawn.row)), self.settings.dropout
        keep = torch.rand(shape, generator=self.generator, device=targets.device).ge_(dropout).div_(1 - dropout)
        weight = self.data.weight[:, None, drawn.row] * drawn.weight / self.settings.batch
        known = (drawn.row < self.data.known).float()[None, None]
        fields = (
            *self.agent.gain.embedding.cells(self.data.inputs.take(drawn.row), keep),
            weight,
            drawn.action,
            targets,
            known,
        )
        return zip(*(torch.split(values, self.settings.batch, -1) for values in fields), strict=True)

    def _update(
        self, terms: Tensor, codes: Tensor, shares: Tensor, weight: Tensor, *rest: Tensor, alpha: float | None
    ) -> None:
        """Without `alpha`, the actor sits this one out."""
        agent, gain, parameters = self.agent, self.agent.gain, self.critics.parameters
        state = gain.forward(Cells(terms, codes, shares), gates := gain.gates(self.generator))
        loss = self.learner.loss(agent, Lesson(state, *rest))
        gradients = torch.autograd.grad((loss * weight).sum(), parameters, materialize_grads=True)
        if alpha is not None:
            loss = self.learner.policy_loss(agent, Lesson(state.detach(), *rest), alpha, self.generator)
            own = torch.autograd.grad((loss * weight).sum(), self.actor.parameters)
        with torch.no_grad():
            if alpha is not None:
                self.actor.step(own)
            # A norm spans the members, so it grows with the root of their number while the loss grows with all.
            strength = self.settings.sparsity / 2 * math.sqrt(gain.shape.members / self.data.known)
            pulls = gain.pull(gates, strength) if strength else {}
            pairs = zip(parameters, gradients, strict=True)
            self.critics.step([gradient + pulls[one] if one in pulls else gradient for one, gradient in pairs])
            torch._foreach_lerp_(self.targets, self.parameters, self.settings.target_rate)  # the soft update


def train(agent: Agent, data: Dataset, settings: Training, seed: int, parts: Parts, progress: OnRound | None) -> Agent:
    generator = torch.Generator(data.weight.device).manual_seed(seed)
    environment = Environment(data, settings, agent.penalty, generator, parts.sampler)
    with torch.enable_grad():
        return Trainer(agent, environment, parts.learner).run(progress)
