"""What runs on Spark's executors. It imports neither Spark nor scikit-learn."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import pyarrow as pa

from firtad.model.fitted import Model
from firtad.model.storage import from_bytes
from firtad.model.threads import threads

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
