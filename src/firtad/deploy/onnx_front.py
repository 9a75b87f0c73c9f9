"""The parts of the ONNX graph that torch cannot trace: typed columns to Rows before, and the threshold after."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from firtad.deploy.columns import Input, inputs_of
from firtad.deploy.onnx_scorer import CODES, NUMBERS, OPSET, RAW_SCORE
from firtad.model.fitted import Model
from firtad.tables.dates import DAY, weekdays
from firtad.tables.rows import FIRST_LEVEL, LARGEST, MISSING, OTHER
from firtad.tables.schema import CategoryFeature, NumberFeature, Schema
from firtad.tables.text import BLANKS
from firtad.triage.naming import names_in_list

SCORE = "score"
_IR_VERSION, _ML_OPSET = 8, 3  # the oldest that go with OPSET, so that older runtimes open the file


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


def complete(model: Model, scorer: onnx.GraphProto) -> onnx.ModelProto:
    schema, columns = model.schema, inputs_of(model.schema)
    front = _Front(schema)
    inner = compose.add_prefix_graph(scorer, front.prefix)
    front.stack([front.number(feature) for feature in schema.numbers], NUMBERS, np.float32)
    front.stack([front.code(line, feature) for line, feature in enumerate(schema.categories)], CODES, np.int32)
    front.nodes += inner.node
    raw = front.add("Cast", front.prefix + RAW_SCORE, to=TensorProto.DOUBLE)
    front.add("Sub", front.drop_padding(raw), model.threshold, output=SCORE)
    types = (TensorProto.STRING if column.role == "category" else TensorProto.DOUBLE for column in columns)
    graph = helper.make_graph(
        front.nodes,
        "firtad",
        [helper.make_tensor_value_info(*pair, ["rows"]) for pair in zip(front.names.values(), types, strict=True)],
        [helper.make_tensor_value_info(SCORE, TensorProto.DOUBLE, ["rows"])],
        [*front.constants, *inner.initializer],
    )
    whole = helper.make_model(
        graph,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", _ML_OPSET)],
        producer_name="firtad",
        producer_version=version("firtad"),
    )
    described = [column._asdict() | {"input": front.names[column.name]} for column in columns]
    helper.set_model_props(whole, {"columns": json.dumps(described), "alert_rate": str(model.alert_rate)})
    return whole


class _Front:
    """Collects nodes. Every name of its own starts with a prefix that no column's name has."""

    def __init__(self, schema: Schema) -> None:
        self.names, self.nodes, self.constants = input_names(schema), list[onnx.NodeProto](), list[TensorProto]()
        prefixes = (f"firtad{number}/" for number in count())
        self.prefix = next(text for text in prefixes if not any(name.startswith(text) for name in self.names))
        self._counter, self._lookups = count(), _lookups(schema)

    def add(self, kind: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """An input is the name of a value, or else a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or self._fresh()
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def number(self, feature: NumberFeature) -> str:
        value = self.names[feature.column]
        if feature.part:
            value = self._remainder(self._whole(value, 3600), 24)
        value = self.add("Sub", value, float(feature.origin))
        value = self.add("Where", self.add("Greater", value, LARGEST), LARGEST, value)  # Clip may not keep a NaN
        value = self.add("Where", self.add("Less", value, -LARGEST), -LARGEST, value)
        return self.add("Cast", value, to=TensorProto.FLOAT)

    def code(self, line: int, feature: CategoryFeature) -> str:
        value = self.names[feature.column]
        if feature.part:
            days = self.add("Add", self._whole(value, DAY), float(weekdays(np.zeros(1))[0]))
            day = self._remainder(days, 7)
            code = self.add("Where", self.add("IsNaN", day), float(MISSING), self.add("Add", day, float(FIRST_LEVEL)))
        else:
            texts, codes = zip(*self._lookups[line].items(), strict=True)
            code = self.add(
                "LabelEncoder", value, domain="ai.onnx.ml", keys_strings=texts, values_int64s=codes, default_int64=OTHER
            )
        return self.add("Cast", code, to=TensorProto.INT32)

    def stack(self, lines: list[str], name: str, dtype: type) -> None:
        """[lines, rows + 1]. The scorer's reshapes fail on a batch of no rows, so it always gets one more."""
        if lines:
            table = self.add("Concat", *(self.add("Unsqueeze", line, [0]) for line in lines), axis=0)
        else:
            shape = self.add("Concat", [0], self.add("Shape", next(iter(self.names.values()))), axis=0)
            table = self.add("ConstantOfShape", shape, value=numpy_helper.from_array(np.zeros(1, dtype)))
        self.add("Concat", table, np.zeros((len(lines), 1), dtype), axis=1, output=self.prefix + name)

    def drop_padding(self, value: str) -> str:
        return self.add("Slice", value, [0], [-1])

    def _whole(self, seconds: str, unit: int) -> str:
        return self.add("Floor", self.add("Div", seconds, float(unit)))

    def _remainder(self, counts: str, period: int) -> str:
        return self.add("Sub", counts, self.add("Mul", self._whole(counts, period), float(period)))

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.array(value), self._fresh()))
        return self.constants[-1].name

    def _fresh(self) -> str:
        return f"{self.prefix}front/{next(self._counter)}"


def _lookups(schema: Schema) -> dict[int, dict[str, int]]:
    """For each line of codes that comes from text, the code that the schema itself gives each text."""
    levels = {feature.column: feature.levels for feature in schema.categories}
    columns = inputs_of(schema)
    texts = {c.name: texts_of(c, levels[c.name]) if c.role == "category" else [] for c in columns}
    height = max(map(len, texts.values()))
    codes = schema.rows({name: [*given, *[None] * (height + 1 - len(given))] for name, given in texts.items()}).codes
    return {
        line: dict(zip(texts[feature.column], codes[line].tolist(), strict=False))
        for line, feature in enumerate(schema.categories)
    }
