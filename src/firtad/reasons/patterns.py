"""Patterns of one to three conditions that chance does not explain.

Each test is corrected for every pattern of its size that the table allows, not just for those that were tried. So it
does not matter that the model, which saw the known cases, suggests which ones to try.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache, partial, reduce
from itertools import chain, product
from operator import and_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.reasons.chance import log_p
from firtad.reasons.conditions import Condition, conditions_on, most_conditions

FALSE_ALARM = 0.05
"""If the known cases were drawn at random, the chance that any pattern at all would pass is below this."""
LONGEST = 3
REAL_SIGNS = 10
"""Each real sign gives every other condition a new chance to seem its partner. The test allows for this many."""
LEAST_COVER = 0.02
"""Of the known cases. With thousands of them, patterns that are real but trifling would crowd out the rest."""
LEAST_LIFT = 1.2
"""Each condition must hold this many times as often among known cases, for the same reason."""
COMMON, RARER = 0.02, 10
"""A pair clashes when each half has that share of the rows, and the pair is so many times rarer than they suggest."""


class Pattern(NamedTuple):
    conditions: tuple[Condition, ...]
    known: int  # the known cases that meet them all
    rows: int  # the same among the population
    log_p: float

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(condition.feature for condition in self.conditions))

    def fits(self, rows: Rows) -> NDArray[np.bool_]:
        return reduce(and_, (condition.holds(rows) for condition in self.conditions))


class Patterns:
    def __init__(self, model: Model, population: Rows, known: Rows) -> None:
        self.sample, self.population, self.known = model.sample, population, known
        self.features = model.schema.features
        self.log_family = math.log(sum(most_conditions(f, self.sample.line(at)) for at, f in enumerate(self.features)))
        self.conditions, self.among = cache(self._conditions), cache(self._among)
        self._cases, self._rows = cache(partial(_members, known)), cache(partial(_members, population))

    def best(self, row: Rows, groups: Iterable[tuple[int, ...]]) -> Pattern | None:
        """The surest pattern that the row fits, on any of these groups of features."""
        fitting = (next((p for p in self.among(tuple(sorted(group))) if p.fits(row)[0]), None) for group in groups)
        return min(filter(None, fitting), key=lambda pattern: pattern.log_p, default=None)

    def clash(self, row: Rows, feature: int, partners: Sequence[int]) -> Pattern | None:
        """Two of the row's values that are each common, but almost never seen together."""
        found, total = [], len(self.population)
        own, *others = ([c for c in self.conditions(at) if c.holds(row)[0]] for at in (feature, *partners))
        for pair in product(own, chain(*others)):
            first, second = (self._rows(condition).bit_count() for condition in pair)
            known, both = self._count(pair)
            if RARER * both * total <= first * second and min(first, second) >= COMMON * total:
                chance = log_p(first - both, first, total - first - second + both, total - first)
                found.append(Pattern(pair, known, both, chance))
        return min((p for p in found if p.log_p <= self._limit(2)), key=lambda p: (p.rows, p.log_p), default=None)

    def _among(self, group: tuple[int, ...]) -> list[Pattern]:
        """Patterns with a condition on each feature of the group, surest first. A repeated feature gives a range."""
        least, found = max(2, LEAST_COVER * len(self.known)), []
        options = [[c for c in self.conditions(at) if self._cases(c).bit_count() >= least] for at in group]
        for conditions in product(*options):
            if reduce(and_, map(self._cases, conditions)).bit_count() >= least:
                known, rows = self._count(conditions)
                chance = log_p(known, len(self.known), rows, len(self.population))
                if chance <= self._limit(len(group)) and self._needs_every_part(conditions, known, rows):
                    found.append(Pattern(conditions, known, rows, chance))
        return sorted(found, key=lambda pattern: pattern.log_p)

    def _needs_every_part(self, conditions: tuple[Condition, ...], known: int, rows: int) -> bool:
        """Otherwise one strong condition would lend its strength to any other."""
        limit = self._limit(1) - (math.log(REAL_SIGNS) if len(conditions) > 1 else 0)
        without = (self._count(conditions[:at] + conditions[at + 1 :]) for at in range(len(conditions)))
        return all(
            known * others >= LEAST_LIFT * rows * cases and log_p(known, cases, rows, others) <= limit
            for cases, others in without
        )

    def _limit(self, size: int) -> float:
        """Bonferroni's bound. The family holds at most conditions ** size / size! patterns."""
        return math.log(FALSE_ALARM / LONGEST * math.factorial(size)) - size * self.log_family

    def _conditions(self, feature: int) -> list[Condition]:
        return conditions_on(feature, self.features[feature], self.sample.line(feature))

    def _count(self, conditions: Sequence[Condition]) -> tuple[int, int]:
        """The known cases and the rows that meet all the conditions."""
        if not conditions:
            return len(self.known), len(self.population)
        known, rows = (reduce(and_, map(members, conditions)).bit_count() for members in (self._cases, self._rows))
        return known, rows


def _members(rows: Rows, condition: Condition) -> int:
    """The rows that meet the condition, as the bits of an integer."""
    return int.from_bytes(np.packbits(condition.holds(rows)).tobytes())
