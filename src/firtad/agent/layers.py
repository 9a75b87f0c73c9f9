"""A linear layer for each member of the committee, applied in one product."""

import torch
from torch import Tensor, nn


class Linear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(members, outputs, inputs, generator=generator) / (3 * inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1))

    def forward(self, values: Tensor) -> Tensor:
        """[members, inputs, rows] to [members, outputs, rows]."""
        return torch.baddbmm(self.bias, self.weight, values)
