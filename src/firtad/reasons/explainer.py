"""One to three reasons for a row. The model's contributions choose the columns, and counts of rows supply the words."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.category import Code
from firtad.features.clues import Cases, Clue
from firtad.features.links import Link
from firtad.features.number import NumberFeature
from firtad.features.rows import Rows
from firtad.features.trend import Trend
from firtad.model.fitted import Model
from firtad.reasons.contributions import PLAYERS, Contributions
from firtad.reasons.wording import Record, Wording
from firtad.summaries.cells import differences
from firtad.summaries.patterns import Pattern, Population
from firtad.summaries.search import Search
from firtad.tables.cells.text import plural
from firtad.tables.columns.forms import Forms

MOST_REASONS = 3
LEAST_GAP = 0.1
"""There is nothing to explain unless some column, or all of them together, raise the score by this much."""
LEAST_SHARE = 0.15
"""Of the largest contribution, for a feature to give a reason."""
STRIKING, WEAK = 0.03, 0.1
"""Shares of the rows that have a value, or go beyond it. A weak one is called so, unless a pattern backs it."""
ORDINARY = "nothing stands out: the row scores like an ordinary one"


class Reason(NamedTuple):
    text: str
    columns: tuple[str, ...]  # those that it names, the one that it was chosen for first
    pattern: Pattern | None = None  # the likeness with known cases that it cites


class Explainer:
    """Rows are compared with `population` and `known`, or without them with the summary that the model keeps.

    `sampled` says that the population given is only a part of the table, and the reasons then say so too.
    With `cases`, a link names the known case.
    """

    def __init__(
        self,
        model: Model,
        population: Rows | None = None,
        known: Rows | None = None,
        *,
        sampled: bool = False,
        cases: Cases | None = None,
        noun: str = "row",
    ) -> None:
        self._places = places = {feature.name: at for at, feature in enumerate(model.schema.features)}
        self._cases, self._spokesmen = (
            cases,
            [at if f.spokesman == f.name else places[f.spokesman] for at, f in enumerate(model.schema.features)],
        )
        self.model, self.contributions, self.groups = model, Contributions(model), model.scorer.groups()
        self.known = model.summary.typical[:0] if known is None else known
        self.patterns: Population = model.summary
        if population is not None:
            self.patterns = Search(model.schema, population, self.known)
        self.wording = Wording(model.schema, self.patterns, "sampled " * (sampled or population is None) + plural(noun))

    def reasons(self, rows: Rows, records: Sequence[Record] | None = None) -> list[list[str]]:
        """`records` holds the same rows by column name. Only they know a rare category, a key or a text."""
        return [[reason.text for reason in reasons] for reasons in self.explain(rows, records)]

    def explain(self, rows: Rows, records: Sequence[Record] | None = None) -> list[list[Reason]]:
        return [
            list(islice(self._reasons(rows[at : at + 1], records[at] if records else {}, unusual), MOST_REASONS))
            or [Reason(ORDINARY, ())]
            for at, unusual in enumerate(self.model.assess(rows).unusual)
        ]

    def nearest_known(self, rows: Rows, forms: Forms | None = None) -> NDArray[np.intp]:
        """Positions in `known`, or -1 if it is empty. The columns that raise the row's score count most.

        With the rows' `forms`, so does a key that links a row to a case.
        """
        nearest, features = np.full(len(rows), -1), self.model.schema.features
        links = {
            at: (link.values(forms), link.sources(self._cases.forms))
            for at, link in enumerate(features)
            if type(link) is Link and forms and self._cases
        }
        for at in range(len(rows) if len(self.known) else 0):
            row = rows[at : at + 1]
            raising = self.contributions.by_feature(row).shares.clip(0)
            unlinked = sum(raising[line] * (theirs != own[at]) for line, (own, theirs) in links.items())
            raising[self.model.schema.clues] = 0
            weights = raising + (raising.mean() / 2 or 1)
            nearest[at] = (weights @ differences(self.model.schema, self.known, row) + unlinked).argmin()
        return nearest

    def typical(self) -> dict[str, str]:
        """Each used column's typical value. For a date, that is a time of day, a weekday or both."""
        values: dict[str, list[str]] = {}
        for at, feature in enumerate(self.wording.features):
            if not (isinstance(feature, NumberFeature) and feature.is_derived):
                others = [] if isinstance(feature, Code) else values.get(feature.column, [])  # a median code is no use
                values[feature.column] = [feature.value(self.patterns.typical.line(at)[0]), *others]
        names = (column.name for column in self.model.schema.columns if column.name in values)
        return {name: " ".join(dict.fromkeys(values[name])) for name in names}

    def _reasons(self, row: Rows, record: Record, unusual: bool) -> Iterator[Reason]:
        spokesmen = [*self._spokesmen]
        for at, trend in enumerate(self.wording.features):
            if isinstance(trend, Trend) and trend.weights and record:  # its leading column speaks for it
                spokesmen[at] = self._places[trend.leading(self.model.schema.forms([record]))]
        shares, falls = (np.bincount(spokesmen, line, len(line)) for line in self.contributions.by_feature(row))
        if max(shares.sum(), shares.max()) <= LEAST_GAP:
            return
        # Of two features with equal shares, the one that the score cannot do without is the better reason.
        strengths = shares + np.where(shares > 0, falls.clip(0), 0)
        order = np.argsort(-strengths, kind="stable")
        leading = order[shares[order] >= LEAST_SHARE * shares.max()].tolist()
        clashing = order[:PLAYERS].tolist() if unusual else leading[: MOST_REASONS + 1]
        free = shares >= 0  # a typical value contributes nothing, but it may be half of a combination
        for at in leading:
            if free[at]:
                pairs = [(at, other) for other in leading[: MOST_REASONS + 1] if other != at]
                groups = [group for group in (*pairs, *self.groups) if at in group and free[list(group)].all()]
                partners = [other for other in clashing if other != at and free[other]]
                text, named, pattern = self._reason(row, record, at, groups, partners)
                free[self.contributions.overlapping(named)] = False
                columns = (name for feature in named for name in self.wording.features[feature].columns)
                yield Reason(text, tuple(dict.fromkeys(columns)), pattern)

    def _reason(
        self, row: Rows, record: Record, at: int, groups: list[tuple[int, ...]], partners: list[int]
    ) -> tuple[str, list[int], Pattern | None]:
        """The words for one feature, the features that they name, and the pattern of known cases that they cite."""
        words = self.wording
        if isinstance(clue := words.features[at], Clue):
            forms = self.model.schema.forms([record]) if record else None
            return clue.evidence(forms, record, self._cases) if forms else clue.statement(0, False), [at], None
        if pattern := self.patterns.best(row, groups):
            named = sorted(pattern.features, key=lambda feature: feature != at)
            return f"{words.combination(pattern, named, row, record)}: {words.counts(pattern)}", named, pattern
        cell, (comparison, rarity) = words.cell(at, row, record), words.comparison(at, row)
        if pattern := self.patterns.best(row, [(at,), (at, at)]):
            return f"{cell}: {words.single(pattern, comparison)}", [at], pattern
        if rarity > STRIKING and (clashes := self.patterns.clashes(row, at, partners)):
            clash = min(clashes, key=lambda pattern: (pattern.rows, pattern.log_p))
            named = sorted(clash.features, key=lambda feature: feature != at)
            return f"{words.combination(clash, named, row, record)}: {words.clash(clash)}", named, None
        return f"{cell}: {comparison}{'; weak on its own' if rarity > WEAK else ''}", [at], None
