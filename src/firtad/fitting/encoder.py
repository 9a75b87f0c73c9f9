"""Fit the encoder to rows, without their labels. Whatever it keeps of them is rounded or averaged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firtad.features.rounding import places_of, round_quantiles, to_digits
from firtad.features.rows import Rows
from firtad.model.encoder import NOVELTY, Encoder
from firtad.model.layers import Floats

SAMPLE = 4096
"""Rows that suffice for quantiles and covariances."""
AXES, COMMON = 16, 256
"""Coordinates that sum up the categories, and the levels that they are found from."""
WIDE = 256
"""A table with more numbers gets no residuals or ramps, which would be slow and mostly noise."""
RIDGE = 0.2
LINEAR_RANGE = 6.0
"""In robust standard deviations. Beyond it, the squash turns logarithmic."""
FLAG_STEP = 1.5
"""Between the values of a two-valued column. Scaled by its spread, a rare yes would outweigh every measurement."""
GROUPS, GROUP = 8, 6
KEPT = 0.85
"""The share of candidate rows, the most central ones, that the memory takes. The others may be anomalies."""
NEIGHBOURS, GRID = 5, 16
"""The memory holds the mean of each chosen row's nearest rows, to this fraction of a standard deviation."""
STRAYS = 2
"""Values of a column that may lie beyond its range, so that an extreme row of the training table still stands out."""


def fit_encoder(rows: Rows, levels: Sequence[int], bins: int, hidden: Sequence[int]) -> Encoder:
    """The rows must come in random order. The encoder is to ignore the `hidden` features, which are blank in them.

    Products go through PyTorch, whose threads we can set. NumPy's would make the result depend on their number.
    """
    bare, count = _bare(rows, levels, bins, hidden), len(rows.numbers)
    encoded = bare.encode(rows)
    encoder = replace(bare, **_standardising(encoded.lines(slice(count)), np.isnan(rows.numbers)))
    if bare.all_levels:
        coordinates = _coordinates(torch.from_numpy(encoded.codes[:, : len(rows)]), sum(bare.all_levels)).numpy()
        none = np.zeros((1, 1, count + coordinates.shape[1]), np.float32)
        encoder = replace(encoder, coordinates=coordinates, residual=none[0, :0], centres=none)
    context = _context(encoder, rows)
    residual = _residual_map(context)[:count].numpy().copy() if count <= WIDE else encoder.residual
    encoder = replace(encoder, centres=_centres(context))
    distance = encoder.encode(rows[:SAMPLE]).lines(NOVELTY)
    return replace(encoder, residual=residual, novelty_scale=_single([distance.mean(), max(distance.std(), 0.1)]))


def centred_on(encoder: Encoder, rows: Rows) -> Encoder:
    """With novelty measured from these rows alone."""
    return replace(encoder, centres=_centres(_context(encoder, rows)))


def _bare(rows: Rows, levels: Sequence[int], bins: int, hidden: Sequence[int]) -> Encoder:
    """It squashes the numbers and counts through the categories."""
    numbers, count = rows.numbers, len(rows.numbers)
    gaps, seen = np.flatnonzero(np.isnan(numbers).any(1)), ~np.isin(np.arange(count + len(levels)), hidden)
    ordered = np.sort(numbers if len(gaps) else numbers[:, :SAMPLE], 1)
    low, high = _single(np.take_along_axis(ordered, places_of(ordered, [0.1, 0.9]), 1)).T
    median, width = _single(round_quantiles(ordered, [0.5]))[:, 0], (high.astype(float) - low) / 2.5
    tied = np.flatnonzero(high <= low)
    width[tied] = np.sqrt(np.square(_single(numbers[tied] - median[tied, None]), dtype=float).mean(1))
    width = np.where(width * LINEAR_RANGE > 1e-30, width * LINEAR_RANGE, 1)
    counts, zeros = np.where(seen[count:], levels, 1).astype(np.int32), np.zeros(count, np.float32)
    return Encoder(
        *(median, _single(to_digits(1 / width) * seen[:count]), zeros + 1, zeros, zeros),
        edges=_single(np.sort(round_quantiles(ordered, np.linspace(0, 1, bins + 1)[1:-1])).T),
        levels=counts,
        gaps=gaps.astype(np.int32),
        coordinates=np.zeros((counts.sum() + 2 * len(gaps), 0), np.float32),
        residual=np.zeros((0, count), np.float32),
        centres=np.zeros((1, 1, count), np.float32),
        novelty_scale=_single([0, 1]),
    )


def _standardising(squashed: Floats, missing: NDArray[np.bool_]) -> dict[str, Any]:
    least, most = squashed.min(1, keepdims=True), squashed.max(1, keepdims=True)
    flag = ((squashed == least) | (squashed == most) | missing).all(1)
    gain = _single(to_digits(1 / np.where(flag, (most - least)[:, 0] / FLAG_STEP, squashed.std(1)).clip(0.02)))
    sizes = torch.from_numpy(squashed).abs().topk(min(STRAYS + 1, squashed.shape[1])).values.numpy()
    largest = np.where(sizes[:, -1] > 0, sizes[:, -1], sizes[:, 0])
    return {
        "gain": gain,
        "shift": np.round(-squashed.mean(1) * gain * GRID) / GRID,
        "reach": np.ceil(largest * GRID) / GRID,
    }


def _single(values: Any) -> Floats:
    single = np.array(values, np.float32, order="C")
    single[np.isnan(single)] = 0
    return single


def _context(encoder: Encoder, rows: Rows) -> Tensor:
    """Each row as a point: its numbers, then its categories' coordinates."""
    return torch.from_numpy(encoder.encode(rows[:SAMPLE]).lines(slice(encoder.centres.shape[2])))


def _centres(context: Tensor) -> Floats:
    rows, lengths = context.shape[1], context.square().sum(0)
    group = max(1, min(GROUP, rows // 64))
    groups = max(1, min(GROUPS, int(KEPT * rows) // group))
    central = lengths[: round(groups * group / KEPT)].argsort(stable=True)[: groups * group].sort().values
    distances = torch.addmm(lengths, context[:, central].T, context, alpha=-2)
    nearest = distances.topk(min(NEIGHBOURS, rows), largest=False).indices
    return _single(((context.T[nearest].mean(1) * GRID).round() / GRID).view(group, groups, -1).numpy())


def _coordinates(codes: Tensor, total: int) -> Tensor:
    """[levels, axes]. Summed over a row, they give the main components of its one-hot cells, and last its surprise."""
    sample, axes = codes[:, : SAMPLE // 2].long(), min(AXES, total)
    share = torch.bincount(codes.flatten(), minlength=total) / codes.shape[1]
    common = share.mul(1 - share).argsort(descending=True, stable=True)[:COMMON]
    place = torch.full((total,), len(common)).index_put_((common,), torch.arange(len(common)))
    indicators = torch.zeros(len(common) + 1, sample.shape[1]).scatter_(0, place[sample], 1.0)[:-1]
    table = torch.zeros(total, axes)
    table[common, :-1] = torch.linalg.eigh(_covariance(indicators)).eigenvectors[:, len(common) + 1 - axes :].float()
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
