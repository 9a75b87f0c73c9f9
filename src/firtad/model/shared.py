"""Two readings of the known cases in one score: the value that they all hold marks anomalies, or it does not."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from firtad.features.rows import MISSING
from firtad.model.scorer import Scorer, Scores, log_of_sum


class Shared(nn.Module):
    """Each scorer gives log10 of 1 / p. The log of their sum gives each about half of any list."""

    hidden: Tensor

    def __init__(self, seeing: Scorer, blind: Scorer, lines: Sequence[int]) -> None:
        """`blind` was fitted with these lines of Rows blank."""
        super().__init__()
        self.seeing, self.blind, self.lines = seeing, blind, list(lines)
        count = seeing.encoder.shape.numbers + len(seeing.encoder.shape.levels)
        hidden = torch.tensor([[at in lines] for at in range(count)], device=seeing.device)
        self.register_buffer("hidden", hidden, persistent=False)

    def forward(self, numbers: Tensor, codes: Tensor) -> Scores:
        split = self.seeing.encoder.shape.numbers
        blank = torch.where(self.hidden[:split], 0, numbers), torch.where(self.hidden[split:], MISSING, codes)
        seeing, blind = self.seeing.forward(numbers, codes), self.blind.forward(*blank)
        score = log_of_sum(seeing.score * math.log(10), blind.score * math.log(10)) / math.log(10)
        leads = seeing.score >= blind.score
        return Scores(score, seeing.novelty, (leads & seeing.unusual) | (~leads & blind.unusual))

    @property
    def device(self) -> torch.device:
        return self.seeing.device

    def groups(self) -> list[tuple[int, ...]]:
        return list(dict.fromkeys([*self.seeing.groups(), *self.blind.groups()]))
