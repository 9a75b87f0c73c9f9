"""How many rows lie below, at and above a value."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firtad.features.rounding import round_quantiles, roundest

_TAIL = np.array([0, 0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.06, 0.08, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.4])
_SHARES = np.r_[_TAIL, 0.5, 1 - _TAIL]


class Distribution(NamedTuple):
    """One feature's rows, counted at some marks. Between two marks, only the rows beyond each are known."""

    marks: NDArray[np.float32]  # rising
    below: NDArray[np.int64]  # the rows under each mark
    upto: NDArray[np.int64]  # and those under or at it
    filled: int
    binary: bool  # a number that is only ever 0 or 1

    @classmethod
    def at(cls, marks: NDArray[Any], ordered: NDArray[Any], binary: bool) -> Self:
        """`ordered` is rising, with its NaNs last."""
        marks = np.unique(marks[marks == marks]).astype(np.float32)
        filled = int(np.count_nonzero(ordered == ordered))
        return cls(marks, ordered.searchsorted(marks), ordered.searchsorted(marks, "right"), filled, binary)

    def around(self, cell: float) -> tuple[int, int, int]:
        """The rows that are surely below the cell, equal to it, and above it."""
        first, after = self.marks.searchsorted(np.float32(cell)), self.marks.searchsorted(np.float32(cell), "right")
        if first < after:
            below, upto = int(self.below[first]), int(self.upto[first])
            return below, upto - below, self.filled - upto
        below = int(self.upto[first - 1]) if first else 0
        return below, 0, self.filled - int(self.below[first]) if first < len(self.marks) else 0


def round_marks(ordered: NDArray[np.float32], origins: NDArray[np.float64]) -> NDArray[np.float32]:
    """[numbers, marks]: round quantiles, a round bound some way past each end, and the 0 and 1 of a flag."""
    origins = origins[:, None]
    least, most = (end.reduce(ordered, 1, keepdims=True).astype(float) + origins for end in (np.fmin, np.fmax))
    room = np.where(most > least, most - least, np.abs(most) + 1) / 4
    bounds = roundest(least - room, least, least - room / 4), roundest(most + room / 4, most, most + room)
    flags = np.tile([0, 1], (len(ordered), 1))
    return np.hstack([round_quantiles(ordered, _SHARES, origins), np.hstack(bounds) - origins, flags]).astype(
        np.float32
    )
