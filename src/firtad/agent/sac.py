"""Soft actor-critic (section 3.2.1) with a continuous action in [0, 1]."""

import math
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from firtad.agent.gain import Gain
from firtad.agent.layers import Linear
from firtad.model.committee import Committee, CommitteeShape
from firtad.model.inputs import InputShape
from firtad.settings import Network


class Critics(nn.Module):
    """Two Q-networks that are free in the action."""

    def __init__(self, shape: Network, generator: torch.Generator) -> None:
        super().__init__()
        self.first = Linear(shape.members, shape.state + 1, 2 * shape.critic_hidden, generator)
        self.second = Linear(2 * shape.members, shape.critic_hidden, 1, generator)

    def forward(self, state: Tensor, action: Tensor) -> Tensor:
        """[members, 2, rows]."""
        members, _, rows = state.shape
        hidden = self.first.forward(torch.cat([state, 2 * action - 1], 1)).relu()
        return self.second.forward(hidden.view(2 * members, -1, rows)).view(members, 2, rows)


class LinearCritics(nn.Module):
    """Two Q-networks of the form V(s) + slope(s) * (2a - 1), with the slope bounded as in Eq. 7.

    The form is exact: the reward is linear in the action, and the next state does not depend on it.
    """

    def __init__(self, shape: Network, penalty: float, generator: torch.Generator) -> None:
        super().__init__()
        self.penalty = penalty
        self.head = Linear(shape.members, shape.state, 4, generator)

    def forward(self, state: Tensor, action: Tensor) -> Tensor:
        value, belief = self.head.forward(state).chunk(2, 1)
        return torch.addcmul(value, (belief - 1).sigmoid() * (1 + self.penalty) - self.penalty, 2 * action - 1)


class Agent(nn.Module):
    """A committee of actors and twin critics, each member's three on one GAIN."""

    def __init__(self, reads: InputShape, shape: Network, penalty: float, generator: torch.Generator) -> None:
        super().__init__()
        self.reads, self.shape, self.penalty = reads, shape, penalty
        self.gain = Gain(reads, shape, generator)
        self.actor = Linear(shape.members, shape.state, 2, generator)  # mean and log std, before the squash
        self.critics = Critics(shape, generator) if shape.critic_hidden else LinearCritics(shape, penalty, generator)

    def mean(self, state: Tensor) -> Tensor:
        """[members, 1, rows]. This is the anomaly score: the squashed action would saturate and tie."""
        return self.actor.forward(state)[:, :1]

    def sample(self, state: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        mean, log_std = self.actor.forward(state).chunk(2, 1)
        noise = torch.randn(mean.shape, generator=generator, device=mean.device)
        return squash(mean, log_std.clamp(-5, 2), noise)

    def frozen(self) -> Committee:
        """What scoring needs of it: no critic, and of the actor only its mean."""
        gain, shape = self.gain, self.shape
        sizes = shape.members, shape.dimension, shape.hidden, shape.units, shape.state
        committee = Committee(self.reads, CommitteeShape(*sizes, math.ceil(shape.screening * shape.members)))
        arrays = gain.fold()._asdict() | {
            "low": gain.embedding.low,
            "high": gain.embedding.high,
            "state_weight": gain.output.weight,
            "state_bias": gain.output.bias,
            "action_weight": self.actor.weight[:, :1],
            "action_bias": self.actor.bias[:, :1],
            "open": gain.gates() > 0.5,
            "vectors": gain.embedding.vectors,
        }
        committee.load_state_dict(arrays)
        return committee


def squash(mean: Tensor, log_std: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """The action sigmoid(mean + std * noise), and its log density."""
    raw = torch.addcmul(mean, log_std.exp(), noise)
    log_slope = raw - 2 * softplus(raw)
    return raw.sigmoid(), -0.5 * (noise.square() + math.log(2 * math.pi)) - log_std - log_slope


def soft_target(reward: Tensor, next_values: Tensor, next_log_density: Tensor, discount: float, alpha: float) -> Tensor:
    """Eq. 5."""
    return reward + discount * (next_values.amin(1, keepdim=True) - alpha * next_log_density)


def critic_loss(values: Tensor, target: Tensor) -> Tensor:
    """Eq. 4, for each row."""
    return (values - target).square().sum(1, keepdim=True)


def actor_loss(values: Tensor, log_density: Tensor, alpha: float) -> Tensor:
    """Eq. 6, for each row."""
    return alpha * log_density - values.amin(1, keepdim=True)


class Lesson(NamedTuple):
    """One batch as a learner sees it. Beside the state, each field is [members or 1, 1, rows]."""

    state: Tensor
    action: Tensor
    target: Tensor
    known: Tensor


class Learner(Protocol):
    """How an agent acts and improves. An ablation passes another to the training loop."""

    def act(self, agent: Agent, state: Tensor, generator: torch.Generator) -> Tensor: ...

    def target(
        self, slow: Agent, reward: Tensor, following: Tensor, discount: float, alpha: float, generator: torch.Generator
    ) -> Tensor: ...

    def loss(self, agent: Agent, lesson: Lesson, alpha: float, generator: torch.Generator) -> Tensor:
        """[members, 1, rows]."""


class SoftActorCritic:
    def act(self, agent: Agent, state: Tensor, generator: torch.Generator) -> Tensor:
        return agent.sample(state, generator)[0]

    def target(
        self, slow: Agent, reward: Tensor, following: Tensor, discount: float, alpha: float, generator: torch.Generator
    ) -> Tensor:
        action, log_density = slow.sample(following, generator)
        return soft_target(reward, slow.critics.forward(following, action), log_density, discount, alpha)

    def loss(self, agent: Agent, lesson: Lesson, alpha: float, generator: torch.Generator) -> Tensor:
        """The critics train GAIN. The actor reads its state, and the critics' values, without moving either."""
        state = lesson.state.detach()
        action, log_density = agent.sample(state, generator)
        critics = critic_loss(agent.critics.forward(lesson.state, lesson.action), lesson.target)
        return critics + actor_loss(frozen_values(agent, state, action), log_density, alpha)


def frozen_values(agent: Agent, state: Tensor, action: Tensor) -> Tensor:
    """Q-values whose gradient reaches the action alone."""
    agent.critics.requires_grad_(False)
    values = agent.critics.forward(state, action)
    agent.critics.requires_grad_(True)
    return values
