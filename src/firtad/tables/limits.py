"""The largest tables that are accepted. Each limit lies well above what real exports need."""

from firtad.errors import FirtadError

MOST_COLUMNS = 20_000


def check_width(columns: int, subject: str) -> None:
    if columns > MOST_COLUMNS:
        raise FirtadError(
            f"{subject} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep the columns that matter."
        )
