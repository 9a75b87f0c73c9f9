"""The order of a list: by score or by the amount at risk, with a share of the places kept for unusual rows."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.model.fitted import Assessment
from firtad.tables.columns.naming import WEIGHTED
from firtad.triage.exploring import CANDIDATES, Exploring, explorable
from firtad.triage.sampling import IDENTITY

Positions = NDArray[np.intp]


def with_assessment(marks: pl.DataFrame, assessment: Assessment) -> pl.DataFrame:
    columns = {name: pl.Series(getattr(assessment, name)) for name in ("score", "p_value", "novelty", "unusual")}
    return marks.with_columns(**columns)


def contenders(marks: pl.DataFrame, top: int) -> Positions:
    """The positions of the rows that could make the list, whatever rows are still to come."""
    return np.union1d(*_queues(marks, top))


def list_order(
    marks: pl.DataFrame, top: int, exploring: Exploring, choose: Callable[[Positions], Iterable[int]] = iter
) -> tuple[Positions, NDArray[np.bool_]]:
    """The positions of the listed rows, and which of them are unusual. A shorter list is the start of a longer one.

    Wherever unusual rows fall short of their share of the list so far, a strange row takes the next place.
    `choose` puts those in order, from the strangest first.
    """
    best, by_novelty = _queues(marks, top)
    unusual, taken = marks["unusual"].to_numpy().copy(), np.zeros(len(marks), bool)
    likely, strange = ((at for at in queue if not taken[at]) for queue in (best, choose(by_novelty)))
    order, explored = list[int](), 0
    while exploring.share and len(order) < len(best):
        kept = exploring.keeps(len(order), explored)
        if (at := next(strange if kept else likely, None)) is None:
            break
        taken[at], unusual[at] = True, unusual[at] or kept
        explored += int(unusual[at])
        order.append(at)
    positions = np.concatenate([np.array(order, np.intp), best[~taken[best]]])[:top]
    return positions, unusual[positions]


def _queues(marks: pl.DataFrame, top: int) -> tuple[Positions, Positions]:
    marks, by = marks.with_row_index("position"), [WEIGHTED, "score"] if WEIGHTED in marks.columns else ["score"]
    strange = marks.filter(explorable(*map(pl.col, ("novelty", "unusual", "score"))))
    return _best(marks, by, top), _best(strange, ["novelty"], max(top, CANDIDATES))


def _best(marks: pl.DataFrame, by: list[str], top: int) -> Positions:
    best = marks.lazy().sort(*(-pl.col(name) for name in by), *IDENTITY).head(top).select("position").collect()
    return best.to_series().to_numpy().astype(np.intp)
