"""Cells, conditions and patterns in plain words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from firtad.model.fitted import Model
from firtad.reasons.cells import features_of, line_of, typical_row
from firtad.reasons.conditions import Condition, is_binary
from firtad.reasons.figures import number, rank, share, short
from firtad.reasons.patterns import Pattern
from firtad.tables.rows import FIRST_LEVEL, MISSING, OTHER, Rows
from firtad.tables.schema import CategoryFeature
from firtad.tables.text import find_column, has_column, spell

Record = Mapping[str, Any]
DIRECTIONS = {
    ("", True): ("above", "highest"),
    ("", False): ("below", "lowest"),
    ("hour", True): ("later than", "latest"),
    ("hour", False): ("earlier than", "earliest"),
}
SAMPLED = 10_000
"""The most rows that a typical value is taken from."""


class Wording:
    def __init__(self, model: Model, population: Rows, known: int, noun: str) -> None:
        self.sample, self.population, self.known, self.noun = model.sample, population, known, noun
        self.features = features_of(model.schema)
        self.flags = {column.name for column in model.schema.columns if column.role == "flag"}
        self.typical = typical_row(population if len(population) <= SAMPLED else model.sample)

    def value(self, at: int, cell: float) -> str:
        feature = self.features[at]
        if self._is_empty(at, cell):
            return "empty"
        if isinstance(feature, CategoryFeature):
            return "a rare value" if cell == OTHER else short(feature.spellings[int(cell) - FIRST_LEVEL])
        if feature.column in self.flags:
            return "yes" if cell else "no"
        return f"{cell:02.0f}:00-{cell:02.0f}:59" if feature.part else number(feature, cell)

    def cell(self, at: int, row: Rows, record: Record) -> str:
        """The column's name with the row's value."""
        cell, column = float(line_of(row, at)[0]), self.features[at].column
        if self._is_rare(at, cell) and has_column(column, record):
            return f"{short(column)} = {short(spell(record[find_column(column, record)]))} (a rare or new value)"
        return self._named(at, cell)

    def comparison(self, at: int, row: Rows) -> tuple[str, float]:
        """How the row's value stands among the population's, and the share of rows that go as far."""
        cell, line = line_of(row, at)[0], line_of(self.population, at)
        if not self._is_measure(at, cell):
            count = np.count_nonzero(np.isnan(line) if np.isnan(cell) else line == cell)
            words = share(int(count), len(line), self.noun)
            return f"{words} have such values" if self._is_rare(at, cell) else words, count / len(line)
        filled = int(np.count_nonzero(~np.isnan(line)))
        below, above = int(np.count_nonzero(line < cell)), int(np.count_nonzero(line > cell))
        passed, usual = max(below, above), float(line_of(self.typical, at)[0])
        if not passed:
            return f"{share(filled, len(line), self.noun)} have a value", filled / len(line)
        beyond, extreme = DIRECTIONS[self.features[at].part, below >= above]
        noun = self.noun if filled == len(line) else f"{self.noun} with a value"
        words = f"{beyond} {rank(passed, filled, noun)}"
        if passed == filled - 1 and not min(below, above):
            words = f"the {extreme} of {filled:,} {noun}"
        typical = "mostly empty" if np.isnan(usual) else f"typical {self.value(at, usual)}"
        return f"{words} ({typical})", (filled - passed) / len(line)

    def single(self, pattern: Pattern, comparison: str) -> str:
        """A pattern on one feature. For a category its counts say all that the comparison does."""
        limits = self._limits(pattern, pattern.features[0])
        return f"{comparison}; {self.counts(pattern, f' are {limits}, against')}" if limits else self.counts(pattern)

    def combination(self, pattern: Pattern, order: list[int], row: Rows, record: Record) -> str:
        parts = [(self.cell(at, row, record), self._limits(pattern, at)) for at in order]
        return _joined([f"{cell} ({limits})" if limits else cell for cell, limits in parts])

    def rule(self, pattern: Pattern) -> str:
        """A pattern apart from any row."""
        parts = {}
        for at, test, value in pattern.conditions:
            name, limits = short(self.features[at].column), self._limits(pattern, at)
            parts[at] = f"{name} {limits}" if limits else self._named(at, np.nan if test == "empty" else value)
        return _joined(list(parts.values()))

    def counts(self, pattern: Pattern, link: str = ",") -> str:
        rows = share(pattern.rows, len(self.population), self.noun).replace("% of rows", "% of all rows")
        return f"{pattern.known:,} of {self.known:,} known cases{link} {rows}"

    def clash(self, pattern: Pattern) -> str:
        return f"each is common, but they come together in {share(pattern.rows, len(self.population), self.noun)}"

    def _named(self, at: int, cell: float) -> str:
        name, part = short(self.features[at].column), self.features[at].part
        if self._is_empty(at, cell) or self._is_rare(at, cell):
            return f"{name} is {self.value(at, cell)}"
        plain = self._is_measure(at, cell) and not name[-1:].isdigit()  # "V1 2" would read as one number
        link = {"hour": " at ", "weekday": " on a ", "": " " if plain else " = "}[part]
        return f"{name}{link}{self.value(at, cell)}"

    def _limits(self, pattern: Pattern, at: int) -> str:
        return " and ".join(
            self._limit(c) for c in pattern.conditions if c.feature == at and c.test not in ("is", "empty")
        )

    def _limit(self, condition: Condition) -> str:
        if condition.test == "filled":
            return "not empty"
        if self.features[condition.feature].part:
            hour = condition.value
            return (
                f"from {np.floor(hour) + 1:02.0f}:00"
                if condition.test == "over"
                else f"before {np.ceil(hour):02.0f}:00"
            )
        return f"{condition.test} {self.value(condition.feature, condition.value)}"

    def _is_empty(self, at: int, cell: float) -> bool:
        return cell == MISSING if isinstance(self.features[at], CategoryFeature) else bool(np.isnan(cell))

    def _is_rare(self, at: int, cell: float) -> bool:
        return isinstance(self.features[at], CategoryFeature) and cell == OTHER

    def _is_measure(self, at: int, cell: float) -> bool:
        """A number to be ranked, unlike a category, an empty cell, or one side of a column of 0 and 1."""
        if isinstance(self.features[at], CategoryFeature) or np.isnan(cell):
            return False
        return cell not in (0, 1) or not is_binary(line_of(self.sample, at))


def _joined(parts: list[str]) -> str:
    return " with ".join(filter(None, [parts[0], " and ".join(parts[1:])]))
