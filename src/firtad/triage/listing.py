"""The list as the analyst gets it: our columns, then the row's own."""

import polars as pl

from firtad.features.rows import Rows
from firtad.progress import Progress
from firtad.reasons.explainer import Explainer
from firtad.tables.columns.naming import REASONS, ROW, VERDICT, WEIGHTED
from firtad.triage.reason_columns import reason_columns
from firtad.triage.sampling import Marked

EXPLAINED = 1000
"""Rows of a list that get reasons, which cost several hundred times what a score does."""
_STEP = 50


def explained(explainer: Explainer, rows: Rows, frame: pl.DataFrame, progress: Progress) -> list[pl.Series]:
    """The reasons of the first rows."""
    reasons, rows, frame = [], rows[:EXPLAINED], frame.head(EXPLAINED)
    for start in range(0, len(rows), _STEP):
        progress("Explaining", start, len(rows))
        reasons += explainer.reasons(rows[start : start + _STEP], frame.slice(start, _STEP).to_dicts())
    return reason_columns(reasons)


def list_frame(listed: Marked, told: list[pl.Series], id: str | None, names: dict[str, str]) -> pl.DataFrame:
    """`told` has the reasons, the nearest known cases and the groups. Some may stop before the list does."""
    marks, count = listed.marks, len(listed)
    padded = {column.name: column.extend_constant(None, count - len(column)) for column in told}
    own = {name: listed.frame[column] for column, name in names.items()}
    columns = {
        "rank": pl.int_range(1, count + 1, eager=True),
        **({ROW: marks["row"]} if id is None else {names[id]: own.pop(names[id])}),
        "score": marks["score"],
        **({WEIGHTED: marks[WEIGHTED]} if WEIGHTED in marks.columns else {}),
        "p_value": marks["p_value"],
        "flagged": marks["score"] > 0,
        "kind": pl.Series(["like known", "unusual"])[marks["unusual"].cast(int)],
        **{name: padded.pop(name) for name in REASONS},
        VERDICT: pl.repeat(None, count, dtype=pl.String, eager=True),
    }
    return pl.DataFrame(columns | own | padded)
