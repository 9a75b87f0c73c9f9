"""Cells that say something, but not the number or date that their column holds."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.column import Column
from firtad.tables.cells.parsing import cell_at, stray_rows
from firtad.tables.cells.series import Cells
from firtad.tables.cells.text import quoted, spell

_QUOTED = 3


class Strays:
    """Counts them, over any number of batches."""

    def __init__(self) -> None:
        self._counts, self._words = Counter[Column](), defaultdict[Column, list[str]](list)

    def add(self, column: Column, cells: Cells, values: NDArray[Any]) -> None:
        if column.role in ("number", "date") and not isinstance(cells, np.ndarray):
            rows = stray_rows(cells, values).tolist()
            self._counts[column] += len(rows)
            words = {*self._words[column], *(spell(cell_at(cells, row)) for row in rows)}
            self._words[column] = sorted(words)[: _QUOTED + 1]

    def notes(self) -> list[str]:
        return [
            f"Column {quoted(column.name)} holds {column.role}s, so {count:,} of its cells count as empty: "
            f"{', '.join(map(quoted, words[:_QUOTED]))}{' and others' if len(words) > _QUOTED else ''}."
            for column, count in self._counts.items()
            if (words := self._words[column])
        ]
