"""From opinions to a score. These run on lanes in the scorer, on arrays in calibration, and in the ONNX export."""

import math
from typing import Any, NamedTuple

from firtad.kernels.arithmetic import exp, larger, log, smaller
from firtad.kernels.compiling import part
from firtad.model.layers import Floats
from firtad.model.tail import rarity

VOTE_FLOOR = 0.02
"""Added to the forest's vote before its log is taken."""
EXCESS_SLOPE = 2.5
"""A number 100 times beyond its range counts like a tail probability of 100 ** -2.5."""
FADE = 12.0
"""Holds the excess down until a number is e times beyond its range, which ordinary new rows can be."""
NEVER = -1e3
"""The log of a weight of 0."""
STRAIGHT = (1.0, 0.0, 0.0)
TO_DECIMAL = 1 / math.log(10)


class Scales(NamedTuple):
    blend: Floats  # the weights of the agents, of the vote's evidence and of the boosted trees in the likeness
    bend: Floats  # a slope, a knee, and what the slope gains beyond it
    likeness_tail: Floats
    novelty_tail: Floats
    weights: Floats  # the logs of those of likeness, of novelty, and of a number beyond its range


@part
def evidence(vote: Any) -> Any:
    return log(vote * (1 / VOTE_FLOOR) + 1.0)


@part
def likeness(opinion: Any, vote: Any, margin: Any, blend: Floats) -> Any:
    """How like the known anomalies a row is."""
    return opinion * blend[0] + evidence(vote) * blend[1] + margin * blend[2]


@part
def bent(like: Any, bend: Floats) -> Any:
    return like * bend[0] + larger(like - bend[1], 0.0) * bend[2]


@part
def log_of_sum(first: Any, second: Any) -> Any:
    """log(exp(first) + exp(second))."""
    return larger(first, second) + log(exp(0.0 - smaller(abs(first - second), 40.0)) + 1.0)


@part
def join(like: Any, novelty: Any, excess: Any, scales: Scales) -> tuple[Any, Any, Any]:
    """log10(1 / p_likeness + w / p_novelty); the same for novelty alone; and by how much novelty leads."""
    beyond = excess * EXCESS_SLOPE - smaller(larger(1.0 - excess, 0.0), 1.0) * FADE
    known = rarity(like, scales.likeness_tail) + scales.weights[0]
    new = larger(rarity(novelty, scales.novelty_tail), beyond)
    strange = larger(new + scales.weights[1], beyond + scales.weights[2])
    return log_of_sum(known, strange) * TO_DECIMAL, new * TO_DECIMAL, strange - known
