"""Where a model computes."""

import torch

from firtad.errors import FirtadError


def device_named(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise FirtadError(f"The device {name!r} is not available here. Use 'cpu'.") from error
