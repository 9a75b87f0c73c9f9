"""PyTorch's settings, for the length of one call."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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


@contextmanager
def plain_torch() -> Iterator[None]:
    """One thread, and the defaults that a caller may have changed. As a decorator it covers a whole function.

    These operations are too small to gain from more threads, and after a fork they would wait for dead ones.
    """
    with ExitStack() as stack:
        stack.enter_context(threads(1))
        if (dtype := torch.get_default_dtype()) != torch.float32:
            stack.callback(torch.set_default_dtype, dtype)
            torch.set_default_dtype(torch.float32)
        if (precision := torch.get_float32_matmul_precision()) != "highest":
            stack.callback(torch.set_float32_matmul_precision, precision)
            torch.set_float32_matmul_precision("highest")
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        if torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda"):
            for kind in ("cpu", "cuda"):
                stack.enter_context(torch.autocast(kind, enabled=False))
        yield
