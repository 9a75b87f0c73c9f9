"""Rows as the pages show them, with each number written as the reasons write it."""

import numpy as np
import polars as pl

from firtad.features.number import NumberFeature
from firtad.tables.cells.text import spell
from firtad.tables.schema import Schema


def shown_values(schema: Schema, frame: pl.DataFrame) -> dict[str, list[str]]:
    """Codes, keys, and cells that hold no number stay as the table has them."""
    texts = {cells.name: [*map(spell, cells.to_list())] for cells in frame}
    names = schema.coded | {c.name for c in schema.columns if c.is_key}
    forms = schema.forms(frame) if len(frame) else None
    for feature in schema.numbers:
        if forms and type(feature) is NumberFeature and feature.column not in names:
            values = forms.values(feature.column).astype(float)
            for at in np.flatnonzero(np.isfinite(values)):
                texts[feature.column][at] = feature.written(values[at])
    return texts
