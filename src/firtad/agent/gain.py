"""GAIN (section 3.2.2): gated Hadamard interaction units beside a deep module."""

import torch
from torch import Tensor, nn

from firtad.agent.embedding import Embedding
from firtad.agent.layers import Linear
from firtad.model.committee import Folded, activations
from firtad.model.inputs import Inputs, InputShape
from firtad.settings import Network

GUMBEL = 0.1


class Gain(nn.Module):
    """A unit multiplies the vectors exp(embedding / 2) of its open columns, element by element.

    That Hadamard product is a sum in log space, to which a closed gate adds nothing. So the units, like the
    first deep layer, are linear in the embeddings, and both come from one matrix product.
    """

    def __init__(self, reads: InputShape, shape: Network, generator: torch.Generator) -> None:
        super().__init__()
        members, columns, dimension = shape.members, reads.columns, shape.dimension
        width = shape.hidden + shape.units * dimension
        self.members, self.hidden, self.order = members, shape.hidden, min(shape.order, columns)
        self.width = width  # outputs of each member
        self.embedding = Embedding(reads, members, dimension, generator)
        deep = torch.randn(members, dimension, shape.hidden, columns, generator=generator)
        self.deep = nn.Parameter(deep * 0.6 / (columns * dimension) ** 0.5)
        self.gate_logits = nn.Parameter(0.1 * torch.randn(members, shape.units, columns, generator=generator))
        self.bias = nn.Parameter(torch.zeros(members * width, 1))
        self.output = Linear(members, width, shape.state, generator)

    def gates(self, noise: torch.Generator | None = None) -> Tensor:
        """[members, units, columns], 1 where open. The gradient passes straight through to the softmax."""
        logits: Tensor = self.gate_logits
        if noise is not None:
            uniform = torch.rand(logits.shape, generator=noise, device=logits.device).clamp_(min=1e-9)
            logits = logits - GUMBEL * uniform.log_().neg_().log_()
        soft = logits.softmax(-1)
        hard = torch.zeros_like(soft).scatter_(-1, logits.topk(self.order).indices, 1.0)
        return hard + (soft - soft.detach())

    def weights(self, noise: torch.Generator | None = None) -> Tensor:
        """[outputs, terms]: what each term adds to each deep unit and to each exponent."""
        vectors, column = self.embedding.vectors, self.embedding.column
        deep, gates = (part.gather(-1, column.expand(*part.shape[:-1], -1)) for part in (self.deep, self.gates(noise)))
        exponents = gates[:, :, None] * (vectors[:, None] / 2)  # [members, units, d, terms]
        return torch.cat([(vectors[:, :, None] * deep).sum(1), exponents.flatten(1, 2)], 1).flatten(0, 1)

    def fold(self, weights: Tensor | None = None) -> Folded:
        weights = self.weights() if weights is None else weights
        dense, levels = torch.split(weights, [self.embedding.dense, weights.shape[1] - self.embedding.dense], 1)
        dense = dense * self.embedding.gain.T
        return Folded(dense, levels.T.contiguous(), torch.addmm(self.bias, dense, self.embedding.centre, alpha=-1))

    def forward(self, inputs: Inputs, folded: Folded, keep: Tensor | None = None) -> Tensor:
        """The abstract state, [members, state, rows]. `keep`, [columns, rows], scales columns for dropout."""
        embedding, shares = self.embedding, None
        terms = embedding.terms(inputs.numbers)
        if keep is not None:
            terms = torch.lerp(embedding.centre, terms, keep.index_select(0, embedding.column[: embedding.dense]))
            shares = keep[len(inputs.numbers) :].T
        return self.output.forward(activations(folded, terms, inputs.codes, self.width, self.hidden, shares)).relu_()
