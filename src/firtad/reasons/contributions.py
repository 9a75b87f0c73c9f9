"""Each column's share of the gap between a row's score and a typical row's."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.model.fitted import Model
from firtad.reasons.shapley import design
from firtad.tables.rows import MISSING, Rows

PLAYERS = 40
"""The most columns that are weighed one by one."""


class Contributions:
    """Scores mixtures of a row and the typical row. A column thus counts even when another says the same thing."""

    def __init__(self, model: Model) -> None:
        self.model, self.typical = model, typical_row(model.sample)
        schema = model.schema
        position = {column.name: at for at, column in enumerate(schema.columns)}
        self.owner = np.array([position[feature.column] for feature in (*schema.numbers, *schema.categories)])

    def of(self, rows: Rows) -> NDArray[np.float64]:
        """[rows, input columns]. Each row is scored apart, so that not even rounding depends on the batch."""
        table = np.zeros((len(rows), len(self.model.schema.columns)))
        for at, shares in enumerate(table):
            self._fill(shares, rows[at : at + 1])
        return table

    def _fill(self, shares: NDArray[np.float64], row: Rows) -> None:
        differing = np.unique(self.owner[~same_cells(row, self.typical)[:, 0]])
        if not len(differing):
            return
        chosen = self._shortlist(row, differing)
        rest = np.setdiff1d(differing, chosen)
        player = np.zeros(len(shares), int)
        player[chosen], player[rest] = np.arange(len(chosen)), len(chosen)
        coalitions, weights = design(player.max() + 1)
        values = weights @ self._scores(row, coalitions[player])
        shares[chosen] = values[: len(chosen)]
        shares[rest] = values[-1] / max(len(rest), 1)

    def _shortlist(self, row: Rows, columns: NDArray[np.intp]) -> NDArray[np.intp]:
        """Try blocks of columns, each alone and each left out, and keep the quarter that raises the score most."""
        while len(columns) > PLAYERS:
            block = np.arange(len(columns)) * PLAYERS // len(columns)
            alone = np.zeros((len(self.model.schema.columns), PLAYERS), bool)
            alone[columns, block] = True
            scores = self._scores(row, np.hstack([alone, ~alone]))
            effect = scores[:PLAYERS] - scores[PLAYERS:]
            columns = np.sort(columns[np.argsort(-effect[block], kind="stable")[: max(PLAYERS, len(columns) // 4)]])
        return columns

    def _scores(self, row: Rows, kept: NDArray[np.bool_]) -> NDArray[np.float64]:
        return self.model.assess(mixed(row, self.typical, kept[self.owner])).score


def contribution_table(model: Model, rows: Rows) -> pl.DataFrame:
    """One column for each input column, in units of the score. A column that the model leaves out contributes 0."""
    table = Contributions(model).of(rows)
    return pl.DataFrame({column.name: table[:, at] for at, column in enumerate(model.schema.columns)})


def typical_row(rows: Rows) -> Rows:
    """Each number's median and each category's commonest level. A cell that is mostly empty is typically empty."""
    filled = np.count_nonzero(~np.isnan(rows.numbers), axis=1)
    middle = np.where(2 * filled >= len(rows), (filled - 1) // 2, -1)  # empty cells sort last
    numbers = np.take_along_axis(np.sort(rows.numbers, axis=1), middle[:, None], 1)
    codes = [np.bincount(line, minlength=MISSING + 1).argmax() for line in rows.codes]
    return Rows(numbers, np.array(codes, np.int16)[:, None])


def same_cells(rows: Rows, row: Rows) -> NDArray[np.bool_]:
    """[features, rows]"""
    numbers = (rows.numbers == row.numbers) | (np.isnan(rows.numbers) & np.isnan(row.numbers))
    return np.vstack([numbers, rows.codes == row.codes])


def mixed(rows: Rows, others: Rows, kept: NDArray[np.bool_]) -> Rows:
    """The cells of `rows` where `kept`, [features, rows], is true, and those of `others` elsewhere."""
    split = len(rows.numbers)
    return Rows(np.where(kept[:split], rows.numbers, others.numbers), np.where(kept[split:], rows.codes, others.codes))
