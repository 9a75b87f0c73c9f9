"""What runs on Spark's executors. It imports neither Spark nor scikit-learn."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from firtad.kernels.threads import threads
from firtad.memory.events import Events
from firtad.memory.spool import Lines, recalled
from firtad.memory.stream import Stream
from firtad.model.fitted import Model
from firtad.model.storage import from_bytes
from firtad.tables.cells.hashes import Hashes, mixed, row_hashes
from firtad.tables.census import Census
from firtad.tables.sampling import Drawer
from firtad.tables.schema import Schema

OUTPUTS = ("score", "p_value", "flagged")
EVENT, TIME = "event", "time"


@lru_cache(maxsize=4)
def loaded(content: bytes) -> Model:
    """Spark keeps its Python workers between tasks, and each of them keeps its models."""
    return from_bytes(content)


def scored_batches(
    content: bytes, sources: Mapping[str, str], kept: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The first `kept` columns, then OUTPUTS. `sources` names the batch's column for each of the model's."""
    model = loaded(content)
    for batch in batches:
        with threads(1):  # Spark runs a task for each core
            history = _history(model.schema, batch) if model.schema.recalling.plan.time else None
            found = model.assess(model.schema.rows(_inputs(batch, sources), history=history))
        columns = [*batch.columns[:kept], *(pa.array(getattr(found, name)) for name in OUTPUTS)]
        yield pa.RecordBatch.from_arrays(columns, [*batch.schema.names[:kept], *OUTPUTS])


def group_of(key: int) -> str:
    return f"group{key}"


def history_of(key: int) -> str:
    return f"history{key}"


def with_events(
    reader: bytes, sources: Mapping[str, str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Adds each row's event, its time, and its group for each key. Rows with an empty key spread over all groups."""
    schema: Schema = pickle.loads(reader)
    for batch in batches:
        events = schema.events(_inputs(batch, sources))
        batch = batch.append_column(EVENT, _as_cells(events.packed)).append_column(TIME, pa.array(events.times))
        for key, hashes in enumerate(events.keys):
            batch = batch.append_column(group_of(key), pa.array(np.where(hashes, hashes, events.prints).view(np.int64)))
        yield batch


def with_history(content: bytes, key: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches come in time order."""
    schema: Schema = pickle.loads(content)
    stream = Stream(schema.recalling.plan, schema.memory, keys=[key])
    for batch in batches:
        lines = recalled(stream, _events(schema, batch), schema.recalling.describe)
        yield batch.append_column(history_of(key), _as_cells(lines.T))


def remembered(content: bytes, key: int, wanted: Hashes, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One cell: a partition's memory of one key, the places of its rows among the `wanted` prints, and their lines."""
    schema: Schema = pickle.loads(content)
    stream, places = Stream(schema.recalling.plan, schema.memory, keys=[key]), [np.zeros(0, np.intp)]
    lines = [np.zeros((len(schema.recalling.lines_of([key])), 0), np.float32)]
    for batch in batches:
        events = _events(schema, batch)
        if not stream.plan.time:
            stream.learn(events)
            continue
        found = wanted[at := wanted.searchsorted(events.prints).clip(max=len(wanted) - 1)] == events.prints
        lines.append(recalled(stream, events, schema.recalling.describe)[:, found])
        places.append(at[found])
    yield pa.record_batch({"part": [pickle.dumps((stream.memory(), np.concatenate(places), np.hstack(lines)))]})


def _inputs(batch: pa.RecordBatch, sources: Mapping[str, str]) -> dict[str, pa.Array]:
    return {name: batch[source] for name, source in sources.items()}


def _as_cells(table: NDArray[Any]) -> pa.Array:
    """The bytes of each row."""
    content, edges = table.tobytes(), np.arange(len(table) + 1, dtype=np.int32) * (table.shape[1] * table.itemsize)
    return pa.Array.from_buffers(pa.binary(), len(table), [None, pa.py_buffer(edges), pa.py_buffer(content)])


def _from_cells(cells: pa.Array, dtype: type, width: int) -> NDArray[Any]:
    return np.frombuffer(b"".join(cells.to_pylist()), dtype).reshape(len(cells), width)


def _events(schema: Schema, batch: pa.RecordBatch) -> Events:
    plan = schema.recalling.plan
    return Events(_from_cells(batch[EVENT], np.uint64, plan.width), len(plan.keys))


def _history(schema: Schema, batch: pa.RecordBatch) -> Lines:
    lines = np.empty((len(schema.numbers), len(batch)), np.float32)
    for key in range(len(schema.recalling.plan.keys)):
        own = schema.recalling.lines_of([key])
        lines[own] = _from_cells(batch[history_of(key)], np.float32, len(own)).T
    return lines[schema.recalling.lines]


def surveyed(
    names: list[str], rates: Mapping[int, float], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """One cell, with a partition's sampled rows, their states and its census.

    A batch holds the named columns and then each row's state, for which `rates` gives the share to take.
    """
    frames, states, drawer, census = [], [], Drawer(), Census()
    for batch in batches:
        frame = pl.DataFrame(dict(zip(names, batch.columns, strict=False)))
        state = pl.Series(batch.columns[-1])
        limit = state.replace_strict(rates, return_dtype=pl.Float64).to_numpy() * 2.0**64
        taken = np.flatnonzero(drawer.draws(row_hashes(frame) ^ mixed(state.to_numpy())) <= limit)
        frames.append(frame[taken])
        states.append(state.to_numpy()[taken])
        census.add(frame)
    if frames:
        yield pa.record_batch({"part": [pickle.dumps((pl.concat(frames), np.concatenate(states), census))]})
