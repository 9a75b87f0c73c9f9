"""Choose the rows that train and the rows that calibrate, by their content and never by their position."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.settings import Settings
from firtad.tables.cells.hashes import Hashes, line_hashes, mixed
from firtad.tables.sampling import Drawer, lowest

MOST_LABELLED = 20_000
"""Of the known anomalies, and of the cleared rows."""
FEWEST_COMPARED = 10
CALIBRATION = 4096
"""Unlabelled rows that are kept from training, if that is under a fifth of them."""
ROWS_PER_ALERT = 20
"""Calibration rows wanted above the alert threshold. Where a fifth of the rows cannot give them, all rows calibrate."""


class Selection(NamedTuple):
    """Row numbers, each group in random order."""

    known: NDArray[np.intp]
    cleared: NDArray[np.intp]
    unlabelled: NDArray[np.intp]
    calibration: NDArray[np.intp]
    comparable: NDArray[np.bool_] | None = None  # see periods.py; the unlabelled rows are all among these
    crossed: bool = False  # the calibration rows train too, and each member goes without a fold of them


def select(
    rows: Rows,
    known: NDArray[np.bool_],
    cleared: NDArray[np.bool_],
    settings: Settings,
    cases: Hashes | None = None,
    comparable: NDArray[np.bool_] | None = None,
    *,
    may_cross: bool = False,
) -> Selection:
    """The draw is the same for every seed, which leaves the list steadier and costs no accuracy.

    Rows that have the same hash in `cases` come one after another, and so train or calibrate together.
    """
    if (known & cleared).any():
        raise FirtadError(f"{(known & cleared).sum()} rows are both known anomalies and cleared. Mark each as one.")
    draws = row_draws(rows, known + 2 * cleared)
    if cases is not None:
        draws = cases >> np.uint64(24) << np.uint64(24) | draws >> np.uint64(40)

    def draw(mask: NDArray[np.bool_], most: int) -> NDArray[np.intp]:
        return np.flatnonzero(mask)[lowest(draws[mask], most)]

    unknown = ~known & ~cleared
    if unknown.sum() < 2:  # with every row reviewed, the cleared ones are all there is to compare with
        unknown, cleared = ~known, np.zeros_like(cleared)
    if not unknown.any():
        raise FirtadError("Every row is a known anomaly, so there is nothing to compare them with. Add the other rows.")
    needed = round(ROWS_PER_ALERT / settings.alert_rate)
    kept = max(1, min(max(CALIBRATION, needed), int(unknown.sum()) // 5))
    others = draw(unknown, kept + settings.unlabelled)
    crossed = may_cross and kept < needed and len(others) >= FEWEST_COMPARED
    training = others[kept:] if len(others) > kept and not crossed else others
    kept = len(others) if crossed else kept
    if comparable is not None:
        unknown[others[:kept]] = crossed
        some = draw(unknown & comparable, settings.unlabelled)
        enough = min(len(some), int(comparable[others[:kept]].sum())) >= FEWEST_COMPARED
        training, comparable = (some, comparable) if enough else (training, None)
    if cases is not None:  # training takes its first rows for a random sample
        training = training[mixed(draws[training]).argsort()]
    labelled = draw(known, MOST_LABELLED), draw(cleared, MOST_LABELLED)
    return Selection(*labelled, training, others[:kept], comparable, crossed)


def row_draws(rows: Rows, states: NDArray[Any]) -> Hashes:
    """With its state, lest the draws of a row that is both known and unlabelled depend on which came first."""
    return Drawer().draws(content_hashes(rows) ^ mixed(states))


def content_hashes(rows: Rows) -> Hashes:
    """The bits of a number stand for it, with one pattern for zero and one for missing."""
    parts = (rows[start : start + 8192] for start in range(0, len(rows), 8192))
    hashes = [line_hashes([*np.fmax(part.numbers + 0, -np.inf).view(np.int32), *part.codes]) for part in parts]
    return np.concatenate(hashes)
