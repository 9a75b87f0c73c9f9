"""Features that fill a line of codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, singledispatch
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firtad.features.base import Feature
from firtad.features.rows import FIRST_LEVEL, MISSING, OTHER
from firtad.tables.cells.series import plain
from firtad.tables.cells.text import BLANKS, normalise, short
from firtad.tables.cells.units import denominations
from firtad.tables.columns.drift import grown
from firtad.tables.columns.levels import FEWEST_ROWS, MOST_LEVELS


@dataclass(frozen=True)
class CategoryFeature(Feature):
    """A column's own category."""

    kind = "category"

    levels: tuple[str, ...] = ()  # normalised; code = FIRST_LEVEL + position
    spellings: tuple[str, ...] = ()  # the user's commonest spelling of each level
    other: float = 0.0  # share of training rows with a category that is not listed

    def compute(self, *columns: Any) -> Any:
        return columns[0].mapped(self.codes_of)

    def is_empty(self, cells: Any) -> Any:
        return cells == MISSING

    def is_rare(self, cell: float) -> bool:
        return cell == OTHER

    def spell(self, cell: float) -> str:
        return "a rare value" if cell == OTHER else short(self.spellings[int(cell) - FIRST_LEVEL])

    def drift(self, line: NDArray[Any]) -> list[str]:
        return super().drift(line) + grown(self.column, "a new or rare category", line == OTHER, self.other)

    @cached_property
    def _lookup(self) -> dict[str, int]:
        """Each level's code under its normalised text, and under its usual spelling as a short cut."""
        return {text: code for texts in (self.spellings, self.levels) for code, text in enumerate(texts, FIRST_LEVEL)}

    def codes_of(self, values: Sequence[Any]) -> list[int]:
        return [(isinstance(value, str) and self._lookup.get(value)) or self._code(value) for value in values]

    def _code(self, value: Any) -> int:
        key = normalise(plain(value))
        return self._lookup.get(key, MISSING if key in BLANKS else OTHER)


@dataclass(frozen=True)
class Code(CategoryFeature):
    """Whole numbers as categories, beside their reading as a number. So 5813 can differ from 5812 and from 5814."""

    kind = "code"

    @classmethod
    def among(cls, column: str, values: NDArray[Any], counts: NDArray[Any], missing: float) -> Self:
        listed = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        listed = np.sort(listed[(counts[listed] >= FEWEST_ROWS) & (values[listed] < 2**24)])
        levels, other = tuple(f"{value:.0f}" for value in values[listed]), 1 - counts[listed].sum() / counts.sum()
        return cls(f"{column} (code)", column, missing, levels, levels, float(other * (1 - missing)))

    def compute(self, *columns: Any) -> Any:
        codes = looked_up(columns[0].astype(np.float32), self._values)
        return np.where(np.isnan(columns[0]), MISSING, codes)

    def drift(self, line: NDArray[Any]) -> list[str]:
        return grown(self.column, "a new or rare code", line == OTHER, self.other)

    @cached_property
    def _values(self) -> NDArray[np.float32]:
        return np.array(self.levels, np.float32)


@dataclass(frozen=True)
class Denomination(CategoryFeature):
    """The currency, or the unit, in which a column of amounts gives each of them."""

    kind = "denomination"
    source = "forms"

    any_unit: bool = False

    def compute(self, *columns: Any) -> Any:
        return denominations(columns[0].cells(self.column), any_unit=self.any_unit).mapped(self.codes_of)

    @property
    def subject(self) -> str:
        return f"the {'unit' if self.any_unit else 'currency'} of {short(self.column)}"


@singledispatch
def looked_up(values: Any, levels: NDArray[np.float32]) -> Any:
    """The code of each value among the rising levels. The ONNX export registers its own."""
    if len(levels) and levels[-1] < len(values):  # a table is then quicker than a search for each
        places = levels.searchsorted(np.arange(levels[-1] + 1)).take(values.astype(np.intp), mode="clip")
    else:
        places = levels.searchsorted(values)
    return np.where(np.append(levels, np.nan)[places] == values, FIRST_LEVEL + places, OTHER)
