"""The one scoring path: typed rows in, scores out. Training, the server, Spark and the ONNX export all run this."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from firtad.agent.gain import Folded
from firtad.agent.sac import Agent
from firtad.model.encoder import Encoded, Encoder
from firtad.model.forest import Forest
from firtad.model.tail import Tail

VOTE_FLOOR = 0.02
"""Added to the forest's vote before its log is taken."""
EXCESS_SLOPE = 2.5
"""A number 100 times beyond its range counts like a tail probability of 100 ** -2.5."""
FADE = 12.0
NOVELTY_IN_REFERRAL = 0.15
REFERRAL_RAMP = 0.1


class Scores(NamedTuple):
    score: Tensor  # about log10 of how rare the row's evidence is among unlabelled rows
    novelty: Tensor  # the same for its label-free evidence alone
    unusual: Tensor  # whether novelty is the larger part of the score


class Scorer(nn.Module):
    """The agent judges every row, and refers those that it suspects to the forest for a second opinion."""

    blend: Tensor  # the weights of the agent and the forest in `likeness`, and of the agent in `suspicion`
    referral: Tensor  # the suspicion above which the forest is asked
    novelty_weight: Tensor  # as a log

    def __init__(self, encoder: Encoder, agent: Agent | None, forest: Forest | None) -> None:
        super().__init__()
        self.encoder, self.agent, self.forest = encoder, agent, forest
        self.likeness_tail, self.novelty_tail = Tail(), Tail()
        self.register_buffer("blend", torch.zeros(3))
        self.register_buffer("referral", torch.tensor(0.0))
        self.register_buffer("novelty_weight", torch.tensor(0.0))
        self.requires_grad_(False)
        if agent is not None:
            for name, tensor in agent.gain.fold()._asdict().items():
                self.register_buffer(f"folded_{name}", tensor.contiguous())

    def forward(self, numbers: Tensor, codes: Tensor) -> Scores:
        """`numbers` (float32) and `codes` (int32) are those of Rows."""
        encoded = self.encoder.forward(numbers, codes)
        if self.agent is None:
            novelty = self.novelty(encoded) / math.log(10)
            return Scores(novelty, novelty, torch.ones_like(novelty, dtype=torch.bool))
        opinion = self.opinions(numbers, codes, encoded).mean(0)
        if self.forest is None:
            return self.join(opinion, encoded)
        heard = self.heard(opinion, encoded)
        if torch.compiler.is_exporting():  # a graph asks about every row, and gives the needless answers no weight
            vote = self.votes(numbers, codes).mean(0)
        else:
            vote, referred = torch.zeros_like(opinion), heard.nonzero()[:, 0]
            if len(referred):
                vote[referred] = self.votes(numbers.index_select(1, referred), codes.index_select(1, referred)).mean(0)
        return self.join(self.likeness(opinion, vote, heard), encoded)

    def opinions(self, numbers: Tensor, codes: Tensor, encoded: Encoded) -> Tensor:
        """[members, rows]: each actor's mean action, before the squash."""
        assert self.agent is not None
        folded = Folded(*(getattr(self, f"folded_{name}") for name in Folded._fields))
        return self.agent.mean(self.agent.gain.forward(self.encoder.for_agent(numbers, codes, encoded), folded))[:, 0]

    def votes(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """[trees, rows]. Encoded in double precision, so that no rounding, in any batch or runtime, turns a split."""
        assert self.forest is not None
        return self.forest.forward(self.encoder.for_forest(self.encoder.forward(numbers.double(), codes)))

    def suspicion(self, opinion: Tensor, encoded: Encoded) -> Tensor:
        return self.blend[2] * opinion + NOVELTY_IN_REFERRAL * encoded.novelty

    def heard(self, opinion: Tensor, encoded: Encoded) -> Tensor:
        """How much the forest counts, from 0 to 1. It fades in, so that the score has no step."""
        return ((self.suspicion(opinion, encoded) - self.referral) / REFERRAL_RAMP).clamp(0, 1)

    def likeness(self, opinion: Tensor, vote: Tensor, heard: Tensor) -> Tensor:
        """How like the known anomalies a row is."""
        return self.blend[0] * opinion + self.blend[1] * heard * evidence(vote)

    def novelty(self, encoded: Encoded) -> Tensor:
        return torch.maximum(self.novelty_tail.forward(encoded.novelty), _beyond(encoded))

    def join(self, likeness: Tensor, encoded: Encoded) -> Scores:
        """log(1 / p_likeness + w / p_novelty), except that a value far beyond its range needs no weight."""
        like, novelty = self.likeness_tail.forward(likeness), self.novelty(encoded)
        strange = novelty + self.novelty_weight
        if not self.encoder.shape.bins:
            strange = torch.maximum(strange, _beyond(encoded))
        score = torch.maximum(like, strange) + (1 + (-(like - strange).abs()).exp()).log()
        return Scores(score / math.log(10), novelty / math.log(10), strange > like)


def evidence(vote: Tensor) -> Tensor:
    return (1 + vote / VOTE_FLOOR).log()


def _beyond(encoded: Encoded) -> Tensor:
    """Rises with the excess, from far below every other term for a row within its range."""
    return EXCESS_SLOPE * encoded.excess - FADE * (1 - encoded.excess).clamp(0, 1)
