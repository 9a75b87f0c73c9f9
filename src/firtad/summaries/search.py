"""Find, in real rows, the patterns that chance does not explain.

Each test is corrected for every pattern of its size that the table allows, not just for those that were tried. So it
does not matter that the model, which saw the known cases, suggests which ones to try.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rounding import roundest
from firtad.features.rows import Rows
from firtad.summaries.cells import typical_row
from firtad.summaries.chance import log_p
from firtad.summaries.conditions import CUTS, Condition, on_category, on_number, round_limits
from firtad.summaries.distributions import Distribution
from firtad.summaries.patterns import LONGEST, Pattern, Population
from firtad.tables.schema import Schema

FALSE_ALARM = 0.05
"""If the known cases were drawn at random, the chance that any pattern at all would pass is below this."""
REAL_SIGNS = 10
"""Each real sign gives every other condition a new chance to seem its partner. The test allows for this many."""
LEAST_COVER = 0.02
"""Of the known cases. With thousands of them, patterns that are real but trifling would crowd out the rest."""
LEAST_LIFT = 1.2
"""Each condition must hold this many times as often among known cases, for the same reason."""
COMMON, RARER = 0.02, 10
"""A pair clashes when each half has that share of the rows, and the pair is so many times rarer than they suggest."""
_WORDS_AT_ONCE = 200_000


class Found(NamedTuple):
    conditions: Sequence[Condition]
    picks: NDArray[np.intp]  # [patterns, size]: positions in `conditions`
    known: NDArray[np.int64]
    rows: NDArray[np.int64]
    log_p: NDArray[np.float64]

    def patterns(self, most: int | None = None) -> list[Pattern]:
        """Surest first, and at most so many on each group of features."""
        order = self.log_p.argsort(kind="stable")
        if most and len(order):
            features = np.array([condition.feature for condition in self.conditions])[self.picks[order]]
            group = np.ravel_multi_index(features.T, [features.max() + 1] * features.shape[1])
            by_group = group.argsort(kind="stable")
            place = np.arange(len(group)) - group[by_group].searchsorted(group[by_group])
            order = order[np.sort(by_group[place < most])]
        fields = zip(*(field[order].tolist() for field in (self.picks, self.known, self.rows, self.log_p)), strict=True)
        return [Pattern(tuple(self.conditions[at] for at in picks), *counts) for picks, *counts in fields]


class Search(Population):
    def __init__(self, schema: Schema, population: Rows, known: Rows) -> None:
        self.schema, self.rows, self.known, self._codes = schema, len(population), len(known), population.codes
        self._sides = population, known
        self.origins, self.ordered = np.array([f.origin for f in schema.numbers]), np.sort(population.numbers)
        self.typical = typical_row(Rows(self.ordered, population.codes))
        self.binary = ((self.ordered == 0) | (self.ordered == 1) | np.isnan(self.ordered)).all(1)
        self._limits = round_limits(self.ordered, self.origins)
        on_numbers = np.where(self.binary, 5, 2 + 2 * len(CUTS)).sum()
        self._log_family = math.log(on_numbers + sum(len(f.levels) + 2 for f in schema.categories))
        self._cases, self._members = cache(partial(_bits, known)), cache(partial(_bits, population))
        self.conditions, self.frequent = cache(self._conditions), cache(self._frequent)
        self._distributions, self._groups = dict[int, Distribution](), dict[tuple[int, ...], list[Pattern]]()

    def distribution(self, feature: int) -> Distribution:
        if feature not in self._distributions:
            is_number = feature < len(self.ordered)
            line = self.ordered[feature] if is_number else np.sort(self._codes[feature - len(self.ordered)])
            self._distributions[feature] = Distribution.at(line, line, is_number and bool(self.binary[feature]))
        return self._distributions[feature]

    def among(self, group: tuple[int, ...]) -> list[Pattern]:
        if group not in self._groups:
            found = self.within([group]).patterns()
            self._groups[group] = list(dict.fromkeys([*map(self._tightened, found[:1]), *found]))
        return self._groups[group]

    def within(self, groups: Sequence[tuple[int, ...]]) -> Found:
        """The shared patterns with one condition on each feature of a group. The groups are of one size."""
        conditions, places = list[Condition](), {}
        for feature in dict.fromkeys(feature for group in groups for feature in group):
            places[feature] = len(conditions) + np.arange(len(self.frequent(feature)))
            conditions += self.frequent(feature)
        picks: NDArray[np.intp] = np.hstack(
            [np.reshape(np.meshgrid(*map(places.get, group), indexing="ij"), (len(group), -1)) for group in groups]
        ).T
        owners = np.array([condition.feature for condition in conditions], int)[picks]
        return self.shared(conditions, picks[((np.diff(picks) > 0) | (np.diff(owners) != 0)).all(1)])

    def clashes(self, row: Rows, feature: int, partners: Sequence[int]) -> list[Pattern]:
        own, *others = ([c for c in self.conditions(at) if c.holds(row)[0]] for at in (feature, *partners))
        conditions = [*own, *(condition for some in others for condition in some)]
        picks = np.indices((len(own), len(conditions) - len(own))).reshape(2, -1).T + np.array([0, len(own)])
        return self.clashing(conditions, picks).patterns()

    def shared(self, conditions: Sequence[Condition], picks: NDArray[np.intp]) -> Found:
        """Those of the picked combinations that known cases meet more often than chance allows."""
        cases, members = _counter(self._cases, conditions, self.known), _counter(self._members, conditions, self.rows)
        size, known = picks.shape[1], cases(picks)
        picks, known = picks[known >= self._least], known[known >= self._least]
        rows = members(picks)
        # Each condition must add to the others, or one strong condition would lend its strength to any.
        limit = self._limit(1) - (math.log(REAL_SIGNS) if size > 1 else 0)
        for at in range(size):
            rest = np.delete(picks, at, 1)
            without = np.array([cases(rest), members(rest)])
            needed = known * without[1] >= LEAST_LIFT * rows * without[0]
            needed[needed] = log_p(known[needed], without[0, needed], rows[needed], without[1, needed]) <= limit
            picks, known, rows = picks[needed], known[needed], rows[needed]
        chance = log_p(known, self.known, rows, self.rows)
        return Found(conditions, *(field[chance <= self._limit(size)] for field in (picks, known, rows, chance)))

    def clashing(self, conditions: Sequence[Condition], picks: NDArray[np.intp]) -> Found:
        members, total = _counter(self._members, conditions, self.rows), self.rows
        halves, both = members(np.arange(len(conditions))[:, None])[picks], members(picks)
        rare = (RARER * both * total <= halves.prod(1)) & (halves.min(1) >= COMMON * total)
        picks, (first, second), both = picks[rare], halves[rare].T, both[rare]
        chance = log_p(first - both, first, total - first - second + both, total - first)
        return Found(conditions, *(field[chance <= self._limit(2)] for field in (picks, 0 * both, both, chance)))

    def common(self, feature: int) -> list[Condition]:
        """The conditions that could be half of a clash."""
        counts = ((c, np.bitwise_count(self._members(c)).sum()) for c in self.conditions(feature))
        return [condition for condition, count in counts if COMMON * self.rows <= count <= (1 - COMMON) * self.rows]

    def _tightened(self, pattern: Pattern) -> Pattern:
        """The fixed limits show that a pattern is real. Each then moves up to the cases, where that pays."""
        population, known = self._sides
        for at, (feature, test, limit) in enumerate(pattern.conditions):
            if test not in ("over", "under"):
                continue
            sign, origin = 1 if test == "over" else -1, self.origins[feature]
            cases, rows = (np.sort(sign * some.line(feature)[pattern.fits(some)]) for some in (known, population))
            edges = np.unique(cases).astype(float)
            below = np.r_[sign * limit, rows][rows.searchsorted(edges)]
            low, high = np.minimum(below, edges - (edges - sign * limit) / 4), edges - (edges - below) / 100
            limits = (roundest(*np.array([low, high, high]) + sign * origin) - sign * origin).astype(np.float32)
            counts = [len(line) - line.searchsorted(limits, "right") for line in (cases, rows)]
            chances = log_p(counts[0], self.known, counts[1], self.rows)
            merits = counts[0] ** 2 / (counts[1] + 1) * (chances <= self._limit(len(pattern.conditions)))
            if merits[best := merits.argmax()] > LEAST_LIFT * pattern.known**2 / (pattern.rows + 1):
                conditions = [*pattern.conditions]
                conditions[at] = Condition(feature, test, sign * float(limits[best]))
                pattern = Pattern(tuple(conditions), int(counts[0][best]), int(counts[1][best]), float(chances[best]))
        return pattern

    @property
    def _least(self) -> float:
        return max(2, LEAST_COVER * self.known)

    def _limit(self, size: int) -> float:
        """Bonferroni's bound. The family holds at most conditions ** size / size! patterns."""
        return math.log(FALSE_ALARM / LONGEST * math.factorial(size)) - size * self._log_family

    def _conditions(self, feature: int) -> list[Condition]:
        if feature < len(self.ordered):
            return on_number(feature, self._limits[feature], self.binary[feature])
        return on_category(feature, len(self.schema.categories[feature - len(self.ordered)].levels))

    def _frequent(self, feature: int) -> list[Condition]:
        """The conditions that enough known cases meet."""
        return [c for c in self.conditions(feature) if np.bitwise_count(self._cases(c)).sum() >= self._least]


def _bits(rows: Rows, condition: Condition) -> NDArray[np.uint64]:
    """The rows that meet the condition, 64 to a word."""
    packed = np.packbits(condition.holds(rows)).tobytes()
    return np.frombuffer(packed + bytes(8 - len(packed) % 8), np.uint64)


def _counter(
    bits: Callable[[Condition], NDArray[np.uint64]], conditions: Sequence[Condition], total: int
) -> Callable[[NDArray[np.intp]], NDArray[Any]]:
    """From picks of conditions, [picks, size], to the number of rows that meet all of each."""
    table = np.array([bits(condition) for condition in conditions], np.uint64, ndmin=2)

    def count(picks: NDArray[np.intp]) -> NDArray[Any]:
        if not picks.size:
            return np.full(len(picks), total)
        if picks.shape[1] == 1:
            return np.take(np.bitwise_count(table).sum(1, np.int64), picks[:, 0])
        parts = np.array_split(picks, len(picks) * table.shape[1] // _WORDS_AT_ONCE + 1)
        return np.concatenate([np.bitwise_count(np.bitwise_and.reduce(table[p.T])).sum(1, np.int64) for p in parts])

    return count
