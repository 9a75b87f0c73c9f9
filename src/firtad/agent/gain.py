"""GAIN (section 3.2.2): gated Hadamard interaction units beside a deep module."""

import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh

from firtad.agent.embedding import Cells, Embedding
from firtad.agent.inputs import InputShape
from firtad.agent.layers import Linear
from firtad.model.committee import EXPONENTS
from firtad.settings import Network

GUMBEL = 0.1
ORDER = 3
"""Open gates in each unit."""


class Gain(nn.Module):
    """A unit multiplies the vectors exp(embedding / 2) of its open columns, element by element.

    That Hadamard product is a sum in log space, to which a closed gate adds nothing.
    """

    def __init__(self, reads: InputShape, shape: Network, generator: torch.Generator) -> None:
        super().__init__()
        members, columns, dimension = shape.members, reads.columns, shape.dimension
        self.shape, self.columns = shape, columns
        self.embedding = Embedding(reads, members * dimension, generator)
        deep = torch.randn(members, dimension, shape.hidden, columns, generator=generator)
        self.deep = nn.Parameter(deep * 0.6 / (columns * dimension) ** 0.5)
        self.deep_bias = nn.Parameter(torch.zeros(members, shape.hidden, 1))
        self.unit_bias = nn.Parameter(torch.zeros(members, shape.units, dimension, 1))
        self.gate_logits = nn.Parameter(0.1 * torch.randn(members, shape.units, columns, generator=generator))
        self.output = Linear(members, shape.hidden + shape.units * dimension, shape.state, generator)

    def gates(self, noise: torch.Generator | None = None) -> Tensor:
        """[members, units, columns], a half where open. The gradient passes straight through to the softmax."""
        logits: Tensor = self.gate_logits
        if noise is not None:
            logits = logits.sub(torch.empty_like(logits).exponential_(generator=noise).log_(), alpha=GUMBEL)
        soft = logits.softmax(-1)
        hard = torch.zeros_like(soft).scatter_(-1, logits.detach().topk(min(ORDER, self.columns)).indices, 0.5)
        return hard.sub_(soft.detach(), alpha=0.5).add(soft, alpha=0.5)

    def forward(self, cells: Cells, gates: Tensor) -> Tensor:
        """The abstract state, [members, state, rows]. Both kinds of unit come from one product for each dimension."""
        shape, (numbers, *categories) = self.shape, self.embedding.forward(cells)
        weights = torch.cat([self.deep, gates[:, None].expand(-1, shape.dimension, -1, -1)], 2).flatten(0, 1)
        if categories:
            own, others = weights.split_with_sizes([numbers.shape[1], categories[0].shape[1]], 2)
            sums = torch.baddbmm(torch.bmm(others, categories[0]), own, numbers)
        else:
            sums = torch.bmm(weights, numbers)
        deep, exponents = torch.unflatten(sums, 0, (shape.members, -1)).split_with_sizes([shape.hidden, shape.units], 2)
        products = hardtanh(exponents.transpose(1, 2) + self.unit_bias, *EXPONENTS).exp().flatten(1, 2) - 1
        return self.output.forward(torch.cat([(deep.sum(1) + self.deep_bias).relu_(), products], 1)).relu_()

    def pull(self, gates: Tensor, strength: float) -> dict[Tensor, Tensor]:
        """The gradient of a group lasso, worked out here since autograd takes five times as long over it.

        A group is a term or a level. Its norm is how far it moves all members' deep units and open gates.
        """
        slopes, levels, owners = self.embedding.slopes, self.embedding.levels, self.embedding.owners
        onward = (
            (self.deep * self.deep).sum(2).add_((gates * gates).sum(1, keepdim=True)).flatten(0, 1)
        )  # [members * d, columns]
        back, here = torch.zeros_like(onward), onward.T[: len(slopes), :, None]
        weighted = slopes * here
        scales = (weighted * slopes).sum(1, keepdim=True).add_(1e-12).rsqrt_().mul_(strength)
        pulls, back[:, : len(slopes)] = {slopes: weighted * scales}, (slopes * slopes * scales).sum(2).T
        if len(owners):
            weighted = levels * onward.gather(1, owners.expand_as(levels))
            scales = (weighted * levels).sum(0).add_(1e-12).rsqrt_().mul_(strength)
            pulls[levels] = weighted * scales
            back.scatter_add_(1, owners.expand_as(levels), levels * levels * scales)
        return pulls | {self.deep: self.deep * back.view(*self.deep.shape[:2], 1, -1)}
