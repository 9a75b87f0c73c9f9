"""What runs on Spark's executors. It imports neither Spark nor scikit-learn."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from firtad.model.fitted import Model
from firtad.model.storage import from_bytes
from firtad.model.threads import threads
from firtad.tables.cells.hashes import mixed, row_hashes
from firtad.tables.census import Census
from firtad.tables.sampling import Drawer

OUTPUTS = ("score", "p_value", "flagged")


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
            found = model.assess(model.schema.rows({name: batch[source] for name, source in sources.items()}))
        columns = [*batch.columns[:kept], *(pa.array(getattr(found, name)) for name in OUTPUTS)]
        yield pa.RecordBatch.from_arrays(columns, [*batch.schema.names[:kept], *OUTPUTS])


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
