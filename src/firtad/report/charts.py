"""What the report's charts show. Positions are percentages of a chart's width or height."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.reasons.explainer import Explainer

BINS = 48
TALLEST_STACK = 8
"""Dots for known cases in one bin."""
MOST_COLUMNS = 10


class Bin(NamedTuple):
    left: float
    height: float
    flagged: bool
    dots: int


class Histogram(NamedTuple):
    bins: list[Bin]
    width: float  # of a bin
    threshold: float
    ticks: list[tuple[float, str]]
    per_dot: int  # known cases
    tallest: int  # rows in a bar


class Weight(NamedTuple):
    column: str
    share: float  # of all that raises the rows' scores


def histogram(scores: NDArray[np.float64], known: NDArray[np.float64]) -> Histogram:
    """Heights are square roots of the counts, so that the thin tail shows. One edge lies at the threshold, 0."""
    everything = np.concatenate([scores, known])
    low, high = everything.min(initial=-0.5), everything.max(initial=0.5)
    if len(scores):  # one wild row would squeeze the others into a single bar, so it joins the last bar
        high = min(high, max(np.quantile(scores, 0.999), known.max(initial=0), -low))
    step = (high - low) / (BINS - 2)
    edges = (np.arange(BINS + 1) + np.ceil(low / step) - 1) * step
    counts, cases = (
        np.bincount((edges.searchsorted(x) - 1).clip(0, BINS - 1), minlength=BINS) for x in (scores, known)
    )
    per_dot = max(1, -(-int(cases.max()) // TALLEST_STACK))
    heights, width = 100 * np.sqrt(counts / counts.max(initial=1)), 100 / BINS

    def position(score: float) -> float:
        return float((score - edges[0]) / step * width)

    bins = [Bin(at * width, heights[at], edges[at] >= 0, -(-int(cases[at]) // per_dot)) for at in range(BINS)]
    every = int(np.ceil((high - low) / 10))
    ticks = [(position(tick), str(tick)) for tick in range(int(low), int(high) + 1) if tick % every == 0]
    return Histogram(bins, width, position(0), ticks, per_dot, int(counts.max()))


def column_weights(explainer: Explainer, rows: Rows) -> list[Weight]:
    votes, columns = explainer.contributions.votes(rows), explainer.model.schema.columns
    heaviest = np.argsort(-votes, kind="stable")[:MOST_COLUMNS]
    return [Weight(columns[at].name, votes[at]) for at in heaviest if votes[at] > 0.01]
