"""The trained actors, each on its own GAIN, reduced to what a score needs. Training shares the two functions here."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from firtad.model.inputs import Inputs, InputShape

LARGEST_EXPONENT = 2.0


class Folded(NamedTuple):
    """Embeddings, gates and the first deep layer as one linear map from terms to [members, hidden + units * d]."""

    dense: Tensor  # [outputs, dense terms]
    levels: Tensor  # [category levels, outputs]
    bias: Tensor  # [outputs, 1]


class CommitteeShape(NamedTuple):
    members: int
    dimension: int
    hidden: int
    units: int
    state: int
    screeners: int  # the members that see every row

    @property
    def width(self) -> int:
        """Of each member's first layer."""
        return self.hidden + self.units * self.dimension


class Committee(nn.Module):
    low: Tensor
    high: Tensor
    dense: Tensor
    levels: Tensor
    bias: Tensor
    state_weight: Tensor
    state_bias: Tensor
    action_weight: Tensor
    action_bias: Tensor
    open: Tensor  # each unit's gates; with `vectors`, the embeddings, they tell reasons which columns interact
    vectors: Tensor

    def __init__(self, reads: InputShape, shape: CommitteeShape) -> None:
        super().__init__()
        self.reads, self.shape = reads, shape
        members, outputs, levels = shape.members, shape.members * shape.width, sum(reads.levels)
        sizes = {
            **dict.fromkeys(("low", "high"), (1 + reads.ramps, reads.numbers, 1)),
            **{"dense": (outputs, reads.dense), "levels": (levels, outputs), "bias": (outputs, 1)},
            **{"state_weight": (members, shape.state, shape.width), "state_bias": (members, shape.state, 1)},
            **{"action_weight": (members, 1, shape.state), "action_bias": (members, 1, 1)},
            "vectors": (members, shape.dimension, reads.dense + levels),
        }
        for name, size in sizes.items():
            self.register_buffer(name, torch.zeros(size))
        self.register_buffer("open", torch.zeros(members, shape.units, reads.columns, dtype=torch.bool))

    def forward(self, inputs: Inputs, members: int) -> Tensor:
        """[members, rows]: the mean action of each of the first actors, before the squash."""
        shape, outputs = self.shape, members * self.shape.width
        folded = Folded(self.dense[:outputs], self.levels[:, :outputs].contiguous(), self.bias[:outputs])
        units = activations(folded, ramps(inputs.numbers, self.low, self.high), inputs.codes, shape.width, shape.hidden)
        state = torch.baddbmm(self.state_bias[:members], self.state_weight[:members], units).relu_()
        return torch.baddbmm(self.action_bias[:members], self.action_weight[:members], state)[:, 0]

    def interactions(self) -> list[tuple[list[int], float]]:
        """Each unit's open columns, with the size of their embeddings times the weight that the state gives it."""
        shape, owners = self.shape, self.reads.owners().to(self.open.device)
        sizes = self.vectors.new_zeros(shape.members, self.reads.columns)
        sizes = sizes.index_add(1, owners, self.vectors.square().sum(1)).sqrt()[:, None] * self.open
        onward = self.state_weight[..., shape.hidden :].square().sum(1)
        strengths = onward.view(shape.members, shape.units, shape.dimension).sum(2).sqrt() * sizes.sum(2)
        return [
            (unit.nonzero()[:, 0].tolist(), float(strength))
            for unit, strength in zip(self.open.flatten(0, 1), strengths.flatten(), strict=True)
        ]


def ramps(numbers: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """[dense terms, rows]: each number held between each pair of its limits."""
    if not len(numbers):  # ONNX cannot flatten an empty tensor
        return numbers
    return torch.maximum(numbers, low).clamp_max_(high).flatten(0, 1)  # one clamp is not vectorised


def activations(
    folded: Folded, terms: Tensor, codes: Tensor, width: int, hidden: int, shares: Tensor | None = None
) -> Tensor:
    """[members, width, rows]: the deep units, then the Hadamard products. `shares` scales categories for dropout."""
    sums = torch.addmm(folded.bias, folded.dense, terms)
    if len(codes):
        sums += embedding_bag(codes.T, folded.levels, mode="sum", per_sample_weights=shares).T
    deep, exponents = torch.split(sums.view(len(sums) // width, width, -1), [hidden, width - hidden], 1)
    return torch.cat([deep.relu(), exponents.clamp(-20.0, LARGEST_EXPONENT).exp() - 1], 1)
