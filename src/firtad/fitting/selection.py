"""Choose the rows that train and the rows that calibrate, by their content and never by their position."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.settings import Settings

MOST_LABELLED = 20_000
"""Of the known anomalies, and of the cleared rows."""
ROWS_PER_ALERT = 20
"""Calibration rows wanted above the alert threshold."""


class Selection(NamedTuple):
    """Row numbers, each group in random order."""

    known: NDArray[np.intp]
    cleared: NDArray[np.intp]
    unlabelled: NDArray[np.intp]
    calibration: NDArray[np.intp]


def select(rows: Rows, known: NDArray[np.bool_], cleared: NDArray[np.bool_], settings: Settings) -> Selection:
    """The draw is the same for every seed, which leaves the list steadier and costs no accuracy."""
    if (known & cleared).any():
        raise FirtadError(f"{(known & cleared).sum()} rows are both known anomalies and cleared. Mark each as one.")
    random, order = np.random.default_rng(0), _fingerprints(rows).argsort()

    def draw(mask: NDArray[np.bool_], most: int) -> NDArray[np.intp]:
        members = order[mask[order]]
        return members[random.choice(len(members), min(most, len(members)), replace=False)]

    unknown = ~known & ~cleared
    if unknown.sum() < 2:  # with every row reviewed, the cleared ones are all there is to compare with
        unknown, cleared = ~known, np.zeros_like(cleared)
    if not unknown.any():
        raise FirtadError("Every row is a known anomaly, so there is nothing to compare them with. Add the other rows.")
    wanted = max(settings.calibration, round(ROWS_PER_ALERT / settings.alert_rate))
    kept = max(1, min(wanted, int(unknown.sum()) // 5))
    others = draw(unknown, kept + settings.unlabelled)
    training = others[kept:] if len(others) > kept else others
    return Selection(draw(known, MOST_LABELLED), draw(cleared, MOST_LABELLED), training, others[:kept])


def _fingerprints(rows: Rows) -> NDArray[np.float64]:
    """A fixed random sum of each row's cells. The bits of a number stand for it, so that no column drowns the rest."""
    total, step = np.zeros(len(rows)), 8192
    weights = np.random.default_rng(0).random(len(rows.numbers) + len(rows.codes)) + 1
    for start in range(0, len(rows), step):
        part, sums = rows[start : start + step], total[start : start + step]
        numbers = np.fmax(part.numbers + 0, -np.inf)  # one pattern of bits for zero, and one for missing
        for line, weight in zip([*numbers.view(np.int32), *part.codes], weights, strict=True):
            sums += line * weight
    return total
