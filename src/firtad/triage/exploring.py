"""The places that a list keeps for unusual rows: how many, and which rows take them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from firtad.agent.rewards import intrinsic
from firtad.agent.surroundings import plain_torch
from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.model.shared import readings
from firtad.settings import EXPLORE

STRANGE = 2.0
"""The novelty from which a row may take a kept place: stranger than 99 rows in 100."""
LEAST, MOST, EXPECTED = 0.01, 0.2, 0.5
"""The bounds of the share; and how often an unusual row is thought to be right, against a likely one."""
LATELY = 40
"""The verdicts on likely rows that tell how well those do now."""
CANDIDATES, REMEMBERED, RADIUS = 200, 500, 0.5
"""The strangest rows, among which curiosity chooses; the judged rows in its memory; and the paper's sigma."""

Mask = NDArray[np.bool_]


def explorable(novelty: Any, unusual: Any, score: Any) -> Any:
    """A flagged row that is like the known cases needs no kept place, and would teach nothing new in it."""
    return (novelty >= STRANGE) & (unusual | (score <= 0))


class Exploring(NamedTuple):
    share: float
    since: int = 0  # places that have gone by without an unusual row

    @classmethod
    def after(cls, unusual: Mask, anomaly: Mask) -> Self:
        """From the verdicts, oldest first. The share follows how often unusual rows were right, against the others."""
        likely = anomaly[~unusual][-LATELY:]
        usual = (likely.sum() + 0.5) / (len(likely) + 1)
        ratio = (anomaly[unusual].sum() / usual + EXPECTED) / (unusual.sum() + 1)
        share = float(np.clip(EXPLORE * (ratio / EXPECTED) ** 3, LEAST, MOST))
        return cls(share, min(int(np.r_[unusual[::-1], True].argmax()), math.ceil(1 / share) - 1))

    def keeps(self, filled: int, unusual: int) -> bool:
        """Whether the next place goes to an unusual row, when `unusual` of the `filled` places hold one."""
        return unusual < math.floor((self.since + filled + 1) * self.share + 1e-9)


def curious(model: Model, rows: Rows, novelty: NDArray[Any], judged: Rows, strange: NDArray[np.intp]) -> Iterator[int]:
    """The `strange` positions, which come with the strangest first, by novelty times the paper's intrinsic reward.

    The memory holds the judged rows and those chosen so far. A state is the direction in which a row is strange.
    """
    states, memory = _states(model, rows[strange[:CANDIDATES]]), _states(model, judged[:REMEMBERED])
    worth = np.log(novelty[strange[:CANDIDATES]])
    for _ in range(len(worth)):
        with plain_torch():
            best = int((worth * intrinsic(states, memory, RADIUS)[0, 0].numpy()).argmax())
            memory, worth[best] = torch.cat([memory, states[..., best, None]], 2), -np.inf
        yield strange[best]
    yield from strange[CANDIDATES:]


def _states(model: Model, rows: Rows) -> torch.Tensor:
    """[1, state, rows]"""
    encoder = readings(model.scorer)[0].judges.encoder
    lines = encoder.encode(rows).lines(slice(encoder.centres.shape[2]))
    return torch.from_numpy(lines / np.linalg.norm(lines, axis=0).clip(1e-6))[None]
