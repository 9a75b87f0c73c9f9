"""The label-free view of a row: standardised cells, how each departs from the others, and the row's novelty."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from firtad.model.inputs import Inputs, InputShape

FARTHEST = 1e15
"""Scaled numbers stop here, so that their squares stay finite in single precision."""


class EncoderShape(NamedTuple):
    numbers: int
    levels: Sequence[int]  # of each category feature
    gaps: Sequence[int]  # the numbers that were ever missing in training: each adds a category, "missing or not"
    bins: int  # see Settings.bins
    ramps: int  # in a number's embedding
    axes: int  # coordinates that sum up the categories
    residuals: int
    groups: int  # of remembered centres
    group: int

    @property
    def all_levels(self) -> list[int]:
        return [*self.levels, *[2] * len(self.gaps)]

    @property
    def features(self) -> list[int | None]:
        """For each of the agent's columns, the feature of Rows that it stems from. Novelty stems from them all."""
        if self.bins:
            return [*range(self.numbers + len(self.levels))]
        categories = range(self.numbers, self.numbers + len(self.levels))
        return [*range(self.numbers), None, *categories, *self.gaps]

    @property
    def agent_reads(self) -> InputShape:
        if self.bins:
            return InputShape(0, 0, [*[self.bins + 1] * self.numbers, *self.levels])
        return InputShape(self.numbers + 1, self.ramps, self.all_levels)


class Encoded(NamedTuple):
    context: Tensor  # [numbers + axes, rows]: the standardised numbers, then the categories' coordinates
    novelty: Tensor  # [rows], standardised
    codes: Tensor  # [categories + gaps, rows], counted through all features
    excess: Tensor  # [rows]: the log of the factor by which some number exceeds its range in training


class Encoder(nn.Module):
    median: Tensor
    scale: Tensor
    gain: Tensor
    shift: Tensor
    reach: Tensor
    edges: Tensor
    gaps: Tensor
    offsets: Tensor
    coordinates: Tensor
    residual: Tensor
    memory: Tensor
    novelty_scale: Tensor

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        context = shape.numbers + shape.axes
        for name in ("median", "scale", "gain", "shift", "reach"):
            self.register_buffer(name, torch.zeros(shape.numbers, 1))
        self.register_buffer("edges", torch.zeros(max(shape.bins - 1, 0), shape.numbers, 1))
        self.register_buffer("coordinates", torch.zeros(sum(shape.all_levels), shape.axes))
        self.register_buffer("residual", torch.zeros(shape.residuals, context))
        self.register_buffer("memory", torch.zeros(shape.groups * shape.group, context))
        self.register_buffer("novelty_scale", torch.tensor([0.0, 1.0]))
        self.register_buffer("gaps", torch.tensor(shape.gaps, dtype=torch.long), persistent=False)
        self.register_buffer("offsets", _offsets(shape.all_levels), persistent=False)

    def forward(self, numbers: Tensor, codes: Tensor) -> Encoded:
        """Works in the precision of `numbers`."""
        squashed, size = self.squash(numbers)
        standard, codes = squashed.mul_(self.gain).add_(self.shift), self.count_through(numbers, codes)
        context = self.context(standard, codes)
        novelty = (self.distance(context) - self.novelty_scale[0]) / self.novelty_scale[1]
        excess = size.sub_(self.reach).amax(0) if self.shape.numbers else torch.zeros_like(novelty)
        return Encoded(context, novelty, codes, excess)

    def squash(self, numbers: Tensor) -> tuple[Tensor, Tensor]:
        """asinh of the scaled distance from the median, and its size. torch.asinh takes ten times as long."""
        scaled = (numbers - self.median).mul_(self.scale).nan_to_num_(0.0).clamp_(-FARTHEST, FARTHEST)
        size = (scaled * scaled).add_(1).sqrt_().add_(scaled.abs()).log_()
        return scaled.sign_().mul_(size), size

    def count_through(self, numbers: Tensor, codes: Tensor) -> Tensor:
        if self.shape.gaps:
            codes = torch.cat([codes, numbers.index_select(0, self.gaps).isnan().to(codes.dtype)])
        return (codes + self.offsets).T.contiguous().T  # laid out row by row, as lookups want them

    def context(self, standard: Tensor, codes: Tensor) -> Tensor:
        """The whole row as a point: its numbers, then its categories' coordinates."""
        if not self.shape.axes:
            return standard
        return torch.cat([standard, embedding_bag(codes.T, self.coordinates.to(standard), mode="sum").T])

    def distance(self, context: Tensor) -> Tensor:
        """The log of the mean squared distance to the nearest remembered centre of each group."""
        memory = self.memory.to(context)
        partial = torch.addmm(memory.square().sum(1, keepdim=True), memory, context, alpha=-2)
        nearest = partial.view(self.shape.group, self.shape.groups, -1).amin(0).mean(0)
        return (nearest + (context * context).sum(0)).clamp(min=0).add(1 + len(context) / 16).log()

    def for_forest(self, encoded: Encoded) -> Inputs:
        """Trees split on one feature at a time. Residuals let them see a number that is odd only given the others."""
        context = encoded.context
        lines = [context[: self.shape.numbers], self.residual.to(context) @ context, encoded.novelty[None]]
        return Inputs(torch.cat(lines).float(), encoded.codes)

    def for_agent(self, numbers: Tensor, codes: Tensor, encoded: Encoded) -> Inputs:
        if not self.shape.bins:
            return Inputs(torch.cat([encoded.context[: self.shape.numbers], encoded.novelty[None]]), encoded.codes)
        bins = torch.where(numbers.isnan(), self.shape.bins, (numbers > self.edges).sum(0))
        offsets = _offsets(self.shape.agent_reads.levels).to(codes.device)
        return Inputs(numbers[:0], torch.cat([bins.to(codes.dtype), codes]) + offsets)


def _offsets(levels: Sequence[int]) -> Tensor:
    return torch.tensor([sum(levels[:at]) for at in range(len(levels))], dtype=torch.int32)[:, None]
