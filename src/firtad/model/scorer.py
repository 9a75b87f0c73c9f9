"""The one scoring path: typed rows in, scores out. Training, the server, Spark and the ONNX export all run this."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import torch
from torch import Tensor, nn

from firtad.model.committee import Committee
from firtad.model.encoder import Encoded, Encoder
from firtad.model.forest import Forest
from firtad.model.tail import Tail
from firtad.model.threads import plain_torch

VOTE_FLOOR = 0.02
"""Added to the forest's vote before its log is taken."""
EXCESS_SLOPE = 2.5
"""A number 100 times beyond its range counts like a tail probability of 100 ** -2.5."""
FADE = 12.0
"""Holds the excess down until a number is e times beyond its range, which ordinary new rows can be."""
NOVELTY_IN_REFERRAL = 0.15
REFERRAL_RAMP = 0.1
BELOW_KNEE, ABOVE_KNEE = 0.5, 2.0
NOVELTY_BESIDE_CLUES = 0.2
"""History and text give a row many more ways to be strange, and a log drifts. So each of them means less."""

Consult = Callable[[Tensor | slice], tuple[Tensor, Tensor]]
"""From a choice of rows to the whole committee's opinion of them and the forest's vote."""


class Scores(NamedTuple):
    score: Tensor  # about log10 of how rare the row's evidence is among unlabelled rows
    novelty: Tensor  # the same for its label-free evidence alone
    unusual: Tensor  # whether novelty is the larger part of the score


