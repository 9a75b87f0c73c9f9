"""The order of a list: by score, with a share of the places kept for unusual rows."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.model.fitted import Assessment
from firtad.triage.sampling import IDENTITY

STRANGE = 2.0
"""The novelty from which a row may take a kept place: stranger than 99 rows in 100."""

# A flagged row that is like the known cases needs no kept place, and would teach nothing new in it.
_EXPLORABLE = (pl.col("novelty") >= STRANGE) & (pl.col("unusual") | (pl.col("score") <= 0))


def with_assessment(marks: pl.DataFrame, assessment: Assessment) -> pl.DataFrame:
    columns = {name: pl.Series(getattr(assessment, name)) for name in ("score", "p_value", "novelty", "unusual")}
    return marks.with_columns(**columns)


def contenders(marks: pl.DataFrame, top: int) -> NDArray[np.intp]:
    """The positions of the rows that could make the list, whatever rows are still to come."""
    return np.union1d(*_queues(marks, top))


def list_order(marks: pl.DataFrame, top: int, explore: float) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The positions of the listed rows, and which of them are unusual. A shorter list is the start of a longer one.

    Wherever unusual rows fall short of their share of the list so far, the strangest row left takes the next place.
    """
    by_score, by_novelty = _queues(marks, top)
    unusual, taken = marks["unusual"].to_numpy().copy(), np.zeros(len(marks), bool)
    likely, strange = ((at for at in queue if not taken[at]) for queue in (by_score, by_novelty))
    order, explored = list[int](), 0
    while explore and len(order) < len(by_score):
        kept = place_is_kept(len(order), explored, explore)
        if (at := next(strange if kept else likely, None)) is None:
            break
        taken[at], unusual[at] = True, unusual[at] or kept
        explored += int(unusual[at])
        order.append(at)
    positions = np.concatenate([np.array(order, np.intp), by_score[~taken[by_score]]])[:top]
    return positions, unusual[positions]


def place_is_kept(filled: int, unusual: int, explore: float) -> bool:
    """Whether the next place goes to an unusual row, when `unusual` of the `filled` places hold one."""
    return unusual < math.floor((filled + 1) * explore + 1e-9)


def _queues(marks: pl.DataFrame, top: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    marks = marks.with_row_index("position")
    return _best(marks, "score", top), _best(marks.filter(_EXPLORABLE), "novelty", top)


def _best(marks: pl.DataFrame, by: str, top: int) -> NDArray[np.intp]:
    best = marks.lazy().sort(-pl.col(by), *IDENTITY).head(top).select("position").collect()
    return best.to_series().to_numpy().astype(np.intp)
