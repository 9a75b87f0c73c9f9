"""A fitted model: its schema, its scorer, and the calibration that turns scores into p-values and flags."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Deferred, Rows
from firtad.model.scorer import Scorer
from firtad.model.shared import Shared
from firtad.settings import Preset
from firtad.summaries.summary import Summary
from firtad.tables.schema import Schema

TIE = 2e-5
"""Scores this close count as equal: the ONNX export rounds a little differently."""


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
    calibration: NDArray[np.float64]  # raw scores of unlabelled rows kept from training, rounded up and ascending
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

    def assess(self, rows: Rows | Deferred) -> Assessment:
        score, novelty, unusual = self.scorer.scores(rows)
        return Assessment(score.astype(float) - self.threshold, novelty, unusual, self._centred)


def raw_scores(scorer: Scorer | Shared, rows: Rows) -> NDArray[np.float64]:
    """Before the threshold is taken off."""
    return scorer.scores(rows).score.astype(float)


def p_values(scores: NDArray[np.float64], calibration: NDArray[np.float64]) -> NDArray[np.float64]:
    """Conformal: the share of the calibration rows, and the row itself, that score at least as high."""
    return (1 + len(calibration) - np.searchsorted(calibration + TIE, scores)) / (1 + len(calibration))
