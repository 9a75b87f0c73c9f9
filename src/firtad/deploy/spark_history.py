"""A Spark table's history, by key groups: all the rows with one value of a key meet in one task, in time order."""

import pickle
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from firtad.deploy.spark_worker import EVENT, TIME, group_of, history_of, remembered, with_events, with_history
from firtad.features.rows import Rows
from firtad.memory.stream import Memory, joined
from firtad.tables.cells.frames import Frame
from firtad.tables.schema import Schema


def recalled(frame: DataFrame, schema: Schema, sources: Mapping[str, str]) -> DataFrame:
    """With a column more for each key, which holds its lines of history. Each key takes a shuffle."""
    frame, content = _events(frame, schema, sources), pickle.dumps(schema)
    for key in range(len(schema.recalling.plan.keys)):
        fields = [*frame.schema.fields, types.StructField(history_of(key), types.BinaryType())]
        frame = _grouped(frame, key).mapInArrow(partial(with_history, content, key), types.StructType(fields))
    return frame


def remembering(frame: DataFrame, sources: Mapping[str, str], schema: Schema, sample: Frame) -> tuple[Schema, Rows]:
    """What Schema.remembering gives for the whole table, but with only the sample's rows."""
    recalling = schema.recalling
    if sample.stands_for == 1 or not recalling.lines:
        return schema.remembering(sample)
    rows, forms = schema.read(sample)
    prints, places = np.unique(recalling.events(rows, forms).prints, return_inverse=True)
    keys = range(len(recalling.plan.keys))
    events = _events(frame, schema, sources).select(EVENT, TIME, *map(group_of, keys)).persist()
    lines, memories = np.full((len(rows.numbers), len(prints)), np.nan, np.float32), list[list[Memory]]()
    try:
        for key in keys:
            parts = _grouped(events, key).mapInArrow(
                partial(remembered, pickle.dumps(schema), key, prints), "part binary"
            )
            memories.append([])
            for (part,) in parts.toLocalIterator(prefetchPartitions=True):
                memory, at, found = pickle.loads(part)
                memories[-1].append(memory)
                lines[np.ix_(recalling.lines_of([key]), at)] = found
    finally:
        events.unpersist()
    schema = replace(schema, memory=joined(recalling.plan, memories))
    return schema, schema.rows(sample, history=lines[recalling.lines][:, places] if recalling.plan.time else None)


def _events(frame: DataFrame, schema: Schema, sources: Mapping[str, str]) -> DataFrame:
    added = {EVENT: types.BinaryType(), TIME: types.DoubleType()}
    added |= {group_of(key): types.LongType() for key in range(len(schema.recalling.plan.keys))}
    fields = [*frame.schema.fields, *(types.StructField(*field) for field in added.items())]
    reader = pickle.dumps(replace(schema, memory=Memory()))
    return frame.mapInArrow(partial(with_events, reader, sources), types.StructType(fields))


def _grouped(frame: DataFrame, key: int) -> DataFrame:
    return frame.repartition(sql.col(group_of(key))).sortWithinPartitions(TIME)
