"""Run an exported graph beside the model, on ordinary rows and awkward ones."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from firtad.deploy.columns import inputs_of
from firtad.deploy.onnx.front import SCORE, input_names
from firtad.deploy.onnx.graph import UNSEEN
from firtad.model.fitted import Model
from firtad.tables.cells.dates import DAY

_A_MONDAY = 19_723 * DAY  # 1 January 2024
_ODD_TEXTS = ("", "N/A", UNSEEN)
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
    """Rows of usual cells; then the same with about one cell of each made odd; then with every cell made odd."""
    columns, random = inputs_of(model.schema), np.random.default_rng(0)
    count, probe = min(2000, max(100, _CELLS // len(columns) // 3)), {}
    chance = np.repeat([0, 1 / len(columns), 1], count)
    numbers = {feature.column: feature for feature in model.schema.numbers if feature.name == feature.column}
    for name, role, categories in columns:
        odd: NDArray[Any]
        if role == "category":
            usual, odd = random.choice(np.array([*categories, UNSEEN], object), count), np.array(_ODD_TEXTS, object)
        elif role == "date":
            usual, odd = _A_MONDAY + random.uniform(0, 7 * DAY, count).round(), np.array(_ODD_MOMENTS)
        else:
            low, high = numbers[name].origin + np.array([numbers[name].low, numbers[name].high])
            usual = low + (high - low) * random.normal(0.5, 0.4, count)
            odd = np.array([*_ODD_NUMBERS, *numbers[name].placeholders])
        probe[name] = np.where(random.random(len(chance)) < chance, random.choice(odd, len(chance)), np.tile(usual, 3))
    return probe


def _moments(seconds: NDArray[np.float64]) -> NDArray[np.datetime64]:
    return np.asarray(np.datetime64(0, "ms") + np.timedelta64(1000, "ms") * seconds)
