"""Reasons as columns of a list or of a file of scores."""

from collections.abc import Sequence

import polars as pl

from firtad.tables.columns.naming import REASONS


def reason_columns(reasons: Sequence[Sequence[str]]) -> list[pl.Series]:
    return [
        pl.Series(name, [given[at] if at < len(given) else None for given in reasons], pl.String)
        for at, name in enumerate(REASONS)
    ]
