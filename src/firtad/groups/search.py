"""Find the one rule that best sets some of the members apart from the other rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.groups.terms import Choice, Condition, Floats, Limit, Measure, OneOf, Term

LONGEST, BEAM = 3, 8
PRIOR_ROWS = 6.0
"""Added to the rows that a rule covers, since any two or three rows can be told from the rest."""
CONDITION_COST, CONDITION_KEEPS = 1.0, 0.92
"""With each further condition, the members that a rule loses, and the share of its merit that it keeps."""
BINS = 64
_NONE = BINS - 1

Positions = NDArray[np.intp]


class Test(NamedTuple):
    term: int
    sign: int  # as in a Limit; 0 for a choice
    bins: tuple[int, ...]  # that pass


class Rule(NamedTuple):
    merit: float
    tests: tuple[Test, ...]


class _Tried(NamedTuple):
    """Every test that could be added to some. The last three are [terms, under or over, last bin]."""

    tests: tuple[Test, ...]
    order: Positions  # [terms, bins]: a choice's names, the most precise first
    gain: Floats
    weight: Floats
    kept: Floats  # of the merit


class Search:
    """A rule's merit is its members times its precision. `gain` says how far each row is a member, out of `weight`.

    A number's bins lie at and between values of the `members`, since no other limit could be the best.
    """

    def __init__(
        self, terms: Sequence[Term], rows: Positions, members: Positions, gain: Floats, weight: Floats
    ) -> None:
        self.terms, self.gain, self.weight, self._cuts = terms, gain, weight, dict[int, Floats]()
        self._bins = np.array(
            [self._binned(at, term.values(), rows, members) for at, term in enumerate(terms)], np.uint8
        ).T.copy()
        self._most = np.array([term.most if isinstance(term, Choice) else 0 for term in terms])
        self._worth = np.array([term.worth for term in terms])
        self._costs = np.array([term.name_cost if isinstance(term, Choice) else 0 for term in terms])

    def best(self, open: Positions) -> Rule | None:
        """Among the rows that no rule has yet. The beam follows lift, since a first condition is seldom precise."""
        base, found = self.gain[open].sum() / max(self.weight[open].sum(), 1e-9), list[Rule]()
        beam: list[tuple[Test, ...]] = [()]
        for _ in range(LONGEST if base else 0):
            grown = dict[frozenset[Test], float]()
            for tests in beam:
                tried = self._tried(tests, open)
                found += self._best(tried, tried.gain / tried.weight, 1)
                for lift, longer in self._best(
                    tried, np.log(tried.gain / tried.weight / base + 1e-12), BEAM // len(beam[:3])
                ):
                    if longer[-1][:2] not in (old[:2] for old in tests):
                        grown[frozenset(longer)] = lift
            beam = [tuple(sorted(tests)) for tests in sorted(grown, key=grown.__getitem__, reverse=True)[:BEAM]]
        found.sort(reverse=True)
        return max((self._polished(rule, open) for rule in found[:3]), default=None)

    def covered(self, tests: Sequence[Test], rows: Positions) -> Positions:
        for test in tests:
            passes = np.zeros(BINS, bool)
            passes[list(test.bins)] = True
            rows = rows[passes[self._bins[rows, test.term]]]
        return rows

    def condition(self, test: Test) -> Condition:
        """A limit lies at the last member that passes, and so is still to be moved beyond it."""
        term = self.terms[test.term]
        if isinstance(term, Choice):
            return OneOf(term, test.bins)
        assert isinstance(term, Measure)
        return Limit(term, test.sign, float(self._cuts[test.term][test.bins[0 if test.sign > 0 else -1] // 2]))

    def _polished(self, rule: Rule, open: Positions) -> Rule:
        """Each condition in turn is chosen again, given the others."""
        for _ in range(len(rule.tests) * (len(rule.tests) > 1)):
            rest = rule.tests[1:]
            tried = self._tried(rest, open)
            rule = max([Rule(rule.merit, (*rest, rule.tests[0])), *self._best(tried, tried.gain / tried.weight, 1)])
        return rule

    def _binned(self, at: int, values: NDArray[Any], rows: Positions, members: Positions) -> NDArray[Any]:
        if isinstance(self.terms[at], Choice):
            return np.where(values[rows] < 0, _NONE, values[rows])
        cuts, values = np.unique(values[members][np.isfinite(values[members])]), values[rows]
        if len(cuts) >= BINS // 2:
            cuts = cuts[np.linspace(0, len(cuts) - 1, BINS // 2 - 1).round().astype(int)]
        self._cuts[at], below = cuts, cuts.searchsorted(values)
        return np.where(np.isnan(values), _NONE, 2 * below + (np.append(cuts, np.nan)[below] == values))

    def _tried(self, tests: tuple[Test, ...], open: Positions) -> _Tried:
        rows, steps, is_choice = self.covered(tests, open), np.arange(_NONE), self._most[:, None] > 0
        sums = np.array(
            [self._sums(some, line) for some, line in ((rows[self.gain[rows] > 0], self.gain), (rows, self.weight))]
        )
        order = np.where(is_choice, np.argsort(-sums[0] / (sums[1] + 1), kind="stable"), steps)
        rising = np.take_along_axis(sums, order[None], 2).cumsum(2)
        gain, weight = np.stack([rising, sums[..., ::-1].cumsum(2)[..., ::-1]], 2)
        owed = (
            sum(CONDITION_COST + (len(test.bins) - 1) * self._costs[test.term] for test in tests)
            + steps * self._costs[:, None]
        )
        at_cut = (steps % 2 == 1) & (sums[0] > 0) & ~is_choice
        gain = (gain - owed[:, None]).clip(0) * np.stack([at_cut | (steps < self._most[:, None]), at_cut], 1)
        kept = self._worth * np.prod([CONDITION_KEEPS * self._worth[test.term] for test in tests])
        return _Tried(tests, order, gain, weight + PRIOR_ROWS, kept[:, None, None])

    def _sums(self, rows: Positions, line: Floats) -> Floats:
        places = self._bins[rows] + BINS * np.arange(len(self.terms))
        sums = np.bincount(places.ravel(), line[rows].repeat(len(self.terms)), BINS * len(self.terms))
        return np.asarray(sums, float).reshape(-1, BINS)[:, :_NONE]

    def _best(self, tried: _Tried, quality: Floats, count: int) -> Iterator[Rule]:
        """Each term offers its best on each side."""
        merits = (tried.gain * tried.kept * quality).reshape(-1, _NONE)
        for line in np.argsort(-merits.max(1), kind="stable")[:count].tolist():
            (term, over), last = divmod(line, 2), int(merits[line].argmax())
            if merits[line, last] > 0:
                bins = tuple(range(last, _NONE) if over else tried.order[term, : last + 1].tolist())
                test = Test(term, 0 if self._most[term] else 2 * over - 1, bins)
                yield Rule(float(merits[line, last]), (*tried.tests, test))
