"""The rows that the driver fits on, chosen by their content, so that partitioning and order do not matter."""

import pickle
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from firtad.deploy.spark_worker import surveyed
from firtad.errors import FirtadError
from firtad.tables.census import Census
from firtad.tables.columns.labels import known_mask, marked_rows

_MOST_LABELS = 1000
_UNKNOWN, _KNOWN, _CLEARED = 0, 1, 2  # a row that is both known and cleared has 3, and the fit refuses it


class Drawn(NamedTuple):
    frame: pl.DataFrame
    known: NDArray[np.bool_]
    cleared: NDArray[np.bool_]
    census: Census  # of the whole table


def marked(frame: DataFrame, column: str | None, anomaly: Any = None, *, cleared: bool = False) -> Column:
    """Whether a row's label marks it. The label's distinct values go through the rules of Detector.fit."""
    if column is None:
        return sql.lit(False)
    counts = frame.groupBy(column).count().limit(_MOST_LABELS + 1).collect()
    if len(counts) > _MOST_LABELS:
        raise FirtadError(f"The labels take over {_MOST_LABELS:,} values. Use 1 for a marked row, and 0 for the rest.")
    values, rows = [row[0] for row in counts], np.array([row[1] for row in counts])
    if not counts:
        return sql.lit(False)
    marks = marked_rows(values) if cleared else known_mask(values, anomaly, rows)
    chosen = [value for value, mark in zip(values, marks, strict=True) if mark]
    return sql.coalesce(sql.col(column).isin(chosen), sql.lit(False))


def draw(frame: DataFrame, columns: Mapping[str, str], known: Column, cleared: Column, most: int) -> Drawn:
    """All the rows of each state, or about `most` of them if there are more. `columns` maps names to the frame's."""
    state = known.cast("int") * _KNOWN + cleared.cast("int") * _CLEARED
    keyed = frame.select(*columns.values(), state.alias("state"))
    rates = {row[0]: min(1.0, most / row[1]) for row in keyed.groupBy("state").count().collect()}
    together = keyed.repartition(*keyed.columns)  # the sampler must meet all the copies of a row
    parts = together.mapInArrow(partial(surveyed, [*columns], rates), "part binary")
    frames, states, census = [], [np.zeros(0, int)], Census()
    for (part,) in parts.toLocalIterator(prefetchPartitions=True):
        rows, their_states, counts = pickle.loads(part)
        frames.append(rows)
        states.append(their_states)
        census.merge(counts)
    rows, state_of = pl.concat(frames) if frames else pl.DataFrame(schema=[*columns]), np.concatenate(states)
    return Drawn(rows, state_of & _KNOWN > 0, state_of & _CLEARED > 0, census)
