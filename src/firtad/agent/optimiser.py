"""AdamW through torch's fused step. The class form imports torch's compiler, which takes longer than a fit."""

from collections.abc import Sequence

import torch
from torch import Tensor

WEIGHT_DECAY = 0.1


class AdamW:
    def __init__(self, parameters: Sequence[Tensor], learning_rate: float) -> None:
        self.parameters, self.learning_rate = list(parameters), learning_rate
        self.moments = [[torch.zeros_like(parameter) for parameter in parameters] for _ in range(2)]
        self.steps = parameters[0].new_zeros(())

    def step(self, gradients: Sequence[Tensor]) -> None:
        """Call it without autograd."""
        torch._fused_adamw_(
            self.parameters, [gradient.contiguous() for gradient in gradients], self.moments[0], self.moments[1], [],
            [self.steps.add_(1)] * len(gradients), lr=self.learning_rate, beta1=0.9, beta2=0.99,
            weight_decay=WEIGHT_DECAY, eps=1e-8, amsgrad=False, maximize=False,
        )  # fmt: skip
