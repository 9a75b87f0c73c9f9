"""How far to trust a list, judged without full labels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from firtad.model.calibration import SAMPLE
from firtad.model.fitted import Model

DEPTHS = (0.01, 0.1)
"""Shares of the rows at which an estimate is given, besides the depth of the list itself."""
FEWEST_ABOVE = 4
"""Calibration rows above a depth. With fewer, the depth is too uncertain to judge by."""
SIGNIFICANCE = 0.002
"""Stricter than usual, because the held-out ranks share their training rows and so are not independent."""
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

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.value:.0%}, 95% interval {low:.0%} to {high:.0%}"


class Reach(NamedTuple):
    rows: int  # the top of the ranking
    depth: float  # the same as a share of the rows, which is also what chance would reach
    found: Share  # of the held-out known cases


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
            said.append(f"Observed precision: {count:,} of {total:,} reviewed rows were anomalies ({self.observed}).")
        return said

    def _estimate(self) -> str:
        rows, depth, found = self.reaches[0]
        when = "Before any verdict, " if self.before_verdicts else ""
        return (
            f"{when}{found.count:,} of {found.total:,} known cases reached the top {rows:,} rows when held out of "
            f"training ({found}; chance is {percent(depth)})."
        )

    def _judgement(self) -> str:
        if not self.beats_chance:
            weak = " So few known cases make a weak test." if self.reaches[0].found.total < FEW_CASES else ""
            return f"On this evidence the ranking is no better than chance.{weak}"
        deeper = " and ".join(f"{r.found.count:,} reached the top {percent(r.depth)}" for r in self.reaches[1:])
        return f"The ranking beats chance{': ' if deeper else ''}{deeper}."


def estimate_trust(model: Model, listed: int, unknown: int, observed: Share | None = None) -> Trust:
    """`listed` of the `unknown` rows make the list. The model's known cases must not have come from its own lists."""
    if not len(model.held_out):
        return Trust((), None, observed)
    steps = min(len(model.calibration), SAMPLE) + 1  # held-out p-values are multiples of 1 / steps
    own = min(listed / max(unknown, 1), DEPTHS[-1])
    reaches = []
    for wanted in (own, *(depth for depth in DEPTHS if depth > 2 * own)):
        depth = max(wanted, min(FEWEST_ABOVE / steps, 0.5))
        if not reaches or depth > 2 * reaches[-1].depth:
            found = Share(int((model.held_out <= depth + 0.5 / steps).sum()), len(model.held_out))
            reaches.append(Reach(round(depth * unknown), depth, found))
    return Trust(tuple(reaches), _chance(model.held_out) < SIGNIFICANCE, observed)


def percent(share: float) -> str:
    return f"{100 * share:.2g}%"


def _chance(p_values: NDArray[np.float64]) -> float:
    """Fisher's test: if known cases ranked like any other rows, the sum of -log p would follow a gamma law."""
    cases, surprise = torch.tensor([len(p_values), -np.log(p_values).sum()])
    return float(torch.special.gammaincc(cases, surprise))
