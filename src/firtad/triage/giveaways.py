"""Columns that record that a case is known, such as a status that an investigation set."""

import numpy as np

from firtad.features.rows import Rows
from firtad.tables.cells.text import quoted
from firtad.tables.schema import Schema

FEWEST_KNOWN, MOST = 3, 0.8


def giveaway_notes(schema: Schema, known: Rows, unknown: Rows) -> list[str]:
    """Such a column stays in, because with complete labels it may as well be the true mark of an anomaly."""
    if len(known) < FEWEST_KNOWN or len(unknown) < 10 * FEWEST_KNOWN:
        return []
    marked = [
        (feature.column, np.isin(mine, np.flatnonzero(np.bincount(others)), invert=True))
        for feature, mine, others in zip(schema.categories, known.codes, unknown.codes, strict=True)
    ]
    for feature, mine, others in zip(schema.numbers, known.numbers, unknown.numbers, strict=True):
        lowest, highest = np.fmin.reduce(others), np.fmax.reduce(others)
        if not lowest < highest:  # the other rows are empty, or all hold one number
            marked.append((feature.column, ~np.isnan(mine) & (mine != lowest)))
    return [
        f"Column {quoted(column)} gives the known cases away: {apart.sum():,} of the {len(known):,} hold a value that "
        "no unknown row has. If it records their outcome, the list and its trust estimate mislead: --ignore it."
        for column, apart in marked
        if apart.mean() >= MOST
    ]
