"""Split a list into groups. Each rule takes the rows that it covers, and the next is sought among the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rounding import roundest
from firtad.groups.search import Positions, Search
from firtad.groups.sql import Origin
from firtad.groups.terms import Condition, Floats, Limit, Term

MOST_GROUPS, TRIES = 8, 12
OTHER = "other"
"""The group of a listed row that meets no rule."""
FEWEST, LEAST_MERIT, LEAST_LIFT = 2, 1.0, 2
"""A group's listed rows and known cases; its merit, as in search.py; and its share of the members over that of rows."""
LOOSE = 10
"""A rule is loose with so many rows for each member, if known cases are also so many times rarer than in the best."""
SLACK = 0.05
"""The share by which a round limit may add to a rule's rows."""

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Group:
    letter: str
    conditions: tuple[Condition, ...]
    listed: int
    known: int
    cleared: int
    rows: int  # of the table, that meet this rule and no earlier one

    @property
    def rule(self) -> str:
        return " and ".join(condition.words() for condition in self.conditions)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for condition in self.conditions for column in condition.term.columns))

    @property
    def label(self) -> str:
        return f"{self.letter}: {self.rule}"


class Standing(NamedTuple):
    """Of each row at hand."""

    listed: Mask
    known: Mask
    cleared: Mask
    stands_for: Floats  # rows of the table
    members: Positions  # the list's first rows and the known cases
    searched: Positions  # rules are sought on these rows, and counted on all
    gain: Floats  # of each searched row; see Search
    weight: Floats


def split(terms: Sequence[Term], standing: Standing) -> tuple[list[Group], NDArray[np.intp]]:
    """The groups, and each row's position among them or -1."""
    groups, group_of = list[Group](), np.full(len(standing.listed), -1)
    members, searched, gain, weight = standing[-4:]
    if not terms or len(members) < FEWEST:
        return groups, group_of
    search = Search(terms, searched, members, gain, weight)
    for _ in range(TRIES):
        open = np.flatnonzero(group_of[searched] < 0)
        if len(groups) == MOST_GROUPS or not (rule := search.best(open)) or rule.merit < LEAST_MERIT:
            break
        tests = sorted(rule.tests, key=lambda test: (test.sign != 0, test.term, -test.sign))
        conditions, covered = _rounded([*map(search.condition, tests)], group_of < 0)
        listed, known, cleared = (int((covered & mask).sum()) for mask in standing[:3])
        rows = round(standing.stands_for[covered].sum())
        group = Group(ascii_uppercase[len(groups)], conditions, listed, known, cleared, rows)
        stands_out = covered[members].sum() >= FEWEST and covered[members].mean() > LEAST_LIFT * covered.mean()
        if listed and stands_out and not _is_loose(group, groups):
            group_of[covered] = len(groups)
            groups.append(group)
        else:
            gain[search.covered(tests, open)] = 0
    return groups, group_of


def _is_loose(group: Group, earlier: Sequence[Group]) -> bool:
    """It would swamp the query with rows that neither the list nor the known cases vouch for."""
    best = max((one.known / one.rows for one in earlier), default=0)
    return group.rows > LOOSE * (group.listed + group.known) and group.rows * best > LOOSE * group.known


def _rounded(conditions: list[Condition], open: Mask) -> tuple[tuple[Condition, ...], Mask]:
    """Each limit moves past its last member to the roundest number that lets few other rows in."""
    values = [condition.term.values() for condition in conditions]
    holds = [
        one.holds(line) | (line == one.value if isinstance(one, Limit) else False)
        for one, line in zip(conditions, values, strict=True)
    ]
    for at, limit in enumerate(conditions):
        if isinstance(limit, Limit):
            others = np.logical_and.reduce([open, *holds[:at], *holds[at + 1 :]])
            conditions[at] = _round_limit(limit, values[at], others)
            holds[at] = conditions[at].holds(values[at])
    return tuple(conditions), np.logical_and.reduce([open, *holds])


def _round_limit(limit: Limit, values: Floats, others: Mask) -> Limit:
    values, edge = limit.sign * values, limit.sign * limit.value
    outside = np.sort(values[others & (values < edge) & np.isfinite(values)])[::-1]
    spare = min(math.ceil(SLACK * (others & (values >= edge)).sum()), len(outside) - 1)
    low = outside[spare] if len(outside) else edge - max(abs(edge), 1)
    high = edge - (edge - low) / 1000
    unit = next((unit for unit in limit.term.units if np.ceil(low / unit) * unit <= high), limit.term.units[-1])
    value = float(f"{roundest(*np.array([low, high, high]) / unit) * unit:.12g}")
    return limit._replace(value=limit.sign * value + 0.0)


def query(groups: Sequence[Group], origin: Origin) -> str:
    conditions = [condition for group in groups for condition in group.conditions]
    rules = [(group.label, "\n    AND ".join(one.sql() for one in group.conditions)) for group in groups]
    steps = (step for one in conditions for step in one.term.steps)
    return origin.query(rules, steps, (column for group in groups for column in group.columns))
