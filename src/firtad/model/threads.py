"""Bound the threads for the length of one call."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from firtad.errors import FirtadError


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """None, or a negative count, leaves torch's own setting in force."""
    if count == 0:
        raise FirtadError("The number of threads cannot be 0. Give 1 or more, or leave it out.")
    before = torch.get_num_threads()
    if count is None or count < 0 or count == before:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
