"""How far to trust a list, judged without full labels."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from firtad.fitting.fit import HeldOut
from firtad.reasons.shares import percent
from firtad.tables.cells.text import counted, quoted
from firtad.triage.curve import Forecast

DEPTHS = (0.01, 0.1)
"""Shares of the rows at which an estimate is given, besides the depth of the list itself."""
FEWEST_ABOVE = 4
"""Calibration rows above a depth. With fewer, the depth is too uncertain to judge by."""
DEPENDENCE = 1.3
"""Held-out cases share their training rows, so this many of them tell as much as one independent case."""
STRONG = 0.6
"""If the interval leaves room for this share of the cases at the last depth, a good ranking is not ruled out."""
FEWEST_VERDICTS = 20
"""From which the list's yield is forecast."""
_TOO_FEW = "These are too few cases to tell a good ranking from chance."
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
    def richer(self) -> tuple[float, float, float]:
        """How many times richer in anomalies than a random pick these rows are, and its interval, as they are shown."""
        low, high = (end / self.depth for end in self.interval)
        return _shown(self.found.value / self.depth, round), _shown(low, math.floor), _shown(high, math.ceil)

    @property
    def beats_chance(self) -> bool:
        return self.richer[1] > 1

    def words(self) -> str:
        times, low, high = self.richer
        comparison = f"{times:,g} times {'richer in anomalies than' if times > 1 else 'as rich in anomalies as'}"
        return f"about {comparison} a random pick (95% interval {low:,g} to {high:,g} times)"


Judgement = Literal["better than chance", "no better than chance", "too few cases to tell", "not tested"]


@dataclass(frozen=True)
class Trust:
    reaches: tuple[Reach, ...]  # the list's own depth first; none if no known case could be held out
    observed: Share | None = None  # anomalies among the reviewed rows
    before_verdicts: bool = False  # the estimate comes from a second fit, on the cases known before any review
    caveats: tuple[str, ...] = ()  # what the estimate rests on
    one_case: bool = False  # the known rows are all related, so none can be held out
    linked: bool = False  # the list uses links, of which a held-out case has few
    cause: str = ""  # why there is no estimate
    rests_on: str = ""  # a column that carries nearly all of the result
    forecast: Forecast | None = None
    listed: int = 0
    reordered: bool = False  # the list is not in the order of the score
    noun: str = "row"
    held_out: tuple[float, ...] = field(default=(), repr=False)  # the known cases' p-values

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

    @property
    def warning(self) -> str:
        """What must stand above the rows, if anything."""
        if self.beats_chance is not False:
            return ""
        but = ", except where it rests on a key shared with a known case" * self.linked
        if self.before_verdicts:
            return f"Before any verdict, the ranking was no better than chance{but}."
        return f"Judging by the known cases, this ranking is no better than chance{but}."

    def sentences(self) -> list[str]:
        """The first must do for a reader who reads no other."""
        said = [self._expectation(self.forecast)] if self.forecast else []
        said += [self._lead(), *self._grounds()] if self.reaches else [_TOO_FEW if self.one_case else self.cause]
        said += [*self.caveats, *[_LINKED] * self.linked]
        if self.observed:
            count, total = self.observed
            were = "was an anomaly" if count == 1 else "were anomalies"
            said.append(f"So far, {count:,} of {counted(total, f'reviewed {self.noun}')} {were}.")
        return said

    def _expectation(self, forecast: Forecast) -> str:
        expected, low, high, listed, verdicts = forecast
        return (
            f"Judging by {verdicts:,} verdicts, expect about {counted(expected, 'anomaly')} in this list of "
            f"{counted(listed, self.noun)} (90% interval {low:,} to {high:,})."
        )

    def _lead(self) -> str:
        """About the list itself, or else the shortest list that beats chance."""
        own, past = self.reaches[0], self.before_verdicts
        if not (reach := next((reach for reach in self.reaches if reach.beats_chance), None)):
            return self.warning or _TOO_FEW
        top = f"top {counted(reach.rows, self.noun)}{' by score' * self.reordered}"
        if reach.rows == self.listed and not self.reordered:
            subject = "Before any verdict, the first list was" if past else "This list is"
        else:
            subject = f"Before any verdict, the {top} were" if past else f"The {top} are"
        alone = f", but that is not shown for the top {own.rows:,} alone" * (reach is not own)
        void = f". That is void if column {quoted(self.rests_on)}, on which it rests, only shows how cases became known"
        return f"{subject} {reach.words()}{alone}{void * bool(self.rests_on)}."

    def _grounds(self) -> Iterator[str]:
        own, *deeper = self.reaches
        yield (
            f"Held out of training, {own.found.count:,} of {own.found.total:,} known cases reached the top "
            f"{counted(own.rows, self.noun)}, "
            f"where chance would bring {_shown(own.depth * own.found.total, round, 2):g}."
        )
        if deeper:
            counts = (f"{reach.found.count:,} reached the top {percent(reach.depth)}" for reach in deeper)
            yield f"In all, {' and '.join(counts)}."


def estimate_trust(held_out: HeldOut, listed: int, unknown: int) -> Trust:
    """`listed` of the `unknown` rows make the list. The known cases must not have come from firtad's own lists."""
    steps = held_out.among + 1
    own = min(listed / max(unknown, 1), DEPTHS[-1])
    reaches: list[Reach] = []
    for wanted in (own, *(depth for depth in DEPTHS if depth > 2 * own)) if len(held_out.p_values) else ():
        depth = max(wanted, min(FEWEST_ABOVE / steps, 0.5))
        if not reaches or depth > 2 * reaches[-1].depth:
            reaches.append(_reach(held_out.p_values, depth, steps, unknown))
    return Trust(tuple(reaches), held_out=tuple(held_out.p_values.tolist()))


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


def _shown(number: float, rounded: Callable[[float], int], decimals: int = 1) -> float:
    steps = 1 if number >= 10 else 10 if number >= 1 else 10**decimals
    return float(rounded(round(number * steps, 6)) / steps)
