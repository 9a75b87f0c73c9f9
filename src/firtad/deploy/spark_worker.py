"""What runs on Spark's executors. It imports neither Spark nor scikit-learn."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from firtad.model.fitted import Model
from firtad.model.storage import from_bytes
from firtad.model.threads import threads
from firtad.tables.cells.hashes import row_hashes
from firtad.tables.sampling import Drawer

OUTPUTS = ("score", "p_value", "flagged")
STATE = "state"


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


def sampled_batches(rates: Mapping[int, float], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """`rates` gives the share to take of the rows in each STATE."""
    drawer = Drawer()
    for batch in batches:
        frame = pl.DataFrame(batch)
        rate = np.asarray(frame[STATE].replace_strict(rates, return_dtype=pl.Float64))
        yield batch.filter(drawer.draws(row_hashes(frame)) <= rate * 2.0**64)
