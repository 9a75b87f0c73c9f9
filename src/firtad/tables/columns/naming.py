"""The columns of a list, and what becomes of a user's column that has one of their names."""

from collections.abc import Sequence
from itertools import count

from firtad.tables.cells.text import has_column

ROW, VERDICT, NEAREST = "row", "verdict", "nearest_known"
GROUP, WEIGHTED, NOTE = "group", "weighted_value", "verdict_note"
TOP_ROWS, TOP_ROW_REASON = "top_rows", "top_row_reason"
REASONS = ("reason_1", "reason_2", "reason_3")
_OURS = (
    *("rank", "score", "p_value", "flagged", "kind", *REASONS, VERDICT, NEAREST),
    *(GROUP, WEIGHTED, NOTE, TOP_ROWS, TOP_ROW_REASON),
)


def names_in_list(columns: Sequence[str], *, numbered: bool = False) -> dict[str, str]:
    """`Score` becomes `Score_input`. A list is `numbered` when it has a `row` column in place of an id."""
    ours, names = (*_OURS, ROW) if numbered else _OURS, {}
    for column in columns:
        names[column] = column
        if has_column(column, ours):
            choices = (f"{column}_input{f'_{number}' if number > 1 else ''}" for number in count(1))
            names[column] = next(name for name in choices if not has_column(name, [*columns, *names.values()]))
    return names
