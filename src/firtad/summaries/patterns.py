"""Patterns of one to three conditions, and what reasons need to know about the rows that they compare with."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.summaries.conditions import Condition
from firtad.summaries.distributions import Distribution

LONGEST = 3


class Pattern(NamedTuple):
    conditions: tuple[Condition, ...]
    known: int  # the known cases that meet them all; not counted for a clash
    rows: int  # the same among the population
    log_p: float

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(condition.feature for condition in self.conditions))

    def fits(self, rows: Rows) -> NDArray[np.bool_]:
        return reduce(and_, (condition.holds(rows) for condition in self.conditions))


class Population(ABC):
    """Rows and known cases: the real ones, or a model's summary of them."""

    rows: int
    known: int
    typical: Rows  # each number's median and each category's commonest level

    @abstractmethod
    def distribution(self, feature: int) -> Distribution: ...

    @abstractmethod
    def among(self, group: tuple[int, ...]) -> list[Pattern]:
        """What known cases share on these features, which are in order; best first. A repeated one gives a range."""

    @abstractmethod
    def clashes(self, row: Rows, feature: int, partners: Sequence[int]) -> list[Pattern]:
        """Pairs of the row's values that are each common, but almost never seen together."""

    def best(self, row: Rows, groups: Iterable[tuple[int, ...]]) -> Pattern | None:
        """The surest pattern that the row fits, on any of these groups of features."""
        fitting = (next((p for p in self.among(tuple(sorted(group))) if p.fits(row)[0]), None) for group in groups)
        return min(filter(None, fitting), key=lambda pattern: pattern.log_p, default=None)
