"""A smooth estimate of minus the log of a tail probability."""

import torch
from torch import Tensor, nn

SHARES = (0.9, 0.5, 0.25, 0.1, 0.04, 0.015, 0.005, 0.001)
"""Of the calibration rows, above each knot."""
STEEPEST = 6.0
"""Per standard deviation. Without a bound, tied calibration rows would make a step."""


class Tail(nn.Module):
    """Piecewise linear through the calibration rows' quantiles. Beyond them it keeps rising, ever more slowly."""

    knots: Tensor
    slopes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("knots", torch.zeros(len(SHARES), 1))
        self.register_buffer("slopes", torch.zeros(len(SHARES) - 1, 1))

    def fit(self, values: Tensor) -> None:
        """`values` are on a scale where 1 is a marked difference."""
        shares = values.new_tensor(SHARES)
        rises, knots = -shares.log().diff(), (values.quantile(1 - shares) * 64).round() / 64  # no row's own value
        widths = torch.maximum(knots.diff(), rises / STEEPEST)
        self.knots = torch.cat([knots[:1], knots[0] + widths.cumsum(0)])[:, None]
        self.slopes = (rises / widths)[:, None]

    def forward(self, values: Tensor) -> Tensor:
        within = (
            (values - self.knots[:-1]).relu_().clamp_max_(self.knots[1:] - self.knots[:-1]).mul_(self.slopes).sum(0)
        )
        below, above = (self.knots[0] - values).clamp(min=0), (values - self.knots[-1]).clamp(min=0)
        return within + ((1 + above) / (1 + below)).log()
