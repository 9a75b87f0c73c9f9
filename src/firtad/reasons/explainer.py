"""One to three reasons for a row, in plain words."""

import numpy as np
from numpy.typing import NDArray

from firtad.model.fitted import Model
from firtad.reasons.contributions import Contributions, same_cells, typical_row
from firtad.tables.rows import FIRST_LEVEL, Rows


class Explainer:
    def __init__(self, model: Model, population: Rows | None = None, known: Rows | None = None) -> None:
        self.model, self.contributions = model, Contributions(model)
        self.population = model.sample if population is None else population
        self.known = model.known if known is None else known

    def reasons(self, rows: Rows) -> list[list[str]]:
        result = []
        for at, shares in enumerate(self.contributions.of(rows)):
            cells = self._cells(rows[at : at + 1])
            names = [self.model.schema.columns[column].name for column in np.argsort(-shares)]
            result.append([f"{name} = {cells[name]}" for name in names if name in cells][:3])
        return result

    def nearest_known(self, rows: Rows) -> NDArray[np.intp]:
        if not len(self.known):
            return np.full(len(rows), -1)
        return np.array([same_cells(self.known, rows[at : at + 1]).sum(0).argmax() for at in range(len(rows))], int)

    def typical(self) -> dict[str, str]:
        return self._cells(typical_row(self.population))

    def _cells(self, row: Rows) -> dict[str, str]:
        schema = self.model.schema
        cells = {f.column: f"{value + f.origin:g}" for f, value in zip(schema.numbers, row.numbers[:, 0], strict=True)}
        for feature, code in zip(schema.categories, row.codes[:, 0], strict=True):
            cells[feature.column] = feature.spellings[code - FIRST_LEVEL] if code >= FIRST_LEVEL else "other"
        return cells
