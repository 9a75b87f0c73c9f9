"""How far to trust a list, judged without full labels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincc

from firtad.fitting.calibration import SAMPLE
from firtad.model.fitted import Model
from firtad.reasons.shares import percent

DEPTHS = (0.01, 0.1)
"""Shares of the rows at which an estimate is given, besides the depth of the list itself."""
FEWEST_ABOVE = 4
"""Calibration rows above a depth. With fewer, the depth is too uncertain to judge by."""
SIGNIFICANCE = 0.01
DEPENDENCE = 1.7
"""Held-out ranks share their training rows. With random labels, their sum varies this much more than chance says."""
FEW_CASES = 10
NO_ESTIMATE = "No estimate: it takes the default preset and two known anomalies that no verdict supplied."
_Z = 1.96


class Share(NamedTuple):
    count: int  # type: ignore[assignment]  # it hides tuple.count
    total: int

    @property
    def value(self) -> float:
        return self.count / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        middle = self.count + _Z**2 / 2
        half = _Z * math.sqrt(self.count * (1 - self.value) + _Z**2 / 4)
        return max(0.0, (middle - half) / (self.total + _Z**2)), min(1.0, (middle + half) / (self.total + _Z**2))


class Reach(NamedTuple):
    rows: int  # the top of the ranking
    depth: float  # the same as a share of the rows, which is also what chance would reach
    found: Share  # of the held-out known cases
    interval: tuple[float, float]  # wider than that of `found`, since the depth is itself measured on a sample


@dataclass(frozen=True)
class Trust:
    reaches: tuple[Reach, ...]  # the list's own depth first; none if no known case could be held out
    beats_chance: bool | None  # None if no known case could be held out
    observed: Share | None  # anomalies among the reviewed rows
    before_verdicts: bool = False  # the estimate comes from a second fit, on the cases known before any review

    def sentences(self) -> list[str]:
        said = [self._estimate(), self._judgement()] if self.reaches else [NO_ESTIMATE]
        if self.observed:
            count, total = self.observed
            share = _spelled(self.observed, self.observed.interval)
            said.append(f"Observed precision: {count:,} of {total:,} reviewed rows were anomalies ({share}).")
        return said

    def _estimate(self) -> str:
        rows, depth, found, interval = self.reaches[0]
        when = "Before any verdict, " if self.before_verdicts else ""
        return (
            f"{when}{found.count:,} of {found.total:,} known cases reached the top {rows:,} rows when held out of "
            f"training ({_spelled(found, interval)}; chance is {percent(depth)})."
        )

    def _judgement(self) -> str:
        deeper = " and ".join(f"{r.found.count:,} reached the top {percent(r.depth)}" for r in self.reaches[1:])
        deeper = f"In all, {deeper}. " if deeper else ""
        if self.beats_chance:
            return f"{deeper}The ranking beats chance."
        weak = ", but so few known cases make a weak test" if self.reaches[0].found.total < FEW_CASES else ""
        return f"{deeper}On this evidence the ranking is no better than chance{weak}."


def estimate_trust(model: Model, listed: int, unknown: int, observed: Share | None = None) -> Trust:
    """`listed` of the `unknown` rows make the list. The model's known cases must not have come from its own lists."""
    if not len(model.held_out):
        return Trust((), None, observed)
    steps = min(len(model.calibration), SAMPLE) + 1  # held-out p-values are multiples of 1 / steps
    own = min(listed / max(unknown, 1), DEPTHS[-1])
    reaches: list[Reach] = []
    for wanted in (own, *(depth for depth in DEPTHS if depth > 2 * own)):
        depth = max(wanted, min(FEWEST_ABOVE / steps, 0.5))
        if not reaches or depth > 2 * reaches[-1].depth:
            reaches.append(_reach(model.held_out, depth, steps, unknown))
    return Trust(tuple(reaches), _chance(model.held_out) < SIGNIFICANCE, observed)


def _reach(p_values: NDArray[np.float64], depth: float, steps: int, unknown: int) -> Reach:
    def within(share: float) -> Share:
        return Share(int((p_values <= share + 0.5 / steps).sum()), len(p_values))

    found, blur = within(depth), math.sqrt(depth * (1 - depth) / steps)  # one standard error of the depth
    interval = within(depth - blur).interval[0], within(depth + blur).interval[1]
    return Reach(round(depth * unknown), depth, found, interval)


def _spelled(share: Share, interval: tuple[float, float]) -> str:
    return f"{share.value:.0%}, 95% interval {interval[0]:.0%} to {interval[1]:.0%}"


def _chance(p_values: NDArray[np.float64]) -> float:
    """Fisher's test: if known cases ranked like any other rows, the sum of -log p would follow a gamma law."""
    return float(gammaincc(len(p_values) / DEPENDENCE, -np.log(p_values).sum() / DEPENDENCE))
