"""Run an exported graph beside the model, on ordinary rows and awkward ones."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from firtad.deploy.columns import inputs_of
from firtad.deploy.onnx_front import SCORE, input_names
from firtad.model.fitted import Model
from firtad.tables.dates import DAY
from firtad.tables.rows import FIRST_LEVEL, Rows

_A_MONDAY = 19_723 * DAY  # 1 January 2024
_UNSEEN = "a category that no table holds"
_ODD_NUMBERS = (np.nan, 0.0, 1e6, -1e12, 1e300, np.inf, -np.inf)
_ODD_MOMENTS = (np.nan, -1.0, 0.0, _A_MONDAY - 0.5, -1000.25 * DAY, 40_000.75 * DAY)
_CELLS, _BATCH = 500_000, 512


def largest_difference(model: Model, content: bytes) -> float:
    """Between the scores of the graph and of the model. NaN if the graph gives one."""
    columns, names = _probe(model), input_names(model.schema)
    dates = {column.name for column in inputs_of(model.schema) if column.role == "date"}
    table = {name: _moments(cells) if name in dates else cells for name, cells in columns.items()}
    expected = model.assess(model.schema.rows(table)).score
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    batches = [slice(0, 0), slice(0, 1), *(slice(at, at + _BATCH) for at in range(1, len(expected), _BATCH))]
    feeds = ({names[name]: cells[batch] for name, cells in columns.items()} for batch in batches)
    return float(np.abs(np.concatenate([session.run([SCORE], feed)[0] for feed in feeds]) - expected).max())


def _probe(model: Model) -> dict[str, NDArray[Any]]:
    """The model's own rows; then the same with about one cell of each made odd; then with every cell made odd."""
    columns, random = inputs_of(model.schema), np.random.default_rng(0)
    most = max(50, _CELLS // len(columns) // 6)
    rows = Rows.concat([model.sample[:most], model.known[:most]])
    rows = rows[np.arange(max(len(rows), min(most, 1000))) % len(rows)]
    chance, probe = np.repeat([0, 1 / len(columns), 1], len(rows)), _typed(model, rows)
    for name, role, categories in columns:
        texts = np.array(["", "N/A", _UNSEEN, *categories], object)
        odd = texts if role == "category" else np.array(_ODD_MOMENTS if role == "date" else _ODD_NUMBERS)
        chosen = random.random(len(chance)) < chance
        probe[name] = np.where(chosen, random.choice(odd, len(chance)), np.tile(probe[name], 3))
    return probe


def _typed(model: Model, rows: Rows) -> dict[str, NDArray[Any]]:
    """Typed columns that give these rows."""
    columns: dict[str, NDArray[Any]] = {}
    for feature, codes in zip(model.schema.categories, rows.codes.astype(int), strict=True):
        if feature.part:
            columns[feature.column] = np.where(codes < FIRST_LEVEL, np.nan, _A_MONDAY + DAY * (codes - FIRST_LEVEL))
        else:
            columns[feature.column] = np.array(["", _UNSEEN, *feature.spellings], object)[codes]
    for number, line in zip(model.schema.numbers, rows.numbers, strict=True):
        values = line.astype(float) + number.origin
        columns[number.column] = columns.get(number.column, _A_MONDAY) + 3600 * values if number.part else values
    return columns


def _moments(seconds: NDArray[np.float64]) -> NDArray[np.datetime64]:
    return np.asarray(np.datetime64(0, "ms") + np.timedelta64(1000, "ms") * seconds)
