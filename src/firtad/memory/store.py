"""Lines of numbers under hashes. A copy costs nothing, and so does adding one line to millions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.hashes import Hashes

KEPT = 0.75
"""The share of its limit that a full store keeps."""


class Run(NamedTuple):
    hashes: Hashes  # rising
    lines: NDArray[np.float64]  # [hashes, width]; each starts with the time at which it was last met


class Store:
    """Runs are never changed, only merged, and a later one overrules an earlier one."""

    def __init__(self, width: int, most: float, runs: Sequence[Run] = ()) -> None:
        self.width, self._most, self._runs = width, most, [run for run in runs if len(run.hashes)]
        self.forgotten = -np.inf  # nothing that was met at this time or later has been dropped

    def get(self, hashes: Hashes) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Each hash's line, or zeros, and whether it has one."""
        lines, found = np.zeros((len(hashes), self.width)), np.zeros(len(hashes), bool)
        for run in self._runs:
            places = np.minimum(run.hashes.searchsorted(hashes), len(run.hashes) - 1)
            if (here := run.hashes[places] == hashes).any():
                lines[here], found[here] = run.lines[places[here]], True
        return lines, found

    def put(self, run: Run) -> None:
        while self._runs and len(self._runs[-1].hashes) <= 2 * len(run.hashes):
            run = _merged(self._runs.pop(), run)
        self._runs += [run] if len(run.hashes) else []
        if sum(len(run.hashes) for run in self._runs) > self._most:
            self._forget()

    def whole(self) -> Run:
        while len(self._runs) > 1:
            self._runs[-2:] = [_merged(*self._runs[-2:])]
        return self._runs[0] if self._runs else Run(np.zeros(0, np.uint64), np.zeros((0, self.width)))

    def _forget(self) -> None:
        """What was met longest ago goes first, a whole moment at a time unless only one is left."""
        (hashes, lines), kept = self.whole(), int(KEPT * self._most)
        if len(hashes) > kept:
            order = lines[:, 0].argsort(kind="stable")
            later = np.flatnonzero(lines[:, 0] > lines[order[-kept - 1], 0])
            latest = later if len(later) else np.sort(order[-kept:])
            self._runs = [Run(hashes[latest], lines[latest])]
            self.forgotten = max(self.forgotten, float(lines[latest, 0].min()))


def _merged(old: Run, new: Run) -> Run:
    hashes = np.sort(np.concatenate([old.hashes, new.hashes]), kind="stable")
    hashes = hashes[np.r_[True, hashes[1:] != hashes[:-1]]]
    lines = np.empty((len(hashes), old.lines.shape[1]))
    for run in (old, new):
        lines[hashes.searchsorted(run.hashes)] = run.lines
    return Run(hashes, lines)
