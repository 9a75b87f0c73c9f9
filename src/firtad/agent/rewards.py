"""The combined reward (section 3.4)."""

import torch
from torch import Tensor


def extrinsic(action: Tensor, known: Tensor, penalty: float) -> Tensor:
    """Eq. 7; `penalty` is the paper's tau."""
    return torch.where(known, 1.0, -penalty) * (2 * action - 1)


def kernel(states: Tensor, memory: Tensor, radius: float) -> Tensor:
    """Eq. 8 for [members, state, rows] and [members, state, visits], as [members, visits, rows]."""
    lengths = memory.square().sum(1)[..., None] + states.square().sum(1, keepdim=True)
    squares = torch.baddbmm(lengths, memory.mT, states, alpha=-2)
    return squares.div_(-2 * radius**2).clamp_(-30, 0).exp_()


def intrinsic(states: Tensor, memory: Tensor, radius: float) -> Tensor:
    """Eq. 9, as [members, 1, rows]: 1 for a state far from every remembered one, and less with each near visit."""
    return 1 / (kernel(states, memory, radius).sum(1, keepdim=True).sqrt() + 1)
