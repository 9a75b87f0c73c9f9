"""How the chance of an anomaly falls down a ranking. Many curves are weighed by the evidence, and none is chosen."""

from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, expit, logit, ndtri

Floats = NDArray[np.float64]

SLOPES, FLOORS, TOPS = (0.5, 1, 2, 4), (0, 0.003, 0.03, 0.3), (0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.995)
KNEES = 16
EVIDENCE = 0.7
"""What a held-out case counts for, since the folds share their training rows."""
MEMORY = 40
"""The model changes as it learns. So a verdict's weight falls to 1 / e after so many more, or after half of all."""
UNFORESEEN = 0.8
"""The spread, in log odds, of what no curve foresees: a new fit may find a new vein, or lose one."""
_MOST_READ = 600


class Forecast(NamedTuple):
    expected: int  # anomalies in the list
    low: int  # of the 90% interval
    high: int
    listed: int
    verdicts: int


class Curves(NamedTuple):
    """Each is level up to a knee, then falls as a power of the rank, down to a floor."""

    shapes: Floats  # [knee, slope, floor and top, curves, 1]
    logs: Floats  # of the belief in each
    rows: int

    @classmethod
    def given(cls, held_out: Any, rows: int) -> Self:
        """From the p-values of held-out known cases. They show a curve's shape, but not how high it starts."""
        knees = np.geomspace(4, max(rows / 2, 8), KNEES)
        shapes = np.array([*product(knees, SLOPES, FLOORS, TOPS)]).T[..., None]
        curves, edges = cls(shapes, np.zeros(shapes.shape[1]), rows), np.geomspace(1, rows + 2, 50) - 1
        anomalies = curves._at((edges[1:] + edges[:-1]) / 2) @ np.diff(edges)
        chances = curves._at(np.asarray(held_out, float)[:_MOST_READ] * rows) / anomalies[:, None]
        return curves._replace(logs=EVIDENCE * np.log(chances).sum(1))

    def judged(self, ranks: Floats, anomalies: NDArray[np.bool_]) -> Self:
        """With verdicts, oldest first, on the rows at these ranks."""
        chances = self._at(ranks[-_MOST_READ:])
        weights = np.exp(-np.arange(chances.shape[1])[::-1] / max(MEMORY, chances.shape[1] / 2))
        return self._replace(logs=self.logs + np.log(np.where(anomalies[-_MOST_READ:], chances, 1 - chances)) @ weights)

    def relative(self, p_values: Floats) -> Floats:
        """The chance of an anomaly, as a share of that at the top."""
        ranks = np.geomspace(1, self.rows + 1, 200)
        mean = self._belief @ self._at(ranks)
        return np.asarray(np.interp(p_values * self.rows, ranks, mean / mean[0]))

    def forecast(self, done: int, listed: int, verdicts: int) -> Forecast:
        """For the `listed` rows that come after the first `done`."""
        precision = self._at(done + 0.5 + listed * (np.arange(50) + 0.5) / 50).mean(1)
        odds = logit(precision)[:, None] + UNFORESEEN * ndtri((np.arange(15) + 0.5) / 15)
        belief, edges = np.histogram(odds, 100, weights=np.broadcast_to(self._belief[:, None] / 15, odds.shape))
        counts = np.unique(np.r_[np.geomspace(1, listed + 1, 300) - 1, np.linspace(0, listed, 300)].round()).astype(int)
        at_most = bdtr(counts[:, None], listed, expit((edges[1:] + edges[:-1]) / 2)) @ belief
        expected, low, high = counts[at_most.searchsorted([0.5, 0.05, 0.95])].tolist()
        return Forecast(expected, low, high, listed, verdicts)

    @property
    def _belief(self) -> Floats:
        belief = np.exp(self.logs - self.logs.max())
        return np.asarray(belief / belief.sum())

    def _at(self, ranks: Floats) -> Floats:
        """[curves, ranks]"""
        knee, slope, floor, top = self.shapes
        return np.asarray(top * (floor + (1 - floor) / (1 + (ranks / knee) ** slope)))