class Scorer(nn.Module):
    """The agent judges every row, and refers those that it suspects to the forest for a second opinion."""

    blend: Tensor  # the weights of the agent and the forest in `likeness`, and of the agent in `suspicion`
    referral: Tensor  # the suspicion above which the forest is asked
    novelty_weight: Tensor  # as a log
    clue_weights: Tensor
    knee: Tensor  # see `beside_clues`

    def __init__(
        self,
        encoder: Encoder,
        committee: Committee | None,
        forest: Forest | None,
        *,
        out_of_range: bool,
        clues: Sequence[int] = (),
    ) -> None:
        """`clues` are lines of numbers that are added to the likeness. The other parts see them as 0."""
        super().__init__()
        self.encoder, self.committee, self.forest, self.out_of_range = encoder, committee, forest, out_of_range
        self.likeness_tail, self.novelty_tail = Tail(), Tail()
        self.register_buffer("blend", torch.zeros(3))
        self.register_buffer("referral", torch.tensor(0.0))
        self.register_buffer("novelty_weight", torch.tensor(0.0))
        self.clues = list(clues)
        self.register_buffer("clue_weights", torch.zeros(len(clues), 1), persistent=bool(clues))
        self.register_buffer("knee", torch.tensor(0.0), persistent=bool(clues))

    def forward(self, numbers: Tensor, codes: Tensor) -> Scores:
        """`numbers` (float32) and `codes` (int32) are those of Rows."""
        told = None
        if self.clues:
            told, numbers = (numbers[self.clues] * self.clue_weights).sum(0), numbers.clone()
            numbers[self.clues] = 0
        encoded, committee = self.encoder.forward(numbers, codes), self.committee
        if committee is None:
            novelty = self.novelty(encoded, _beyond(encoded)) / math.log(10)
            return Scores(novelty, novelty, torch.ones_like(novelty, dtype=torch.bool))
        inputs, shape = self.encoder.for_agent(numbers, codes, encoded), committee.shape
        first = committee.forward(inputs, shape.screeners).mean(0)

        def consult(at: Tensor | slice) -> tuple[Tensor, Tensor]:
            opinion = first[at]
            if shape.screeners < shape.members:
                opinion = committee.forward(inputs if isinstance(at, slice) else inputs.take(at), shape.members).mean(0)
            return opinion, self.votes(numbers[:, at], codes[:, at]).double().mean(0).float()

        likeness = self.likeness(first, encoded, consult)
        return self.join(likeness if told is None else beside_clues(likeness, self.knee) + told, encoded)

    @property
    def device(self) -> torch.device:
        return self.blend.device

    @plain_torch()
    def interactions(self) -> list[tuple[tuple[int, ...], float]]:
        """The features that GAIN's units combine, strongest first, each with how far its units move the state."""
        features, strengths = self.encoder.shape.features, defaultdict[tuple[int, ...], float](float)
        for columns, strength in self.committee.interactions() if self.committee else ():
            combined = tuple(sorted({feature for column in columns if (feature := features[column]) is not None}))
            if len(combined) > 1:
                strengths[combined] += strength
        return sorted(strengths.items(), key=lambda item: -item[1])

    def groups(self) -> list[tuple[int, ...]]:
        """Each two or three features that a unit joins."""
        parts = (combinations(unit, size) for unit, _ in self.interactions() for size in (2, 3))
        return list(dict.fromkeys(chain.from_iterable(parts)))

    def votes(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """[trees, rows]. Encoded in double precision, so that no rounding, in any batch or runtime, turns a split."""
        assert self.forest is not None
        return self.forest.forward(self.encoder.for_forest(self.encoder.forward(numbers.double(), codes)))

    def suspicion(self, opinion: Tensor, encoded: Encoded) -> Tensor:
        return self.blend[2] * opinion + NOVELTY_IN_REFERRAL * encoded.novelty

    def likeness(self, first: Tensor, encoded: Encoded, consult: Consult) -> Tensor:
        """How like the known anomalies a row is. `first` is the screening members' opinion."""
        if self.forest is None:
            return self.blend[0] * first

        def advised(at: Tensor | slice) -> Tensor:
            opinion, vote = consult(at)
            return self.blend[0] * opinion + self.blend[1] * evidence(vote)

        # The second opinion fades in, so that the score has no step.
        heard = ((self.suspicion(first, encoded) - self.referral) / REFERRAL_RAMP).clamp(0, 1)
        if torch.compiler.is_exporting():  # a graph refers every row, and gives the needless answers no weight
            second = advised(slice(None))
        else:
            second, at = torch.zeros_like(first), heard.nonzero()[:, 0]
            if len(at):
                second[at] = advised(at)
        return self.blend[0] * first * (1 - heard) + second * heard

    def novelty(self, encoded: Encoded, beyond: Tensor) -> Tensor:
        return torch.maximum(self.novelty_tail.forward(encoded.novelty), beyond)

    def join(self, likeness: Tensor, encoded: Encoded) -> Scores:
        """log(1 / p_likeness + w / p_novelty), except that a value far beyond its range needs no weight."""
        like, beyond = self.likeness_tail.forward(likeness), _beyond(encoded)
        novelty = self.novelty(encoded, beyond)
        strange = novelty + self.novelty_weight
        if self.out_of_range:
            strange = torch.maximum(strange, beyond)
        if self.clues:
            strange = strange + math.log(NOVELTY_BESIDE_CLUES)
        return Scores(log_of_sum(like, strange) / math.log(10), novelty / math.log(10), strange > like)


def beside_clues(likeness: Tensor, knee: Tensor) -> Tensor:
    """Likeness levels off among the surest rows. Stretched beyond the knee, it keeps them above merely linked ones."""
    return BELOW_KNEE * likeness + ABOVE_KNEE * (likeness - knee).relu()


def log_of_sum(first: Tensor, second: Tensor) -> Tensor:
    """log(exp(first) + exp(second)), in operations that ONNX has."""
    return torch.maximum(first, second) + (1 + (-(first - second).abs()).exp()).log()


def evidence(vote: Tensor) -> Tensor:
    return (1 + vote / VOTE_FLOOR).log()


def _beyond(encoded: Encoded) -> Tensor:
    """Rises with the excess, from far below every other term for a row within its range."""
    return EXCESS_SLOPE * encoded.excess - FADE * (1 - encoded.excess).clamp(0, 1)
