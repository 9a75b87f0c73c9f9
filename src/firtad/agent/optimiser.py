"""AdamW through torch's functional form. The class form imports torch's compiler, which takes longer than a fit."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    def __init__(self, parameters: Sequence[Tensor], learning_rate: float, weight_decay: float) -> None:
        self.parameters, self.learning_rate, self.weight_decay = list(parameters), learning_rate, weight_decay
        self.moments = [[torch.zeros_like(parameter) for parameter in parameters] for _ in range(2)]
        self.steps = [parameter.new_zeros(()) for parameter in parameters]

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            adamw(
                self.parameters, [gradient.contiguous() for gradient in gradients], self.moments[0], self.moments[1],
                [], self.steps, fused=True, amsgrad=False, beta1=0.9, beta2=0.99, lr=self.learning_rate,
                weight_decay=self.weight_decay, eps=1e-8, maximize=False,
            )  # fmt: skip
