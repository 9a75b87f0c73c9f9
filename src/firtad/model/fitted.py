"""A fitted model: its schema, its scorer, and the calibration that turns scores into p-values and flags."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firtad.features.rows import MISSING, Rows
from firtad.model.scorer import Scorer
from firtad.model.shared import Shared
from firtad.model.threads import plain_torch
from firtad.settings import Preset
from firtad.summaries.summary import Summary
from firtad.tables.schema import Schema

CHUNK_ROWS, CHUNK_CELLS = 10_000, 2**19  # rows a power of two apart would compete for the same cache lines
LANES = 16
"""Chunks are padded to whole vectors, so that a lone row is rounded as it would be in a batch."""
TIE = 2e-5
"""Scores this close count as equal: rounding differs a little between batches."""


@dataclass(frozen=True)
class Assessment:
    score: NDArray[np.float64]  # higher is more anomalous, and positive is flagged
    novelty: NDArray[np.float32]  # label-free; higher is stranger
    unusual: NDArray[np.bool_]  # the row owes its score to novelty, not to likeness with the known anomalies
    calibration: NDArray[np.float64]  # the calibration rows' scores, ascending

    @property
    def flagged(self) -> NDArray[np.bool_]:
        return self.score > 0

    @cached_property
    def p_value(self) -> NDArray[np.float64]:
        return p_values(self.score, self.calibration)


@dataclass(frozen=True)
class Model:
    schema: Schema
    preset: Preset
    scorer: Scorer | Shared
    calibration: NDArray[
        np.float64
    ]  # the scorer's output for unlabelled rows kept from training, rounded up and ascending
    alert_rate: float  # the one in force, which a note explains if it is not the one asked for
    summary: Summary  # for reasons
    notes: tuple[str, ...]
    holds_rows: bool = False  # a model of format 1 measures novelty from real rows, and its scores depend on them

    @cached_property
    def threshold(self) -> float:
        """A scorer's output above this has a p-value at or below the alert rate."""
        outranking = max(math.floor(self.alert_rate * (len(self.calibration) + 1) + 1e-9) - 1, 0)
        return float(self.calibration[-1 - outranking]) + TIE

    @cached_property
    def _centred(self) -> NDArray[np.float64]:
        return self.calibration - self.threshold

    def assess(self, rows: Rows) -> Assessment:
        score, novelty, unusual = in_chunks(self.scorer.forward, rows, self.scorer.device)
        return Assessment(score.numpy().astype(float) - self.threshold, novelty.numpy(), unusual.numpy(), self._centred)


def raw_scores(scorer: Scorer | Shared, rows: Rows) -> NDArray[np.float64]:
    """Before the threshold is taken off."""
    return in_chunks(scorer.forward, rows, scorer.device)[0].numpy().astype(float)


def p_values(scores: NDArray[np.float64], calibration: NDArray[np.float64]) -> NDArray[np.float64]:
    """Conformal: the share of the calibration rows, and the row itself, that score at least as high."""
    return (1 + len(calibration) - np.searchsorted(calibration + TIE, scores)) / (1 + len(calibration))


def as_tensors(rows: Rows, device: torch.device | str = "cpu", padding: int = 0) -> tuple[Tensor, Tensor]:
    """With `padding` copies of the last row, or blank rows if there is none."""
    numbers = np.empty((len(rows.numbers), len(rows) + padding), np.float32)
    codes = np.empty((len(rows.codes), len(rows) + padding), np.int32)
    for target, source, blank in ((numbers, rows.numbers, np.nan), (codes, rows.codes, MISSING)):
        target[:, : len(rows)], target[:, len(rows) :] = source, source[:, -1:] if len(rows) else blank
    return torch.from_numpy(numbers).to(device), torch.from_numpy(codes).to(device)


def in_chunks(compute: Callable[[Tensor, Tensor], Sequence[Tensor]], rows: Rows, device: torch.device) -> list[Tensor]:
    """Chunks stay in cache. A thread for each chunk beats sharing each small operation among the threads."""
    size = min(CHUNK_ROWS, max(64, CHUNK_CELLS // (len(rows.numbers) + len(rows.codes))))

    def one(start: int) -> list[Tensor]:
        chunk = rows[start : start + size]
        with torch.inference_mode():
            results = compute(*as_tensors(chunk, device, -len(chunk) % LANES if len(chunk) else LANES))
            return [result[..., : len(chunk)].cpu() for result in results]

    workers, starts = torch.get_num_threads(), range(0, len(rows), size)
    with plain_torch():
        if len(starts) <= 1:
            return one(0)
        with ThreadPoolExecutor(workers) as pool:
            return [torch.cat(parts, -1) for parts in zip(*pool.map(one, starts), strict=True)]
