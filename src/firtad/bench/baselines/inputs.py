"""The ways in which a baseline may see the numbers. Each is fitted to the training rows."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from firtad.bench.baselines.task import Matrix
from firtad.features.rows import Rows

BINS = 16
Conversion = Callable[[Rows], Rows]


def _quantiles(train: Rows, count: int) -> Matrix:
    """[numbers, count + 1], from each least value to each greatest."""
    shares = np.linspace(0, 1, count + 1)
    present = (line[~np.isnan(line)] for line in train.numbers)
    lines = [np.quantile(line if len(line) else [0], shares) for line in present]
    return np.array(lines, np.float32).reshape(-1, count + 1)


def scaled(train: Rows) -> Conversion:
    """From 0 to 1, with the median for a missing value. DevNet, Deep SAD and DPLAN were published with this."""
    low, median, high = _quantiles(train, 2).T[..., None]
    span = np.where(high > low, high - low, 1)
    return lambda rows: Rows((np.where(np.isnan(rows.numbers), median, rows.numbers) - low) / span, rows.codes)


def ranked(train: Rows) -> Conversion:
    """Quantiles of the normal distribution, as FT-Transformer was published with. Ties share their middle rank."""
    edges = _quantiles(train, 1000)
    normal = ndtri((np.arange(2 * edges.shape[1] + 1) + 0.5) / (2 * edges.shape[1] + 1)).astype(np.float32)

    def convert(rows: Rows) -> Rows:
        numbers = np.empty_like(rows.numbers)
        for line, values, cuts in zip(numbers, rows.numbers, edges, strict=True):
            line[:] = normal[cuts.searchsorted(values, "left") + cuts.searchsorted(values, "right")]
        return Rows(np.where(np.isnan(rows.numbers), 0, numbers), rows.codes)

    return convert


def binned(train: Rows) -> Conversion:
    """Section 5.1: every number becomes a category. A missing value has one of its own."""
    edges = [np.unique(cuts[1:-1]) for cuts in _quantiles(train, BINS)]

    def convert(rows: Rows) -> Rows:
        lines = zip(rows.numbers, edges, strict=True)
        bins = [np.where(np.isnan(values), 0, 1 + cuts.searchsorted(values)) for values, cuts in lines]
        return Rows(rows.numbers[:0], np.vstack([*bins, rows.codes]).astype(np.int16))

    return convert


INPUTS = {"scaled": scaled, "ranked": ranked, "binned": binned}
