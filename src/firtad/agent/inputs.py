"""Encoded rows, as the agents read them."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class Inputs(NamedTuple):
    numbers: Tensor  # [rows, number columns], standardised
    codes: Tensor  # [rows, category columns], counted through all columns; missing and unseen values have their own

    def take(self, index: Tensor) -> Inputs:
        return Inputs(self.numbers.index_select(0, index), self.codes.index_select(0, index))


class InputShape(NamedTuple):
    """The columns that an agent reads."""

    numbers: int
    ramps: int  # of each number
    levels: Sequence[int]  # of each category column

    @property
    def columns(self) -> int:
        return self.numbers + len(self.levels)
