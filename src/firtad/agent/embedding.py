"""A learned vector for every cell: piecewise linear in a number, looked up for a category."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Inputs(NamedTuple):
    numbers: Tensor  # [number columns, rows], standardised
    codes: Tensor  # [category columns, rows], counted through all columns; missing and unseen values have their own

    def take(self, index: Tensor) -> "Inputs":
        return Inputs(self.numbers.index_select(1, index), self.codes.index_select(1, index))


class Layout(NamedTuple):
    """The columns that an agent reads."""

    curved: int  # the first numbers, whose embeddings bend at knots
    straight: int  # the other numbers
    ramps: int
    levels: Sequence[int]  # of each category column

    @property
    def columns(self) -> int:
        return self.curved + self.straight + len(self.levels)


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
        numbers, bends = layout.curved + layout.straight, layout.curved * layout.ramps
        self.curved, self.dense, self.columns = layout.curved, numbers + bends, layout.columns
        levels = torch.arange(numbers, layout.columns).repeat_interleave(torch.tensor(layout.levels, dtype=torch.long))
        column = torch.cat([torch.arange(numbers), torch.arange(layout.curved).repeat(layout.ramps), levels])
        self.register_buffer("column", column, persistent=False)  # [terms]
        for name in ("low", "high"):
            self.register_buffer(name, torch.zeros(layout.ramps, layout.curved, 1))
        for name in ("gain", "centre"):
            self.register_buffer(name, torch.ones(self.dense, 1))
        spread = torch.tensor([0.5] * numbers + [0.2] * bends + [0.1] * len(levels))[:, None, None]
        self.vectors = nn.Parameter(spread * torch.randn(len(column), members, dimension, generator=generator))

    def place_knots(self, numbers: Tensor, quantiles: Sequence[float]) -> None:
        """Fit the ramps to a sample, so that each spans 2 and every term has mean 0."""
        if self.low.numel():
            knots = numbers[: self.curved].quantile(numbers.new_tensor(quantiles), dim=1)[..., None]
            self.low.copy_(knots[:-1])
            self.high.copy_(knots[1:])
            width = (self.high - self.low).view(-1, 1)
            self.gain[len(numbers) :] = torch.where(width > 0.05, 2 / width, 0)
        self.centre.copy_(self.terms(numbers).mean(1, keepdim=True))

    def terms(self, numbers: Tensor) -> Tensor:
        """[dense terms, rows], before `centre` and `gain`, which scoring folds into the weights."""
        return torch.cat([numbers, numbers[: self.curved].clamp(self.low, self.high).flatten(0, 1)])
