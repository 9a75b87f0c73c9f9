"""Fit on a Spark DataFrame's labelled rows and a sample of the rest, and score all of it on the executors."""

from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from firtad.errors import FirtadError, missing_extra

try:
    from pyspark.sql import DataFrame, types
    from pyspark.sql.functions import col
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(missing_extra("spark", "Spark support", error.name)) from error
from sklearn.utils.validation import check_is_fitted

from firtad.deploy.columns import inputs_of
from firtad.deploy.spark_columns import by_position, carried, converted
from firtad.deploy.spark_history import recalled, remembering
from firtad.deploy.spark_sample import draw, marked
from firtad.deploy.spark_worker import OUTPUTS, scored_batches
from firtad.detector import Detector
from firtad.model.storage import load_model, to_bytes
from firtad.settings import settings_for
from firtad.tables.cells.text import find_column, locate
from firtad.tables.columns.naming import names_in_list
from firtad.tables.source import held_rows

__all__ = ["fit", "score"]
_ROLES = "category", "keep", "key", "text"
_OUTPUT_TYPES = (types.DoubleType(), types.DoubleType(), types.BooleanType())


def fit(
    frame: DataFrame, label: str | None = None, *, cleared: str | None = None, sample: int | None = None, **options: Any
) -> Detector:
    """A fitted Detector. `options` are its parameters.

    `label` and `cleared` name columns that hold what Detector.fit takes as `y` and `cleared`. `sample` is about the
    most unlabelled rows that the driver collects; by default it follows from the table's width.
    """
    detector, (plain, names) = Detector(**options), by_position(frame)
    settings_for(detector.preset, detector.effort, detector.alert_rate)  # a mistake is refused before the first job
    if sample is not None and not (isinstance(sample, Integral) and sample >= 2):
        raise FirtadError(f"`sample` is a number of rows, such as 100_000, not {sample!r}.")
    ignored, *_ = [_columns(getattr(detector, option), names) for option in ("ignore", *_ROLES)]
    labels = [None if name is None else names[find_column(name, names)] for name in (label, cleared)]
    used = {name: column for name, column in names.items() if name not in ignored and column not in labels}
    if not used:
        raise FirtadError("No column is left to learn from. Add columns that describe the rows.")
    plain = plain.withColumns({field.name: new for field in plain.schema if (new := converted(field)) is not None})
    known, checked = marked(plain, labels[0], detector.anomaly), marked(plain, labels[1], cleared=True)
    drawn, given = draw(plain, used, known, checked, sample or held_rows(len(used)) // 4), detector.get_params()
    chosen = {option: [name for name in _columns(given[option], names) if name in used] for option in _ROLES}
    detector.set_params(anomaly=True if drawn.known.any() else None, ignore=(), **chosen)
    detector.fit_sample(
        drawn.census.behind(drawn.frame),
        drawn.known,
        drawn.cleared,
        partial(remembering, plain.select(*used.values()), used),
    )
    detector.set_params(**given)  # the user's own again, which the lines above have acted on
    return detector


def score(model: Detector | str | Path, frame: DataFrame) -> DataFrame:
    """The frame with `score`, `p_value` and `flagged` added. Its own `score`, say, is kept as `score_input`."""
    if isinstance(model, Detector):
        check_is_fitted(model)
    fitted = model.model_ if isinstance(model, Detector) else load_model(model)
    plain, names = by_position(frame)
    wanted = tuple(column.name for column in inputs_of(fitted.schema))
    fields, sources, extra = plain.schema.fields, {}, []
    for name, position in zip(wanted, locate(wanted, tuple(names)), strict=True):
        sources[name] = fields[position].name
        if (column := converted(fields[position])) is not None:
            sources[name] += "_read"
            extra.append(column.alias(sources[name]))
    apart = {field.name: field.dataType for field in fields if carried(field.dataType) != field.dataType}
    plain = plain.select("*", *extra).withColumns({name: col(name).cast(carried(kind)) for name, kind in apart.items()})
    outputs = map(types.StructField, OUTPUTS, _OUTPUT_TYPES, strict=True)
    schema = types.StructType([*plain.schema.fields[: len(fields)], *outputs])
    if fitted.schema.recalling.plan.time:
        plain = recalled(plain, fitted.schema, sources)
    scored = plain.mapInArrow(partial(scored_batches, to_bytes(fitted), sources, len(fields)), schema)
    scored = scored.withColumns({name: col(name).cast(kind) for name, kind in apart.items()})
    renamed = names_in_list(frame.columns)
    return scored.toDF(*(renamed[name] if name.lower() in OUTPUTS else name for name in frame.columns), *OUTPUTS)


def _columns(given: Any, names: dict[str, str]) -> list[str]:
    return [find_column(name, names) for name in ([given] if isinstance(given, str) else given)]
