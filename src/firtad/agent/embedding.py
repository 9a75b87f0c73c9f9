"""A learned vector for every cell: piecewise linear in a number, looked up for a category."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

RANGE = 6.0
"""The agent reads standardised numbers up to this size. Larger ones are for novelty to judge."""


class Inputs(NamedTuple):
    numbers: Tensor  # [number columns, rows], standardised
    codes: Tensor  # [category columns, rows], counted through all columns; missing and unseen values have their own

    def take(self, index: Tensor) -> "Inputs":
        return Inputs(self.numbers.index_select(1, index), self.codes.T.index_select(0, index).T)


class Layout(NamedTuple):
    """The columns that an agent reads."""

    numbers: int
    ramps: int  # of each number
    levels: Sequence[int]  # of each category column

    @property
    def columns(self) -> int:
        return self.numbers + len(self.levels)


class Embedding(nn.Module):
    """A column's embedding is a weighted sum of vectors, one for each of the column's terms.

    A number's terms are its value and its ramps; a category's terms are its levels, of which one is 1.
    """

    low: Tensor
    high: Tensor
    gain: Tensor
    centre: Tensor
    column: Tensor

    def __init__(self, layout: Layout, members: int, dimension: int, generator: torch.Generator) -> None:
        super().__init__()
        numbers, pieces = layout.numbers, 1 + layout.ramps
        self.dense, self.columns = numbers * pieces, layout.columns
        levels = torch.arange(numbers, layout.columns).repeat_interleave(torch.tensor(layout.levels, dtype=torch.long))
        self.register_buffer("column", torch.cat([torch.arange(numbers).repeat(pieces), levels]), persistent=False)
        self.register_buffer("low", torch.full((pieces, numbers, 1), -RANGE))
        self.register_buffer("high", torch.full((pieces, numbers, 1), RANGE))
        self.register_buffer("gain", torch.ones(self.dense, 1))
        self.register_buffer("centre", torch.zeros(self.dense, 1))
        spread = torch.tensor([0.5] * numbers + [0.2] * numbers * layout.ramps + [0.1] * len(levels))
        self.vectors = nn.Parameter(spread * torch.randn(members, dimension, len(spread), generator=generator))

    def place_knots(self, numbers: Tensor, quantiles: Sequence[float]) -> None:
        """Fit the ramps to a sample, so that each spans 2 and every term has mean 0."""
        if self.dense > len(numbers):
            knots = numbers.clamp(-RANGE, RANGE).quantile(numbers.new_tensor(quantiles), dim=1)[..., None]
            self.low[1:], self.high[1:] = knots[:-1], knots[1:]
            width = knots.diff(dim=0).reshape(-1, 1)
            self.gain[len(numbers) :] = torch.where(width > 0.05, 2 / width, 0)
        self.centre.copy_(self.terms(numbers).mean(1, keepdim=True))

    def terms(self, numbers: Tensor) -> Tensor:
        """[dense terms, rows], before `centre` and `gain`, which scoring folds into the weights."""
        if not len(numbers):  # ONNX cannot flatten an empty tensor
            return numbers
        return torch.maximum(numbers, self.low).clamp_max_(self.high).flatten(0, 1)  # one clamp is not vectorised
