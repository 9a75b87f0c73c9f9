"""The adviser: extremely randomised trees, held as plain arrays."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from firtad.model.inputs import Inputs

WALKERS = 100_000
"""Pairs of a tree and a row that are walked at once. More would not stay in cache."""


class ForestShape(NamedTuple):
    trees: int
    nodes: int
    depth: int
    indicators: int


class Forest(nn.Module):
    """A node's children are neighbours, and a leaf is its own left child, so all trees are walked in step."""

    indicator_line: Tensor
    indicator_code: Tensor
    roots: Tensor
    feature: Tensor
    threshold: Tensor
    left: Tensor
    vote: Tensor

    def __init__(self, shape: ForestShape) -> None:
        super().__init__()
        self.shape = shape
        sizes = {"indicator_line": shape.indicators, "indicator_code": shape.indicators, "roots": shape.trees}
        for name, size in (sizes | {"feature": shape.nodes, "left": shape.nodes}).items():
            self.register_buffer(name, torch.zeros(size, dtype=torch.int32))
        for name in ("threshold", "vote"):
            self.register_buffer(name, torch.zeros(shape.nodes))

    def forward(self, inputs: Inputs) -> Tensor:
        """[trees, rows]: the share of known anomalies in the leaf that each row reaches."""
        table = features(inputs, self.indicator_line, self.indicator_code)
        if torch.compiler.is_exporting():
            return self._walk(table)
        return torch.cat([self._walk(block) for block in torch.split(table, max(1, WALKERS // self.shape.trees))], 1)

    def _walk(self, table: Tensor) -> Tensor:
        rows, width = table.shape
        starts = torch.arange(rows, dtype=torch.int32, device=table.device) * width
        node = self.roots[:, None].expand(-1, rows).flatten()
        for _ in range(self.shape.depth):
            cell = self.feature.index_select(0, node).view(self.shape.trees, -1).add_(starts).flatten()
            beyond = table.view(-1).index_select(0, cell) > self.threshold.index_select(0, node)
            node = self.left.index_select(0, node).add_(beyond)
        return self.vote.index_select(0, node).view(self.shape.trees, -1)


def features(inputs: Inputs, indicator_line: Tensor, indicator_code: Tensor) -> Tensor:
    """[rows, features]: the encoded numbers, then whether the row has each of some chosen categories."""
    indicators = inputs.codes.index_select(0, indicator_line) == indicator_code[:, None]
    return torch.cat([inputs.numbers, indicators.float()]).T.contiguous()
