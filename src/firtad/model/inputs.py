"""Encoded rows, as the agents and the trees read them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Inputs(NamedTuple):
    numbers: Tensor  # [number columns, rows], standardised
    codes: Tensor  # [category columns, rows], counted through all columns; missing and unseen values have their own

    def take(self, index: Tensor) -> "Inputs":
        return Inputs(self.numbers.index_select(1, index), self.codes.T.index_select(0, index).T)


class InputShape(NamedTuple):
    """The columns that an agent reads."""

    numbers: int
    ramps: int  # of each number
    levels: Sequence[int]  # of each category column

    @property
    def columns(self) -> int:
        return self.numbers + len(self.levels)

    @property
    def dense(self) -> int:
        """The terms that stem from numbers: each one's value and its ramps."""
        return self.numbers * (1 + self.ramps)

    def owners(self) -> Tensor:
        """The column of each term: the dense ones, then a term for each level."""
        levels = torch.arange(self.numbers, self.columns).repeat_interleave(torch.tensor(self.levels, dtype=torch.long))
        return torch.cat([torch.arange(self.numbers).repeat(1 + self.ramps), levels])
