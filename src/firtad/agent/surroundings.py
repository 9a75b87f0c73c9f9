"""PyTorch's device and settings, for the length of one fit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from firtad.errors import FirtadError


def device_named(name: str) -> torch.device:
    """It must draw, multiply and hand back numbers. 'meta' holds tensors, and does none of that."""
    try:
        device = torch.empty(0, device=name).device
        draws = torch.rand(1, 2, 2, generator=torch.Generator(device), device=device)
        torch.bmm(draws, draws).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise FirtadError(f"The device {name!r} is not available here. Use 'cpu'.") from error
    return device


@contextmanager
def plain_torch() -> Iterator[None]:
    """One thread, and the defaults that a caller may have changed. As a decorator it covers a whole function.

    These operations are too small to gain from more threads, and after a fork they would wait for dead ones.
    """
    with ExitStack() as stack:
        if (count := torch.get_num_threads()) != 1:
            stack.callback(torch.set_num_threads, count)
            torch.set_num_threads(1)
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
