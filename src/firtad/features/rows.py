"""Rows as the model reads them: parsed, typed and free of any frame library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.lanes import lines

MISSING = 0
"""The code of an empty category cell."""
OTHER = 1
"""The code of a category that the schema does not list: unseen, or too rare to keep."""
FIRST_LEVEL = 2
"""The code of a feature's first listed category."""
LARGEST = 1e30
"""Numbers are clipped to this size, so that arithmetic in single precision stays finite."""


@dataclass(frozen=True)
class Rows:
    """One line of each array holds one feature, so that a frame's column is copied in one piece."""

    numbers: NDArray[np.float32]  # [number features, rows]; NaN is missing
    codes: NDArray[np.int16]  # [category features, rows]

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def __getitem__(self, index: slice | NDArray[Any]) -> Self:
        if isinstance(index, slice):
            return type(self)(self.numbers[:, index], self.codes[:, index])
        index = np.flatnonzero(index) if np.asarray(index).dtype == bool else index
        return type(self)(self.numbers.take(index, 1), self.codes.take(index, 1))  # line by line, and so in cache

    def line(self, feature: int) -> NDArray[Any]:
        """Features are counted through the numbers, then the categories."""
        split = len(self.numbers)
        return np.asarray(self.numbers[feature] if feature < split else self.codes[feature - split])

    def blank(self, features: Sequence[int]) -> Self:
        """With the same cell throughout these features: a number of 0, or the code MISSING."""
        if not features:
            return self
        rows = type(self)(self.numbers.copy(), self.codes.copy())
        for feature in features:
            rows.line(feature)[:] = MISSING
        return rows

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(np.hstack([part.numbers for part in parts]), np.hstack([part.codes for part in parts]))


@dataclass(frozen=True)
class Deferred:
    """Lines that still lie in the caller's frame. Copying a large table whole takes a fifth as long as scoring it."""

    numbers: Sequence[NDArray[Any]]
    codes: NDArray[np.int16]

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def __getitem__(self, index: slice) -> Rows:
        codes = self.codes[:, index]
        numbers = lines(len(self.numbers), codes.shape[1])
        with np.errstate(over="ignore"):
            for own, line in zip(numbers, self.numbers, strict=True):
                own[:] = line[index]
        return Rows(numbers.clip(-LARGEST, LARGEST, out=numbers), codes)
