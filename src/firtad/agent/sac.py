"""Soft actor-critic (section 3.2.1) with a continuous action in [0, 1]."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh, mse_loss, softplus

from firtad.agent.gain import Gain
from firtad.agent.inputs import Inputs, InputShape
from firtad.agent.layers import Linear
from firtad.model.committee import Committee
from firtad.settings import Network

_CACHED = 2**19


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
        self.head.bias.data[:, 2:] = -1  # most rows are not known anomalies

    def forward(self, state: Tensor, action: Tensor) -> Tensor:
        (value, belief), side = self.head.forward(state).chunk(2, 1), action - 0.5
        return torch.addcmul(
            value.sub(side, alpha=2 * self.penalty), belief.sigmoid(), side, value=2 + 2 * self.penalty
        )


class Agent(nn.Module):
    """A committee of actors and twin critics, each member's three on one GAIN."""

    def __init__(self, reads: InputShape, shape: Network, penalty: float, generator: torch.Generator) -> None:
        super().__init__()
        self.reads, self.shape, self.penalty = reads, shape, penalty
        self.gain = Gain(reads, shape, generator)
        self.actor = Linear(shape.members, shape.state, 2, generator)  # mean and log std, before the squash
        self.critics = Critics(shape, generator) if shape.critic_hidden else LinearCritics(shape, penalty, generator)

    def state(self, inputs: Inputs) -> Tensor:
        """In chunks of rows whose embeddings stay in cache."""
        gain, gates = self.gain, self.gain.gates()
        size = max(128, _CACHED // (gain.columns * self.shape.members * self.shape.dimension))
        chunks = zip(*(torch.split(part, size) for part in inputs), strict=True)
        return torch.cat([gain.forward(gain.embedding.cells(Inputs(*chunk)), gates) for chunk in chunks], 2)

    def mean(self, state: Tensor) -> Tensor:
        """[members, 1, rows]. This is the anomaly score: the squashed action would saturate and tie."""
        return self.actor.forward(state)[:, :1]

    def sample(self, state: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        mean, log_std = self.actor.forward(state).chunk(2, 1)
        noise = torch.randn(mean.shape, generator=generator, device=mean.device)
        return squash(mean, hardtanh(log_std, -5, 2), noise)

    @torch.no_grad()
    def frozen(self, reads: Sequence[int]) -> Committee:
        """What scoring needs of it: no critic, and of the actor only its mean."""
        gain, embedding, shape = self.gain, self.gain.embedding, self.shape
        slopes, columns = embedding.slopes * embedding.gain.mT, self.reads.columns
        squares = torch.cat(
            [embedding.slopes.square().sum(2), slopes.new_zeros(len(self.reads.levels), slopes.shape[1])]
        )
        squares = squares.index_add(0, embedding.owners, embedding.levels.T.square())
        arrays = {
            "reads": torch.tensor(reads, dtype=torch.int32),
            "low": embedding.low[..., 0],
            "high": embedding.high[..., 0],
            "slopes": slopes,
            "origins": -torch.bmm(slopes, embedding.centre)[..., 0],
            "levels": embedding.levels.T,
            "owners": embedding.owners.int(),
            "deep": gain.deep.permute(0, 2, 3, 1),
            "open": gain.gates() > 0.25,
            "bias": torch.cat([gain.deep_bias[..., 0], gain.unit_bias.flatten(1)], 1),
            "state_weight": gain.output.weight,
            "state_bias": gain.output.bias[..., 0],
            "action_weight": self.actor.weight[:, 0],
            "action_bias": self.actor.bias[:, 0, 0],
            "sizes": squares.view(columns, shape.members, shape.dimension).sum(2).sqrt().T,
        }
        return Committee(**{name: array.detach().cpu().numpy().copy() for name, array in arrays.items()})


def squash(mean: Tensor, log_std: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """The action sigmoid(mean + std * noise), and its log density."""
    raw = torch.addcmul(mean, log_std.exp(), noise)
    log_slope = raw.sub(softplus(raw), alpha=2)
    return raw.sigmoid(), (noise * noise).add_(math.log(2 * math.pi)).mul_(-0.5) - log_std - log_slope


def soft_target(reward: Tensor, next_values: Tensor, next_log_density: Tensor, discount: float, alpha: float) -> Tensor:
    """Eq. 5."""
    return reward + discount * (next_values.amin(1, keepdim=True) - alpha * next_log_density)


def critic_loss(values: Tensor, target: Tensor) -> Tensor:
    """Eq. 4, for each row."""
    return mse_loss(values, target.expand_as(values), reduction="none").sum(1, keepdim=True)


def actor_loss(values: Tensor, log_density: Tensor, alpha: float) -> Tensor:
    """Eq. 6, for each row."""
    return alpha * log_density - values.min(1, keepdim=True).values


class Lesson(NamedTuple):
    """One batch as a learner sees it. Beside the state, each field is [members or 1, 1, rows]."""

    state: Tensor
    action: Tensor
    target: Tensor
    known: Tensor


class Outlook(NamedTuple):
    """The next states, as one agent's GAIN sees them."""

    agent: Agent
    state: Tensor


class Learner(Protocol):
    """How an agent acts and improves. An ablation passes another to the training loop."""

    def act(self, agent: Agent, state: Tensor, generator: torch.Generator) -> Tensor: ...

    def target(
        self, slow: Outlook, policy: Outlook, reward: Tensor, discount: float, alpha: float, generator: torch.Generator
    ) -> Tensor:
        """`slow` is of the target networks, and `policy` of the agent that picks the next action."""

    def loss(self, agent: Agent, lesson: Lesson) -> Tensor:
        """[members, 1, rows]: what trains GAIN and the critics."""

    def policy_loss(self, agent: Agent, lesson: Lesson, alpha: float, generator: torch.Generator) -> Tensor:
        """The same for the actor, which alone is moved by it."""


class SoftActorCritic:
    def act(self, agent: Agent, state: Tensor, generator: torch.Generator) -> Tensor:
        return agent.sample(state, generator)[0]

    def target(
        self, slow: Outlook, policy: Outlook, reward: Tensor, discount: float, alpha: float, generator: torch.Generator
    ) -> Tensor:
        action, log_density = policy.agent.sample(policy.state, generator)
        return soft_target(reward, slow.agent.critics.forward(slow.state, action), log_density, discount, alpha)

    def loss(self, agent: Agent, lesson: Lesson) -> Tensor:
        return critic_loss(agent.critics.forward(lesson.state, lesson.action), lesson.target)

    def policy_loss(self, agent: Agent, lesson: Lesson, alpha: float, generator: torch.Generator) -> Tensor:
        action, log_density = agent.sample(lesson.state, generator)
        return actor_loss(agent.critics.forward(lesson.state, action), log_density, alpha)
