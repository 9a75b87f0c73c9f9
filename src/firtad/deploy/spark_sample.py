"""The rows that the driver fits on, chosen by their content, so that partitioning and order do not matter."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from firtad.deploy.spark_worker import STATE, sampled_batches
from firtad.errors import FirtadError
from firtad.tables.columns.labels import known_mask

_MOST_LABELS = 1000
_UNKNOWN, _KNOWN, _CLEARED = 0, 1, 2  # a row that is both known and cleared has 3, and the fit refuses it


class Drawn(NamedTuple):
    frame: pl.DataFrame
    known: NDArray[np.bool_]
    cleared: NDArray[np.bool_]
    height: int  # of the whole table


def marked(frame: DataFrame, column: str | None, anomaly: Any = None) -> Column:
    """Whether a row's label marks it. The label's distinct values go through the rules of Detector.fit."""
    if column is None:
        return sql.lit(False)
    values = [row[0] for row in frame.select(column).distinct().limit(_MOST_LABELS + 1).collect()]
    if len(values) > _MOST_LABELS:
        raise FirtadError(f"The labels take over {_MOST_LABELS:,} values. Use 1 for a marked row, and 0 for the rest.")
    chosen = [value for value, mark in zip(values, known_mask(values, anomaly), strict=True) if mark] if values else []
    return sql.coalesce(sql.col(column).isin(chosen), sql.lit(False))


def draw(frame: DataFrame, columns: list[str], known: Column, cleared: Column, most: int) -> Drawn:
    """All the rows of each state, or about `most` of them if there are more."""
    keyed = frame.select(*columns, (known.cast("int") * _KNOWN + cleared.cast("int") * _CLEARED).alias(STATE))
    counts = {row[0]: row[1] for row in keyed.groupBy(STATE).count().collect()}
    rates = {state: min(1.0, most / count) for state, count in counts.items()}
    together = keyed.repartition(*keyed.columns)  # the sampler must meet all the copies of a row
    rows = pl.DataFrame(together.mapInArrow(partial(sampled_batches, rates), keyed.schema).toArrow())
    states = rows[STATE].to_numpy()
    return Drawn(rows.select(columns), states & _KNOWN > 0, states & _CLEARED > 0, sum(counts.values()))
