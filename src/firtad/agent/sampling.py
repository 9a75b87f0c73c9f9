"""Knight sampling (section 3.3)."""

from collections.abc import Callable

from torch import Tensor

Sampler = Callable[[Tensor, Tensor], Tensor]
"""From the distances to each walker's random subset, [walkers, subset], and its action, [walkers], to its choice."""


def knight(distances: Tensor, actions: Tensor) -> Tensor:
    """Leap to the farthest state of the subset, whatever the action."""
    return distances.argmax(1)
