"""The whole ONNX graph: typed columns to Rows, the scorer, and the threshold."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from firtad.deploy.columns import Input, inputs_of
from firtad.deploy.onnx.graph import Graph, Texts, Values
from firtad.deploy.onnx.scorer import raw_score
from firtad.features.rows import LARGEST
from firtad.model.fitted import Model
from firtad.tables.cells.text import BLANKS
from firtad.tables.columns.naming import names_in_list
from firtad.tables.schema import Schema

SCORE = "score"
_OPSET, _IR_VERSION, _ML_OPSET = 18, 8, 3  # the oldest that will do, so that older runtimes open the file


def input_names(schema: Schema) -> dict[str, str]:
    """Each used column's input. An input cannot share the output's name, so `score` becomes `score_input`."""
    names = [column.name for column in inputs_of(schema)]
    return {name: names_in_list(names)[name] if name == SCORE else name for name in names}


def texts_of(column: Input, levels: Sequence[str]) -> list[str]:
    """The texts that the graph looks up: each category and each blank, in the usual letter cases."""
    texts = [*column.categories, *levels, *sorted(BLANKS), "NaN", "NaT"]
    texts += [f"{level}.0" for level in levels if level.lstrip("-").isdecimal()]
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    return list(dict.fromkeys(case(text) for text in texts for case in cases))


def complete(model: Model) -> onnx.ModelProto:
    schema, columns = model.schema, inputs_of(model.schema)
    names, prefixes = input_names(schema), (f"firtad{number}/" for number in count())
    front = Graph(next(text for text in prefixes if not any(name.startswith(text) for name in names)))
    raw = raw_score(model.scorer, *_add_features(front, schema, names)).lines(0).astype(float)
    front.add("Sub", front.add("Slice", raw, [0], [-1]), model.threshold, output=SCORE)  # without _stack's padding
    types = (TensorProto.STRING if column.role == "category" else TensorProto.DOUBLE for column in columns)
    graph = helper.make_graph(
        front.nodes,
        "firtad",
        [helper.make_tensor_value_info(*pair, ["rows"]) for pair in zip(names.values(), types, strict=True)],
        [helper.make_tensor_value_info(SCORE, TensorProto.DOUBLE, ["rows"])],
        front.constants,
    )
    whole = helper.make_model(
        graph,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid("ai.onnx.ml", _ML_OPSET)],
        producer_name="firtad",
        producer_version=version("firtad"),
    )
    described = [column._asdict() | {"input": names[column.name]} for column in columns]
    helper.set_model_props(whole, {"columns": json.dumps(described), "alert_rate": str(model.alert_rate)})
    return whole


def _add_features(front: Graph, schema: Schema, names: dict[str, str]) -> tuple[Values, Values]:
    """From the inputs to the numbers and codes of Rows."""
    levels, columns = {feature.column: feature.levels for feature in schema.categories}, dict[str, Texts | Values]()
    for column in inputs_of(schema):
        name = names[column.name]
        is_text = column.role == "category"
        columns[column.name] = (
            Texts(front, name, texts_of(column, levels[column.name])) if is_text else Values(front, name)
        )
    lines = [feature.compute(*(columns[name] for name in feature.columns)) for feature in schema.features]
    numbers, codes = lines[: len(schema.numbers)], lines[len(schema.numbers) :]
    height = front.add("Shape", next(iter(names.values())))
    return _stack(front, [*map(_clipped, numbers)], height, np.float32), _stack(front, codes, height, np.int64)


def _clipped(line: Any) -> Any:
    """ONNX's Clip may not keep a NaN."""
    return np.where(line > LARGEST, LARGEST, np.where(line < -LARGEST, -LARGEST, line))


def _stack(front: Graph, lines: list[Values], height: str, dtype: type) -> Values:
    """[lines, rows + 1]. Some operators fail on a batch of no rows, so it always gets one more."""
    if lines:
        table = front.add("Concat", *(front.add("Unsqueeze", line.astype(dtype).name, [0]) for line in lines), axis=0)
    else:
        shape = front.add("Concat", [0], height, axis=0)
        table = front.add("ConstantOfShape", shape, value=numpy_helper.from_array(np.zeros(1, dtype)))
    return Values(front, table, dtype).apply("Concat", np.zeros((len(lines), 1), dtype), axis=1)
