"""Fit the encoder to rows, without their labels. Whatever it keeps of them is rounded or averaged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firtad.features.rounding import places_of, round_quantiles, to_digits
from firtad.model.encoder import Encoder, EncoderShape
from firtad.settings import Settings

SAMPLE = 4096
"""Rows that suffice for quantiles and covariances."""
AXES = 16
WIDE = 256
"""A table with more numbers gets no residuals or ramps, which would be slow and mostly noise."""
RIDGE = 0.2
LINEAR_RANGE = 6.0
"""In robust standard deviations. Beyond it, the squash turns logarithmic."""
FLAG_STEP = 1.5
"""Between the values of a two-valued column. Scaled by its spread, a rare yes would outweigh every measurement."""
GROUPS, GROUP = 16, 6
KEPT = 0.85
"""The share of candidate rows, the most central ones, that the memory takes. The others may be anomalies."""
NEIGHBOURS, GRID = 5, 16
"""The memory holds the mean of each chosen row's nearest rows, to this fraction of a standard deviation."""
STRAYS = 2
"""Values of a column that may lie beyond its range, so that an extreme row of the training table still stands out."""


def fit_encoder(numbers: Tensor, codes: Tensor, levels: Sequence[int], settings: Settings) -> Encoder:
    """The rows must come in random order."""
    count, rows = numbers.shape
    gaps = numbers.isnan().any(1).nonzero()[:, 0].tolist()
    axes = min(AXES, sum(levels) + 2 * len(gaps))
    group = max(1, min(GROUP, rows // 64))
    groups = max(1, min(GROUPS, int(KEPT * rows) // group))
    residuals, ramps = (count, len(settings.knots) - 1) if count <= WIDE else (0, 0)
    encoder = Encoder(EncoderShape(count, list(levels), gaps, settings.bins, ramps, axes, residuals, groups, group))
    standard = _fit_numbers(encoder, numbers)[:, :SAMPLE]
    codes = encoder.count_through(numbers, codes)
    if axes:
        encoder.coordinates = _coordinates(codes, encoder.shape)
    context = encoder.context(standard, codes[:, :SAMPLE])
    if residuals:
        encoder.residual = _residual_map(context)[:residuals].contiguous()
    candidates = context[:, : round(groups * group / KEPT)]
    central = candidates.square().sum(0).argsort(stable=True)[: groups * group].sort().values
    encoder.memory = _centres(candidates[:, central], context)
    distance = encoder.distance(context)
    encoder.novelty_scale = torch.stack([distance.mean(), distance.std(correction=0).clamp(min=0.1)])
    return encoder


def _fit_numbers(encoder: Encoder, numbers: Tensor) -> Tensor:
    """Returns the standardised numbers."""
    if not len(numbers):
        return numbers
    gappy = bool(numbers.isnan().any())
    ordered = np.sort(numbers.numpy() if gappy else numbers[:, :SAMPLE].numpy(), 1)  # far faster than torch's sort
    low, high = _as_lines(np.take_along_axis(ordered, places_of(ordered, [0.1, 0.9]), 1))
    median = _as_lines(round_quantiles(ordered, [0.5]))[0]
    edges = round_quantiles(ordered, np.linspace(0, 1, encoder.shape.bins + 1)[1:-1])
    encoder.edges = _as_lines(np.sort(edges))
    deviation = (numbers - median).nan_to_num(0.0).double().square().mean(1, keepdim=True).sqrt().float()
    width = torch.where(high > low, (high - low) / 2.5, deviation) * LINEAR_RANGE
    encoder.median, encoder.scale = median, _two_digits(torch.where(width > 1e-30, 1 / width, 1))
    squashed, size = encoder.squash(numbers)
    least, most = squashed.aminmax(dim=1, keepdim=True)
    flag = ((squashed == least) | (squashed == most) | numbers.isnan()).all(1, keepdim=True)
    spread = torch.where(flag, (most - least) / FLAG_STEP, squashed.std(1, keepdim=True, correction=0))
    encoder.gain = _two_digits(1 / spread.clamp(min=0.02))
    encoder.shift = (-squashed.mean(1, keepdim=True) * encoder.gain * GRID).round() / GRID
    largest = size.topk(min(STRAYS + 1, size.shape[1])).values
    encoder.reach = (torch.where(largest[:, -1:] > 0, largest[:, -1:], largest[:, :1]) * GRID).ceil() / GRID
    return torch.addcmul(encoder.shift, squashed, encoder.gain)


def _as_lines(quantiles: NDArray[Any]) -> Tensor:
    """From [columns, shares] to [shares, columns, 1]."""
    return torch.from_numpy(quantiles).float().nan_to_num(0.0).T[..., None].contiguous()


def _two_digits(values: Tensor) -> Tensor:
    return torch.from_numpy(to_digits(values.double().numpy())).float()


def _centres(chosen: Tensor, context: Tensor) -> Tensor:
    """[chosen, coordinates]"""
    distances = torch.addmm(context.square().sum(0), chosen.T, context, alpha=-2)
    nearest = distances.topk(min(NEIGHBOURS, context.shape[1]), largest=False).indices
    return (context.T[nearest].mean(1) * GRID).round() / GRID


def _coordinates(codes: Tensor, shape: EncoderShape) -> Tensor:
    """[levels, axes]. Summed over a row, they give the main components of its one-hot cells, and last its surprise."""
    total, sample = sum(shape.all_levels), codes[:, : SAMPLE // 2].long()
    share = torch.bincount(codes.flatten(), minlength=total) / codes.shape[1]
    common = share.mul(1 - share).argsort(descending=True, stable=True)[:256]
    place = torch.full((total,), len(common)).index_put_((common,), torch.arange(len(common)))
    indicators = torch.zeros(len(common) + 1, sample.shape[1]).scatter_(0, place[sample], 1.0)[:-1]
    table = torch.zeros(total, shape.axes)
    table[common, :-1] = torch.linalg.eigh(_covariance(indicators)).eigenvectors[:, 1 - shape.axes :].float()
    surprise = -(share + 1 / codes.shape[1]).log()
    table[:, -1] = surprise / surprise[sample].sum(0).std(correction=0).clamp(min=1.0)
    return table - share @ table / len(codes)


def _residual_map(context: Tensor) -> Tensor:
    """Line i gives what is left of coordinate i once the others have predicted it, with a spread of 1."""
    covariance = _covariance(context)
    precision = torch.linalg.inv(covariance + RIDGE * covariance.diag().clamp(0.01, 1).diag())
    spread = (precision @ covariance * precision).sum(1, keepdim=True).clamp(min=0.05).sqrt()
    return torch.as_tensor(precision / spread).float()


def _covariance(lines: Tensor) -> Tensor:
    centred = lines - lines.mean(1, keepdim=True)
    return (centred @ centred.T).double() / lines.shape[1]
