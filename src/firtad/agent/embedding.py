"""A learned vector for every cell: piecewise linear in a number, looked up for a category."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from firtad.model.committee import ramps
from firtad.model.inputs import InputShape

RANGE = 6.0
"""The agent reads standardised numbers up to this size. Larger ones are for novelty to judge."""


class Embedding(nn.Module):
    """A column's embedding is a weighted sum of vectors, one for each of the column's terms.

    A number's terms are its value and its ramps; a category's terms are its levels, of which one is 1.
    """

    low: Tensor
    high: Tensor
    gain: Tensor
    centre: Tensor
    column: Tensor

    def __init__(self, reads: InputShape, members: int, dimension: int, generator: torch.Generator) -> None:
        super().__init__()
        numbers, pieces = reads.numbers, 1 + reads.ramps
        self.dense, self.columns = reads.dense, reads.columns
        self.register_buffer("column", reads.owners(), persistent=False)
        self.register_buffer("low", torch.full((pieces, numbers, 1), -RANGE))
        self.register_buffer("high", torch.full((pieces, numbers, 1), RANGE))
        self.register_buffer("gain", torch.ones(self.dense, 1))
        self.register_buffer("centre", torch.zeros(self.dense, 1))
        spread = torch.tensor([0.5] * numbers + [0.2] * numbers * reads.ramps + [0.1] * sum(reads.levels))
        self.vectors = nn.Parameter(spread * torch.randn(members, dimension, len(spread), generator=generator))

    def place_knots(self, numbers: Tensor, quantiles: Sequence[float]) -> None:
        """Fit the ramps to a sample, so that each spans 2 and every term has mean 0."""
        if self.dense > len(numbers):
            knots = numbers.clamp(-RANGE, RANGE).quantile(numbers.new_tensor(quantiles), dim=1)[..., None]
            knots = (knots * 32).round() / 32  # a quantile is some row's own value
            self.low[1:], self.high[1:] = knots[:-1], knots[1:]
            width = knots.diff(dim=0).reshape(-1, 1)
            self.gain[len(numbers) :] = torch.where(width > 0.05, 2 / width, 0)
        self.centre.copy_(self.terms(numbers).mean(1, keepdim=True))

    def terms(self, numbers: Tensor) -> Tensor:
        """[dense terms, rows], before `centre` and `gain`, which scoring folds into the weights."""
        return ramps(numbers, self.low, self.high)
