"""DevNet, Deep SAD and FT-Transformer."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from rtdl_revisiting_models import FTTransformer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from firtad.bench.baselines.task import ScoreRows, Task
from firtad.features.rows import Rows

MARGIN = 5.0
"""DevNet wants a known anomaly this many standard deviations above the standard normal prior."""
DEVNET_EPOCH = 20
"""Updates."""


def devnet(task: Task) -> ScoreRows:
    """Pang, Shen and van den Hengel 2019, which keeps the epoch with the least loss.

    The prior's mean and deviation are exact here, not sampled.
    """
    matrix = torch.from_numpy(task.matrix())
    with _seeded(task.seed) as random:
        hidden = nn.Linear(matrix.shape[1], 20)
        network = nn.Sequential(hidden, nn.ReLU(), nn.Linear(20, 1))

    def loss() -> Tensor:
        normal, known = network(matrix[task.draw(random, 256)]).chunk(2)
        return torch.cat([normal.abs(), (MARGIN - known).relu()]).mean() + 0.01 * hidden.weight.square().sum()

    def clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(network.parameters(), 1)

    optimiser = torch.optim.RMSprop(network.parameters(), 1e-3, alpha=0.9, eps=1e-7)
    optimiser.register_step_pre_hook(clip)
    epochs = [
        (_minimise(loss, optimiser, DEVNET_EPOCH), copy.deepcopy(network)) for _ in range(task.caps.devnet_epochs)
    ]
    _, best = min(epochs, key=lambda epoch: epoch[0])
    return _scorer(lambda rows: best(torch.from_numpy(task.matrix(rows)))[:, 0])


def deep_sad(task: Task) -> ScoreRows:
    """Ruff et al. 2020: pull unlabelled rows to a centre, and push known anomalies away from it (eta = 1)."""
    matrix, known, batch = torch.from_numpy(task.matrix()), torch.from_numpy(task.known), 128
    with _seeded(task.seed) as random:
        widths = [matrix.shape[1], 32, 16, 8]
        encoder, decoder = _without_bias(widths), _without_bias(widths[::-1])

    def updates(epochs: int) -> int:
        return min(epochs * math.ceil(len(matrix) / batch), task.caps.deep_sad_updates or 10**9)

    def reconstruction() -> Tensor:
        rows = matrix[random.integers(len(matrix), size=batch)]
        return torch.as_tensor(decoder(encoder(rows)) - rows).square().mean()

    def distance(rows: Tensor) -> Tensor:
        return torch.as_tensor(encoder(rows) - centre).square().sum(1)

    def loss() -> Tensor:
        index = random.integers(len(matrix), size=batch)
        squares = distance(matrix[index])
        return torch.where(known[index], 1 / (squares + 1e-6), squares).mean()

    _minimise(reconstruction, _adam(encoder, decoder), updates(100))
    centre = encoder.eval()(matrix).detach().mean(0)
    centre = centre.abs().clamp(min=0.1).copysign(centre)  # zero weights would reach a centre of zero
    _minimise(loss, _adam(encoder.train()), updates(50))
    encoder.eval()
    return _scorer(lambda rows: distance(torch.from_numpy(task.matrix(rows))))


def ft_transformer(task: Task) -> ScoreRows:
    """Gorishniy et al. 2021. Batches are balanced, since a few hundred uniform ones would hold almost no label."""

    def logits(rows: Rows) -> Tensor:
        numbers, codes = torch.tensor(rows.numbers.T), torch.tensor(rows.codes.T, dtype=torch.long)
        return torch.as_tensor(network(numbers if len(rows.numbers) else None, codes if task.levels else None))[:, 0]

    def loss() -> Tensor:
        index = task.draw(random, 64)
        return binary_cross_entropy_with_logits(logits(task.rows[index]), torch.from_numpy(task.known[index]).float())

    width = task.caps.transformer_width
    shape = FTTransformer.get_default_kwargs(task.caps.transformer_blocks) | {"d_block": width}
    with _seeded(task.seed) as random:  # its dropout draws from the global generator too
        network = FTTransformer(n_cont_features=len(task.rows.numbers), cat_cardinalities=task.levels, d_out=1, **shape)
        rate = 1e-4 * (192 / width) ** 2  # the published rate at the published width; a narrow net needs a higher one
        optimiser = torch.optim.AdamW(network.make_parameter_groups(), min(rate, 1e-2), weight_decay=1e-5, fused=True)
        _minimise(loss, optimiser, task.caps.transformer_updates)
    network.eval()
    return _scorer(logits)


@contextmanager
def _seeded(seed: int) -> Iterator[np.random.Generator]:
    """torch.nn draws from the global generator, which is put back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield np.random.default_rng(seed)


def _without_bias(widths: Sequence[int]) -> nn.Sequential:
    """With a bias, the network could map every row to the centre."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs, 1e-4, affine=False), nn.LeakyReLU()]
    return nn.Sequential(*layers[:-2])


def _adam(*networks: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.Adam(nn.ModuleList(networks).parameters(), 1e-3, weight_decay=1e-6, fused=True)


def _minimise(loss: Callable[[], Tensor], optimiser: torch.optim.Optimizer, updates: int) -> float:
    """Returns the sum of the losses."""
    total = 0.0
    for _ in range(updates):
        optimiser.zero_grad()
        torch.autograd.backward(value := loss())
        optimiser.step()
        total += value.item()
    return total


def _scorer(forward: Callable[[Rows], Tensor]) -> ScoreRows:
    @torch.no_grad()
    def score(rows: Rows) -> np.ndarray:
        return torch.cat([forward(rows[start : start + 512]) for start in range(0, len(rows), 512)]).numpy()

    return score
