"""Grow trees on bags of the known anomalies and a few unlabelled rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firtad.model.forest import Forest, ForestShape, features
from firtad.model.inputs import Inputs
from firtad.settings import Trees

INDICATORS = 128
"""The most categories that trees may ask about."""
KNOWN_IN_BAG = 1000
CLEARED_WEIGHT = 2.0


class Grower:
    """Rows come as in a Dataset: known anomalies, cleared rows, unlabelled rows."""

    def __init__(self, inputs: Inputs, known: int, cleared: int, options: Trees, seed: int) -> None:
        self.known, self.cleared, self.options, self.seed = known, cleared, options, seed
        self.indicators = _telling_categories(inputs.codes, known)
        table = features(inputs, *self.indicators).numpy()
        # Novelty is one feature among many but speaks for all, so it is offered for more of the splits.
        width, novelty = table.shape[1], len(inputs.numbers) - 1
        self.source = np.r_[np.arange(width), np.full(int(width**0.5 / 3), novelty)]
        self.table = table.take(self.source, 1)

    def suspicion(self, workers: int) -> NDArray[np.float64]:
        """The scouts' vote on each unlabelled row, from trees whose bag did not hold it."""
        first = self.known + self.cleared
        known, pool = np.arange(self.known), np.arange(first, len(self.table))

        def scout(number: int) -> NDArray[np.float64]:
            tree, bag = self._grow(known, pool, self.options.scout_ratio, -1 - number)
            say = np.ones(len(self.table))
            say[bag] = 0.01
            return np.stack([say * tree.value[:, 0, 0][tree.apply(self.table)], say])

        with ThreadPoolExecutor(workers) as threads:
            votes, voters = reduce(np.add, threads.map(scout, range(self.options.scouts)))
        return np.asarray(votes / voters)[first:]

    def forest(self, trusted: NDArray[np.bool_], taught: NDArray[np.bool_]) -> Forest:
        """Trees take turns among the lines of `taught`, [members, known].

        Half of them meet only `trusted` unlabelled rows. The rest meet all, since some suspects are hard normal cases.
        """
        pools = [self.known + self.cleared + np.flatnonzero(mask) for mask in (trusted, np.ones_like(trusted))]
        trees = []
        for number in range(self.options.trees):
            turn, member = divmod(number, len(taught))
            trees.append(self._grow(np.flatnonzero(taught[member]), pools[turn % 2], self.options.ratio, number)[0])
        return _as_arrays(trees, self.source, self.indicators)

    def _grow(self, known: NDArray[Any], pool: NDArray[Any], ratio: int, number: int) -> tuple[Any, NDArray[Any]]:
        from sklearn import config_context  # scoring alone need not wait for this import
        from sklearn.tree import ExtraTreeRegressor

        random = np.random.default_rng([self.seed, number % 2**32])

        def some(rows: NDArray[Any], most: int) -> NDArray[Any]:
            return rows if len(rows) <= most else random.choice(rows, most, replace=False)

        options, width = self.options, self.table.shape[1]
        known, size = some(known, KNOWN_IN_BAG), min(options.bag, ratio * self.known)
        cleared = some(self.known + np.arange(self.cleared), size // 2)
        bag = np.concatenate([known, cleared, some(pool, size)])
        weight = np.ones(len(bag))
        weight[len(known) : len(known) + len(cleared)] = CLEARED_WEIGHT
        tree = ExtraTreeRegressor(
            max_depth=max(options.depth, int(width**0.5)),  # sparse columns peel off few rows at a time
            min_samples_leaf=min(options.leaf, len(known)),
            max_features=min(width, round(options.breadth * width**0.5)),
            random_state=np.random.RandomState(random.bit_generator),
        )
        with config_context(skip_parameter_validation=True, assume_finite=True):
            tree.fit(self.table[bag], (bag < self.known).astype(float), weight, check_input=False)
        return tree.tree_, bag


def _telling_categories(codes: Tensor, known: int) -> tuple[Tensor, Tensor]:
    """The line and code of the categories whose share differs most between known anomalies and all rows."""
    total = int(codes.max()) + 1 if len(codes) else 0
    everywhere, among = (torch.bincount(c.flatten(), minlength=total) / c.shape[1] for c in (codes, codes[:, :known]))
    contrast = (among.sqrt() - everywhere.sqrt()).abs()
    chosen = contrast.argsort(descending=True, stable=True)[: min(INDICATORS, int((contrast > 0).sum()))]
    line = torch.searchsorted(codes.amax(1).long(), chosen)
    return line.int(), chosen.int()


def _as_arrays(trees: Sequence[Any], source: NDArray[Any], indicators: tuple[Tensor, Tensor]) -> Forest:
    """Lay each tree out as its root, then the two children of each of its splits."""
    roots = np.cumsum([0] + [tree.node_count for tree in trees])
    parts = []
    for root, tree in zip(roots, trees, strict=False):
        splits = tree.children_left >= 0
        order = np.r_[0, np.c_[tree.children_left, tree.children_right][splits].ravel()]
        place = root + order.argsort()
        left, threshold = np.where(splits, place[tree.children_left], place), np.where(splits, tree.threshold, np.inf)
        feature = source[tree.feature.clip(0)]
        parts.append([field[order] for field in (feature, threshold, left, tree.value[:, 0, 0])])
    forest = Forest(ForestShape(len(trees), int(roots[-1]), max(tree.max_depth for tree in trees), len(indicators[0])))
    for name, field in zip(("feature", "threshold", "left", "vote"), zip(*parts, strict=True), strict=True):
        forest.get_buffer(name).copy_(torch.from_numpy(np.concatenate(field)))
    forest.roots.copy_(torch.from_numpy(roots[:-1]))
    forest.indicator_line, forest.indicator_code = indicators
    return forest
