"""Cells, conditions and patterns in plain words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from firtad.features.number import NumberFeature
from firtad.features.rows import Rows
from firtad.reasons.shares import rank, share
from firtad.summaries.conditions import Condition
from firtad.summaries.patterns import Pattern, Population
from firtad.tables.cells.text import counted, find_column, has_column, short, spell
from firtad.tables.schema import Schema

Record = Mapping[str, Any]


class Wording:
    def __init__(self, schema: Schema, population: Population, noun: str) -> None:
        self.features, self.population, self.noun = schema.features, population, noun

    def cell(self, at: int, row: Rows, record: Record) -> str:
        """The column's name with the row's value."""
        cell, feature = float(row.line(at)[0]), self.features[at]
        if feature.is_rare(cell) and has_column(feature.column, record):
            text = short(spell(record[find_column(feature.column, record)]))
            return f"{feature.subject} = {text} (a rare or new value)"
        return self._named(at, cell)

    def comparison(self, at: int, row: Rows) -> tuple[str, float]:
        """How the row's value stands among the population's, and the share of rows that go as far."""
        cell, feature, total = float(row.line(at)[0]), self.features[at], self.population.rows
        distribution = self.population.distribution(at)
        filled = distribution.filled
        below, equal, above = (0, total - filled, 0) if np.isnan(cell) else distribution.around(cell)
        if not (isinstance(feature, NumberFeature) and self._is_ranked(at, cell)):
            words = share(equal, total, self.noun)
            return f"{words} have such values" if feature.is_rare(cell) else words, equal / total
        passed, usual = max(below, above), float(self.population.typical.line(at)[0])
        if not passed:
            return f"{share(filled, total, self.noun)} have a value", filled / total
        beyond, extreme = feature.rising if below >= above else feature.falling
        noun = self.noun if filled == total else f"{self.noun} with a value"
        words = f"{beyond} {rank(passed, filled, noun)}"
        if equal == 1 and passed == filled - 1:
            words = f"the {extreme} of {filled:,} {noun}"
        typical = "mostly empty" if np.isnan(usual) else f"typical {feature.value(usual)}"
        return f"{words} ({typical})", (filled - passed) / total

    def single(self, pattern: Pattern, comparison: str) -> str:
        """A pattern on one feature. For a category its counts say all that the comparison does."""
        limits = self._limits(pattern, pattern.features[0])
        return f"{comparison}; {self.counts(pattern, f' are {limits}, against')}" if limits else self.counts(pattern)

    def combination(self, pattern: Pattern, order: list[int], row: Rows, record: Record) -> str:
        parts = [(self.cell(at, row, record), self._limits(pattern, at)) for at in order]
        return _joined([f"{cell} ({limits})" if limits else cell for cell, limits in parts])

    def counts(self, pattern: Pattern, link: str = ",") -> str:
        rows = share(pattern.rows, self.population.rows, self.noun)
        rows = rows if " " in self.noun else rows.replace("% of ", "% of all ")
        return f"{pattern.known:,} of {counted(self.population.known, 'known case')}{link} {rows}"

    def clash(self, pattern: Pattern) -> str:
        return f"each is common, but they come together in {share(pattern.rows, self.population.rows, self.noun)}"

    def _named(self, at: int, cell: float) -> str:
        return self.features[at].statement(cell, self._is_ranked(at, cell))

    def _limits(self, pattern: Pattern, at: int) -> str:
        return " and ".join(
            self._limit(c) for c in pattern.conditions if c.feature == at and c.test not in ("is", "empty")
        )

    def _limit(self, condition: Condition) -> str:
        feature = self.features[condition.feature]
        if condition.test == "filled" or not isinstance(feature, NumberFeature):
            return "not empty"
        return feature.limit(condition.value, over=condition.test == "over")

    def _is_ranked(self, at: int, cell: float) -> bool:
        """A number to be ranked, unlike a category, an empty cell, or one side of a column of 0 and 1."""
        if not isinstance(feature := self.features[at], NumberFeature) or np.isnan(cell):
            return False
        return feature.is_derived or cell not in (0, 1) or not self.population.distribution(at).binary


def _joined(parts: list[str]) -> str:
    return " with ".join(filter(None, [parts[0], " and ".join(parts[1:])]))
