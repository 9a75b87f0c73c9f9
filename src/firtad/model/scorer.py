"""The one scoring path: typed rows in, scores out. Training, the server, Spark and the ONNX export all run this."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from firtad.agent.embedding import Inputs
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
"""Holds the excess down until a number is e times beyond its range, which ordinary new rows can be."""
NOVELTY_IN_REFERRAL = 0.15
REFERRAL_RAMP = 0.1


class Scores(NamedTuple):
    score: Tensor  # about log10 of how rare the row's evidence is among unlabelled rows
    novelty: Tensor  # the same for its label-free evidence alone
    unusual: Tensor  # whether novelty is the larger part of the score


class _Held(nn.Module):
    """Folded weights as buffers, so that they move and are saved with the scorer."""

    dense: Tensor
    levels: Tensor
    bias: Tensor

    def __init__(self, folded: Folded) -> None:
        super().__init__()
        for name, tensor in folded._asdict().items():
            self.register_buffer(name, tensor.clone())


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
            self.screeners = math.ceil(agent.shape.screening * agent.shape.members)
            folded = agent.gain.fold()
            self.committee, self.screen = _Held(folded), _Held(folded.first(self.screeners * agent.gain.width))

    def forward(self, numbers: Tensor, codes: Tensor) -> Scores:
        """`numbers` (float32) and `codes` (int32) are those of Rows."""
        encoded = self.encoder.forward(numbers, codes)
        if self.agent is None:
            novelty = self.novelty(encoded, _beyond(encoded)) / math.log(10)
            return Scores(novelty, novelty, torch.ones_like(novelty, dtype=torch.bool))
        inputs = self.encoder.for_agent(numbers, codes, encoded)
        first = self.opinions(inputs, self.screen).mean(0)
        if self.forest is None:
            return self.join(self.blend[0] * first, encoded)
        heard = self.heard(first, encoded)
        if torch.compiler.is_exporting():  # a graph refers every row, and gives the needless answers no weight
            second = self._second(numbers, codes, inputs, first)
        else:
            second, at = torch.zeros_like(first), heard.nonzero()[:, 0]
            if len(at):
                second[at] = self._second(numbers[:, at], codes[:, at], inputs.take(at), first[at])
        return self.join(self.likeness(first, second, heard), encoded)

    def _second(self, numbers: Tensor, codes: Tensor, inputs: Inputs, first: Tensor) -> Tensor:
        assert self.agent is not None
        opinion = first if self.screeners == self.agent.shape.members else self.opinions(inputs, self.committee).mean(0)
        return self.advised(opinion, self.votes(numbers, codes).double().mean(0).float())

    def opinions(self, inputs: Inputs, members: _Held) -> Tensor:
        """[members, rows]: each actor's mean action, before the squash."""
        assert self.agent is not None
        folded = Folded(members.dense, members.levels, members.bias)
        return self.agent.mean(self.agent.gain.forward(inputs, folded))[:, 0]

    def votes(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """[trees, rows]. Encoded in double precision, so that no rounding, in any batch or runtime, turns a split."""
        assert self.forest is not None
        return self.forest.forward(self.encoder.for_forest(self.encoder.forward(numbers.double(), codes)))

    def advised(self, opinion: Tensor, vote: Tensor) -> Tensor:
        return self.blend[0] * opinion + self.blend[1] * evidence(vote)

    def suspicion(self, opinion: Tensor, encoded: Encoded) -> Tensor:
        return self.blend[2] * opinion + NOVELTY_IN_REFERRAL * encoded.novelty

    def heard(self, opinion: Tensor, encoded: Encoded) -> Tensor:
        """How much the second opinion counts, from 0 to 1. It fades in, so that the score has no step."""
        return ((self.suspicion(opinion, encoded) - self.referral) / REFERRAL_RAMP).clamp(0, 1)

    def likeness(self, first: Tensor, second: Tensor, heard: Tensor) -> Tensor:
        """How like the known anomalies a row is, from the screening members' opinion and the advised one."""
        return self.blend[0] * first * (1 - heard) + second * heard

    def novelty(self, encoded: Encoded, beyond: Tensor) -> Tensor:
        return torch.maximum(self.novelty_tail.forward(encoded.novelty), beyond)

    def join(self, likeness: Tensor, encoded: Encoded) -> Scores:
        """log(1 / p_likeness + w / p_novelty), except that a value far beyond its range needs no weight."""
        like, beyond = self.likeness_tail.forward(likeness), _beyond(encoded)
        novelty = self.novelty(encoded, beyond)
        strange = novelty + self.novelty_weight
        if not self.encoder.shape.bins:
            strange = torch.maximum(strange, beyond)
        score = torch.maximum(like, strange) + (1 + (-(like - strange).abs()).exp()).log()
        return Scores(score / math.log(10), novelty / math.log(10), strange > like)


def evidence(vote: Tensor) -> Tensor:
    return (1 + vote / VOTE_FLOOR).log()


def _beyond(encoded: Encoded) -> Tensor:
    """Rises with the excess, from far below every other term for a row within its range."""
    return EXCESS_SLOPE * encoded.excess - FADE * (1 - encoded.excess).clamp(0, 1)
