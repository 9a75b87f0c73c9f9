"""Parts that stand in for the paper's own in the one training loop."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from firtad.agent.sac import Agent, Lesson, Outlook

EXPLORATION = 0.2
"""The deviation of the noise on DDPG's action."""
SATURATION = 0.01
"""The cost of a large action before its squash. With no entropy term, the actor would stick at 1 and stop learning."""


class DeterministicPolicyGradient:
    """DDPG: a deterministic actor with added noise, one critic (the first of the pair), and no entropy term."""

    def act(self, agent: Agent, state: Tensor, generator: torch.Generator) -> Tensor:
        action = agent.mean(state).sigmoid()
        noise = torch.randn(action.shape, generator=generator, device=action.device)
        return (action + EXPLORATION * noise).clamp(0, 1)

    def target(
        self, slow: Outlook, policy: Outlook, reward: Tensor, discount: float, alpha: float, generator: torch.Generator
    ) -> Tensor:
        action = slow.agent.mean(slow.state).sigmoid()  # DDPG has a target actor, whatever the preset
        return reward + discount * slow.agent.critics.forward(slow.state, action)[:, :1]

    def loss(self, agent: Agent, lesson: Lesson) -> Tensor:
        return (agent.critics.forward(lesson.state, lesson.action)[:, :1] - lesson.target).square()

    def policy_loss(self, agent: Agent, lesson: Lesson, alpha: float, generator: torch.Generator) -> Tensor:
        mean = agent.mean(lesson.state)
        return SATURATION * mean.square() - agent.critics.forward(lesson.state, mean.sigmoid())[:, :1]


class Classification:
    """Cross-entropy on the same network and the same rows. It has no critic, and ignores every reward."""

    def act(self, agent: Agent, state: Tensor, generator: torch.Generator) -> Tensor:
        return agent.mean(state).sigmoid()

    def target(
        self, slow: Outlook, policy: Outlook, reward: Tensor, discount: float, alpha: float, generator: torch.Generator
    ) -> Tensor:
        return reward

    def loss(self, agent: Agent, lesson: Lesson) -> Tensor:
        logits = agent.mean(lesson.state)
        return binary_cross_entropy_with_logits(logits, lesson.known.expand_as(logits), reduction="none")

    def policy_loss(self, agent: Agent, lesson: Lesson, alpha: float, generator: torch.Generator) -> Tensor:
        return self.loss(agent, lesson)


def anomaly_biased(distances: Tensor, actions: Tensor) -> Tensor:
    """Eq. 1: the nearest state after calling a row an anomaly, and the farthest after calling it normal."""
    return torch.where(actions > 0.5, distances.argmin(1), distances.argmax(1))
