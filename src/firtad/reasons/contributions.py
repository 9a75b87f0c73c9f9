"""Each column's share of the gap between a row's score and an ordinary row's."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.reasons.shapley import design
from firtad.summaries.cells import differences

PLAYERS = 40
"""The most features that are weighed one by one."""
REMEMBERED_ROWS, WEIGHED_ROWS = 1024, 16


class Effects(NamedTuple):
    """For each feature of one row."""

    shares: NDArray[np.float64]  # its Shapley value
    falls: NDArray[np.float64]  # how far the score falls when it alone is reset


class Contributions:
    """Scores mixtures of a row and a reference row. A column thus counts even when another says the same thing."""

    def __init__(self, model: Model) -> None:
        self.model, self.reference = model, model.summary.reference
        self.features = model.schema.features
        position = {column.name: at for at, column in enumerate(model.schema.columns)}
        reads = [(at, position[name]) for at, feature in enumerate(self.features) for name in feature.columns]
        self._reader, self._read = np.array(reads).T
        self._about = defaultdict[Any, list[int]](list)
        for at, feature in enumerate(self.features):
            for topic in feature.topics:
                self._about[topic].append(at)
        self._remembered = lru_cache(REMEMBERED_ROWS)(self._weigh)

    def by_feature(self, row: Rows) -> Effects:
        """Each row is scored apart from the others, so that not even rounding depends on the batch."""
        return self._remembered(row.numbers.astype(np.float32).tobytes(), row.codes.astype(np.int16).tobytes())

    def by_column(self, rows: Rows) -> NDArray[np.float64]:
        """[rows, input columns]. A feature that reads several columns splits its share evenly."""
        table = np.zeros((len(rows), len(self.model.schema.columns)))
        for at, shares in enumerate(table):
            each = self.by_feature(rows[at : at + 1]).shares / np.bincount(self._reader)
            np.add.at(shares, self._read, each[self._reader])
        return table

    def votes(self, rows: Rows) -> NDArray[np.float64]:
        """Each input column's share. Each row has one vote, which it splits among the columns that raise its score."""
        raising = self.by_column(rows).clip(0)
        votes = (raising / raising.sum(1, keepdims=True).clip(1e-9)).sum(0)
        return np.asarray(votes / max(votes.sum(), 1e-9))

    def overlapping(self, features: list[int]) -> list[int]:
        """The features that share a topic with one of these."""
        return [other for at in features for topic in self.features[at].topics for other in self._about[topic]]

    def _weigh(self, numbers: bytes, codes: bytes) -> Effects:
        row = Rows(np.frombuffer(numbers, np.float32)[:, None], np.frombuffer(codes, np.int16)[:, None])
        effects = np.zeros((2, len(self.features)))
        differing = np.flatnonzero(differences(self.model.schema, self.reference, row))
        if len(differing):
            chosen = self._shortlist(row, differing)
            rest = np.setdiff1d(differing, chosen)  # these play as one, and split their share evenly
            player = np.zeros(len(self.features), int)
            player[chosen], player[rest] = np.arange(len(chosen)), len(chosen)
            coalitions, weights = design(int(player.max()) + 1)
            scores = self._scores(row, coalitions[player])
            left_out = ~coalitions & ((~coalitions).sum(0) == 1)
            values = np.array([weights @ scores, left_out @ (scores[coalitions.all(0)] - scores)])
            effects[:, differing] = (values / np.bincount(player[differing]))[:, player[differing]]
        return Effects(*effects)

    def _shortlist(self, row: Rows, features: NDArray[np.intp]) -> NDArray[np.intp]:
        """Try blocks of features, each alone and each left out, and keep the quarter that raises the score most."""
        while len(features) > PLAYERS:
            block = np.arange(len(features)) * PLAYERS // len(features)
            alone = np.zeros((len(self.features), PLAYERS), bool)
            alone[features, block] = True
            scores = self._scores(row, np.hstack([alone, ~alone]))
            order = np.argsort((scores[PLAYERS:] - scores[:PLAYERS])[block], kind="stable")
            features = np.sort(features[order[: max(PLAYERS, len(features) // 4)]])
        return features

    def _scores(self, row: Rows, kept: NDArray[np.bool_]) -> NDArray[np.float64]:
        return self.model.assess(_mixed(row, self.reference, kept)).score


def leading_column(model: Model, rows: Rows, blamed: Callable[[str], str] = str) -> tuple[str, float]:
    """The column that raises these rows' scores most, and its share of all that raises them. A few rows suffice."""
    votes = Contributions(model).votes(rows[:: -(-len(rows) // WEIGHED_ROWS)])
    shares = defaultdict[str, float](float)
    for column, vote in zip(model.schema.columns, votes.tolist(), strict=True):
        shares[blamed(column.name)] += vote
    return max(shares.items(), key=lambda item: item[1])


def contribution_table(model: Model, rows: Rows) -> pl.DataFrame:
    """One column for each input column, in units of the score. A column that the model leaves out contributes 0."""
    table = Contributions(model).by_column(rows)
    return pl.DataFrame({column.name: table[:, at] for at, column in enumerate(model.schema.columns)})


def _mixed(rows: Rows, others: Rows, kept: NDArray[np.bool_]) -> Rows:
    """The cells of `rows` where `kept`, [features, rows], is true, and those of `others` elsewhere."""
    split = len(rows.numbers)
    return Rows(np.where(kept[:split], rows.numbers, others.numbers), np.where(kept[split:], rows.codes, others.codes))
