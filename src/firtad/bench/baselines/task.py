"""What a baseline learns from, and how much work it may do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from firtad.bench.harness.study import Size
from firtad.features.rows import Rows

Matrix = NDArray[np.float32]
"""[rows, features]"""
ScoreRows = Callable[[Rows], NDArray[np.floating]]
"""Higher is more anomalous."""


@dataclass(frozen=True)
class Caps:
    """The defaults cap nothing. docs/bench.md lists where a method departs from its source."""

    rows: int | None = None  # unlabelled rows that a baseline trains on
    boosting_rounds: int = 1000
    transformer_blocks: int = 3
    transformer_width: int = 192
    transformer_updates: int = 10_000
    deep_sad_updates: int | None = None  # in each of its two stages; without a cap, 100 and 50 epochs
    devnet_epochs: int = 50
    dplan_episode: int = 2000  # steps; its warm-up and its target network's period are five episodes each
    bags: int = 20
    bag_rows: int | None = None  # unlabelled rows in a bag


CAPS: dict[Size, Caps] = {
    "full": Caps(),
    "capped": Caps(
        rows=40_000,
        boosting_rounds=150,
        transformer_blocks=1,
        transformer_width=32,
        transformer_updates=300,
        deep_sad_updates=1500,
        bag_rows=8000,
    ),
    "quick": Caps(
        rows=1000,
        boosting_rounds=20,
        transformer_blocks=1,
        transformer_width=16,
        transformer_updates=30,
        deep_sad_updates=100,
        devnet_epochs=5,
        dplan_episode=30,
        bags=2,
    ),
}


@dataclass(frozen=True)
class Task:
    rows: Rows  # with no missing number
    levels: list[int]  # of each category feature
    known: NDArray[np.bool_]
    seed: int
    caps: Caps

    @cached_property
    def groups(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The row numbers of the unlabelled rows, and of the known anomalies."""
        return np.flatnonzero(~self.known), np.flatnonzero(self.known)

    def matrix(self, rows: Rows | None = None) -> Matrix:
        """The numbers, then each category one-hot. By default, of the training rows."""
        rows = self.rows if rows is None else rows
        starts = np.cumsum([len(rows.numbers), *self.levels])
        matrix = np.zeros((len(rows), starts[-1]), np.float32)
        matrix[:, : starts[0]] = rows.numbers.T
        np.put_along_axis(matrix, rows.codes.T + starts[:-1], 1, axis=1)
        return matrix

    def draw(self, random: np.random.Generator, each: int) -> NDArray[np.intp]:
        """A balanced batch of row numbers: `each` unlabelled rows, then as many known anomalies."""
        return np.concatenate([group[random.integers(len(group), size=each)] for group in self.groups])
