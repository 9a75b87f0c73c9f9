"""What a table's records look like, so that other rows can be told from them. Cells are text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.text import NO_VALUE, fold
from firtad.tables.files.layout import is_number, is_value

_HEAD_ROWS, _TRIED, _MOST_COLUMNS = 1000, 20, 100

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Shape:
    usual: list[str]  # the columns that the fullest rows fill. The first of them leads a row
    values: list[str]  # those that hold numbers or dates
    numbers: list[str]
    model: pl.DataFrame  # some of the fullest rows

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Self:
        head = frame[:_HEAD_ROWS, :_MOST_COLUMNS]
        counts = filled(head, head.columns).sum(0)
        model = head.filter(counts >= np.quantile(counts, 0.8)) if len(head) else head
        values, numbers = list[str](), list[str]()
        for column in model:
            cells = [*map(fold, column.drop_nulls().gather_every(column.count() // _TRIED + 1))]
            if cells := [cell for cell in cells if cell not in NO_VALUE]:
                others = [cell for cell in cells if not is_number(cell)]
                numbers += [column.name] * (len(others) < 0.2 * len(cells))
                values += [column.name] * (sum(not is_value(cell) for cell in others) < 0.2 * len(cells))
        return cls([column.name for column in model if column.count() > 0.9 * len(model)], values, numbers, model)

    @property
    def descriptive(self) -> list[str]:
        return [name for name in self.usual if name not in self.numbers]

    @cached_property
    def ids(self) -> list[str]:
        """Columns of single words with a digit, which no line continues."""
        return [name for name, (spaced, numbered, _) in self._looks.items() if numbered and not spaced]

    def is_foreign(self, name: str, cell: str) -> bool:
        """Whether a cell is words of a kind that its column does not hold."""
        if is_value(folded := fold(cell)) or folded in NO_VALUE:
            return False
        if name in self.values or name not in self.usual:
            return True
        spaced, numbered, longest = self._looks[name]
        if (" " in folded and not spaced) or (numbered and not any(map(str.isdigit, folded))):
            return True
        return folded.endswith(":") or len(folded) > 1.5 * longest + 5

    @cached_property
    def _looks(self) -> dict[str, tuple[bool, bool, int]]:
        """Whether any cell has a space, whether all have a digit, and the length of the longest."""
        texts = {name: self.model[name].drop_nulls().str.strip_chars() for name in self.usual}
        return {
            name: (own.str.contains(" ").any(), own.str.contains("[0-9]").all(), own.str.len_chars().to_numpy().max())
            for name, own in texts.items()
        }


def filled(frame: pl.DataFrame, names: list[str]) -> Mask:
    """[columns, rows]"""
    lines = [frame[name].is_not_null().to_numpy() if frame[name].has_nulls() else np.True_ for name in names]
    return np.array([np.broadcast_to(line, len(frame)) for line in lines], bool).reshape(len(names), len(frame))
