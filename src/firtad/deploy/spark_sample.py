"""The rows that the driver fits on, chosen by their content, so that partitioning and order do not matter."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from firtad.errors import FirtadError
from firtad.tables.columns.labels import known_mask

_MOST_LABELS = 1000
_UNKNOWN, _KNOWN, _CLEARED = 0, 1, 2  # a row that is both known and cleared has 3, and the fit refuses it


class Sample(NamedTuple):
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


def draw(frame: DataFrame, columns: list[str], known: Column, cleared: Column, most: int, seed: int) -> Sample:
    """All the rows of each state, or about `most` of them if there are more.

    Equal rows have one hash, so a filter on it would take all of them or none. Instead a row that occurs n times is
    drawn n * rate times, which its hash rounds up or down.
    """
    cells = [part for name in columns for part in (sql.col(name), sql.isnull(name))]  # a hash skips nulls
    state = known.cast("int") * _KNOWN + cleared.cast("int") * _CLEARED
    keyed = frame.select(*columns, state.alias("state"), sql.xxhash64(sql.lit(seed), state, *cells).alias("key"))
    counts = {row[0]: row[1] for row in keyed.groupBy("state").count().collect()}
    rate = sql.lit(1.0)
    for value, count in counts.items():
        rate = sql.when(sql.col("state") == value, min(1.0, most / count)).otherwise(rate)
    copies = sql.floor(sql.col("count") * rate + sql.pmod("key", sql.lit(2**40)) / 2**40).alias("copies")
    wanted = keyed.groupBy("key", "state").count().select("key", copies).where("copies > 0")
    found = pl.DataFrame(keyed.join(sql.broadcast(wanted), "key").dropDuplicates(["key"]).toArrow()).sort("key")
    rows = found[np.repeat(np.arange(len(found)), found["copies"].to_numpy())]
    states = rows["state"].to_numpy()
    return Sample(rows.select(columns), states & _KNOWN > 0, states & _CLEARED > 0, sum(counts.values()))
