"""How far to trust a list, judged without full labels."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from firtad.fitting.fit import HeldOut
from firtad.reasons.shares import percent

DEPTHS = (0.01, 0.1)
"""Shares of the rows at which an estimate is given, besides the depth of the list itself."""
FEWEST_ABOVE = 4
"""Calibration rows above a depth. With fewer, the depth is too uncertain to judge by."""
DEPENDENCE = 1.3
"""Held-out cases share their training rows, so this many of them tell as much as one independent case."""
STRONG = 0.6
"""If the interval leaves room for this share of the cases at the last depth, a good ranking is not ruled out."""
NO_ESTIMATE = "No estimate: it takes the default preset and two known anomalies that no verdict supplied."
_TOO_FEW = "These are too few cases to tell a good ranking from chance."
_NO_BETTER = "On this evidence the ranking is no better than chance."
_LINKED = "Links by a rare key get no credit here, so anomalies that share one with a known case do better."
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
    interval: tuple[float, float]  # in whole percents; it allows for the depth being itself measured on a sample

    @property
    def beats_chance(self) -> bool:
        return round(100 * self.interval[0]) > float(percent(self.depth)[:-1])  # in the digits that are shown


Judgement = Literal["better than chance", "no better than chance", "too few cases to tell", "not tested"]


@dataclass(frozen=True)
class Trust:
    reaches: tuple[Reach, ...]  # the list's own depth first; none if no known case could be held out
    observed: Share | None = None  # anomalies among the reviewed rows
    before_verdicts: bool = False  # the estimate comes from a second fit, on the cases known before any review
    caveats: tuple[str, ...] = ()  # what the estimate rests on
    one_case: bool = False  # the known rows are all related, so none can be held out
    linked: bool = False  # the list uses links, of which a held-out case has few

    @property
    def verdict(self) -> Judgement:
        """It follows from the intervals alone, and so cannot contradict them."""
        if not self.reaches:
            return "too few cases to tell" if self.one_case else "not tested"
        if any(reach.beats_chance for reach in self.reaches):
            return "better than chance"
        return "too few cases to tell" if self.reaches[-1].interval[1] > STRONG else "no better than chance"

    @property
    def beats_chance(self) -> bool | None:
        """None if the evidence allows neither answer."""
        return {"better than chance": True, "no better than chance": False}.get(self.verdict)

    def noting(self, *caveats: str) -> Self:
        return replace(self, caveats=(*self.caveats, *caveats))

    def sentences(self) -> list[str]:
        said = [self._estimate(), self._judgement()] if self.reaches else [_TOO_FEW if self.one_case else NO_ESTIMATE]
        said += [*self.caveats, *[_LINKED] * self.linked]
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
        deeper = " and ".join(
            f"{found.count:,} reached the top {percent(depth)} ({_spelled(found, interval)})"
            for _, depth, found, interval in self.reaches[1:]
        )
        deeper, clear = f"In all, {deeper}. " if deeper else "", [r for r in self.reaches if r.beats_chance]
        if not clear:
            return deeper + (_TOO_FEW if self.beats_chance is None else _NO_BETTER)
        if clear[0] is self.reaches[0]:
            return f"{deeper}The ranking beats chance."
        return (
            f"{deeper}The ranking beats chance in its top {percent(clear[0].depth)}, but that is not shown for the top "
            f"{self.reaches[0].rows:,} rows alone."
        )


def estimate_trust(held_out: HeldOut, listed: int, unknown: int) -> Trust:
    """`listed` of the `unknown` rows make the list. The known cases must not have come from firtad's own lists."""
    steps = held_out.among + 1
    own = min(listed / max(unknown, 1), DEPTHS[-1])
    reaches: list[Reach] = []
    for wanted in (own, *(depth for depth in DEPTHS if depth > 2 * own)) if len(held_out.p_values) else ():
        depth = max(wanted, min(FEWEST_ABOVE / steps, 0.5))
        if not reaches or depth > 2 * reaches[-1].depth:
            reaches.append(_reach(held_out.p_values, depth, steps, unknown))
    return Trust(tuple(reaches))


def _reach(p_values: NDArray[np.float64], depth: float, steps: int, unknown: int) -> Reach:
    def within(share: float) -> int:
        return int((p_values <= share + 0.5 / steps).sum())

    total, blur = len(p_values), math.sqrt(depth * (1 - depth) / steps)  # one standard error of the depth
    low, high = _lower_limit(within(depth - blur), total), 1 - _lower_limit(total - within(depth + blur), total)
    interval = math.floor(100 * low) / 100, math.ceil(100 * high) / 100
    return Reach(round(depth * unknown), depth, Share(within(depth), total), interval)


def _lower_limit(count: int, total: int) -> float:
    """Clopper and Pearson's. Wilson's would take two lucky cases in 25 for better than a chance of 2%."""
    return float(betaincinv(count / DEPENDENCE, (total - count) / DEPENDENCE + 1, 0.025)) if count else 0.0


def _spelled(share: Share, interval: tuple[float, float]) -> str:
    return f"{share.value:.0%}, 95% interval {interval[0]:.0%} to {interval[1]:.0%}"
