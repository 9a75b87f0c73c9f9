"""A learned vector for every cell: piecewise linear in a number, looked up for a category."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from firtad.agent.inputs import Inputs, InputShape

RANGE = 6.0
"""The agent reads standardised numbers up to this size. Larger ones are for novelty to judge."""
KNOTS = (0.01, 0.25, 0.75, 0.99)
"""The quantiles at which a number's embedding may bend."""


class Cells(NamedTuple):
    terms: Tensor  # [numbers, terms, rows]
    codes: Tensor  # [categories, rows]
    shares: Tensor  # the same: how much each counts


class Embedding(nn.Module):
    """A number's embedding is a weighted sum of vectors: one for its value, and one for each of its ramps."""

    low: Tensor  # [numbers, terms, 1], as are the next three
    high: Tensor
    gain: Tensor
    centre: Tensor
    owners: Tensor  # the column of each level

    def __init__(self, reads: InputShape, size: int, generator: torch.Generator) -> None:
        """`size` is the members' dimensions together."""
        super().__init__()
        for name, value in {"low": -RANGE, "high": RANGE, "gain": 1.0, "centre": 0.0}.items():
            self.register_buffer(name, torch.full((reads.numbers, 1 + reads.ramps, 1), value))
        columns = torch.arange(reads.numbers, reads.columns)
        self.register_buffer("owners", columns.repeat_interleave(torch.tensor(reads.levels, dtype=torch.long)))
        spread = torch.tensor([0.5, *[0.2] * reads.ramps])
        self.slopes = nn.Parameter(spread * torch.randn(reads.numbers, size, len(spread), generator=generator))
        self.levels = nn.Parameter(0.1 * torch.randn(size, len(self.owners), generator=generator))

    def place_knots(self, sample: Inputs) -> None:
        """Fit the ramps to a sample, so that each spans 2 and every term has a mean of about 0."""
        if self.low.shape[1] > 1 and len(self.low):
            knots = sample.numbers.clamp(-RANGE, RANGE).quantile(torch.tensor(KNOTS), dim=0).T[..., None]
            knots = (knots * 32).round() / 32  # a quantile is some row's own value
            self.low[:, 1:], self.high[:, 1:], width = knots[:, :-1], knots[:, 1:], knots.diff(dim=1)
            self.gain[:, 1:] = torch.where(width > 0.05, 2 / width, 0)
        self.centre.copy_((self._ramps(sample).mean(2, keepdim=True) * 256).round() / 256)

    def cells(self, inputs: Inputs, keep: Tensor | None = None) -> Cells:
        """The part of the work that has no parameters. `keep`, [columns, rows], scales columns for dropout."""
        terms, codes = self._ramps(inputs).sub_(self.centre).mul_(self.gain), inputs.codes.T.contiguous()
        if keep is None:
            return Cells(terms, codes, terms.new_ones(1, 1))
        return Cells(terms.mul_(keep[: len(terms), None]), codes, keep[len(terms) :])

    def forward(self, cells: Cells) -> list[Tensor]:
        """[members * d, columns, rows], for the numbers and then for any categories."""
        numbers = (torch.bmm if cells.terms.shape[1] > 1 else torch.mul)(self.slopes, cells.terms).transpose(0, 1)
        if not len(cells.codes):
            return [numbers]
        categories = self.levels.gather(1, cells.codes.reshape(1, -1).expand(len(self.levels), -1))
        return [numbers, categories.view(-1, *cells.codes.shape) * cells.shares]

    def _ramps(self, inputs: Inputs) -> Tensor:
        numbers = inputs.numbers.T.contiguous()[:, None]
        return torch.maximum(numbers, self.low).clamp_max_(self.high)  # one clamp is not vectorised
