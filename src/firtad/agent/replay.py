"""The experience replay buffer."""

from collections import deque
from typing import NamedTuple

import torch
from torch import Tensor


class Transitions(NamedTuple):
    """(s, a, r, s'), with states as row numbers, so that a replayed row meets today's GAIN."""

    row: Tensor  # [transitions]
    action: Tensor  # [members, 1, transitions]
    reward: Tensor  # [members, 1, transitions]
    next_row: Tensor  # [transitions]
    weight: Tensor  # [transitions]


class Replay:
    def __init__(self, rounds: int) -> None:
        self._rounds: deque[Transitions] = deque(maxlen=rounds)

    def add(self, transitions: Transitions) -> None:
        self._rounds.append(transitions)

    def sample(self, count: int, generator: torch.Generator) -> Transitions:
        held = Transitions(*(torch.cat(field, -1) for field in zip(*self._rounds, strict=True)))
        chosen = torch.randperm(len(held.row), generator=generator, device=held.row.device)[:count]
        return Transitions(*(field.index_select(-1, chosen) for field in held))
