"""Bound the threads for the length of one call."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """None, or a negative count, leaves torch's own setting in force."""
    before = torch.get_num_threads()
    if count is None or count < 0 or count == before:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
