"""The one sampler. Each row has a draw that follows from its content, and the rows with the lowest draws are taken.

So a sample does not depend on the order of the rows, on their batches or on a seed.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.hashes import Hashes

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio. Its multiples spread over the range as evenly as any can."""
_SHORT_RUN = 1_000_000


class Drawer:
    """Copies of a row get evenly spread draws, and so are sampled in proportion. It keeps 8 bytes for each row."""

    def __init__(self) -> None:
        self._runs: list[Hashes] = []  # each sorted

    def draws(self, hashes: Hashes) -> Hashes:
        return hashes + self.earlier_copies(hashes).astype(np.uint64) * _GOLDEN

    def earlier_copies(self, hashes: Hashes) -> NDArray[np.intp]:
        """How often each hash has come before, in this batch or an earlier one."""
        order = hashes.argsort()
        run, places = hashes[order], np.arange(len(hashes))
        before = places - np.maximum.accumulate(np.where(run != np.roll(run, 1), places, 0))
        for seen in self._runs:
            before += seen.searchsorted(run, "right") - seen.searchsorted(run)
        longest = max(_SHORT_RUN, sum(map(len, self._runs)) // 8)  # a merge holds its hashes twice
        while self._runs and len(self._runs[-1]) <= min(2 * len(run), longest - len(run)):
            run = np.concatenate([self._runs.pop(), run])
            run.sort()
        self._runs.append(run)
        places[order] = before
        return places


def lowest(draws: Hashes, count: int) -> NDArray[np.intp]:
    """The positions of the lowest draws, lowest first."""
    chosen = draws.argpartition(count)[:count] if count < len(draws) else np.arange(len(draws))
    return chosen[draws[chosen].argsort()]


class _Rows(Protocol):
    def __getitem__(self, index: NDArray[Any], /) -> Self: ...


class Sample[Part: _Rows]:
    """The `size` rows with the lowest draws among all that are added."""

    def __init__(self, size: int, concat: Callable[[Sequence[Part]], Part]) -> None:
        self._size, self._concat = size, concat
        self._parts: list[Part] = []
        self._draws, self._limit = np.zeros(0, np.uint64), np.uint64(2**64 - 1)

    def add(self, part: Part, draws: Hashes, among: NDArray[np.bool_] | bool = True) -> None:
        chosen = np.flatnonzero((draws <= self._limit) & among)
        self._parts.append(part[chosen])
        self._draws = np.concatenate([self._draws, draws[chosen]])
        if len(self._draws) > 1.5 * self._size:
            self.rows()

    def rows(self) -> Part:
        chosen = lowest(self._draws, self._size)
        self._parts, self._draws = [self._concat(self._parts)[chosen]], self._draws[chosen]
        if len(chosen) == self._size:
            self._limit = self._draws[-1]
        return self._parts[0]
