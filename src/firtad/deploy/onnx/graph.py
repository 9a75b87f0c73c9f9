"""Build ONNX nodes by running the features' and the scorer's own NumPy code on stand-ins for arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from firtad.features.category import looked_up
from firtad.features.rows import FIRST_LEVEL, OTHER

_OPERATIONS: dict[Any, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.floor: "Floor",
    np.log: "Log",
    np.exp: "Exp",
    np.sqrt: "Sqrt",
    np.absolute: "Abs",
    np.maximum: "Max",
    np.minimum: "Min",
    np.matmul: "MatMul",
    np.isnan: "IsNaN",
    np.equal: "Equal",
    np.greater: "Greater",
    np.less: "Less",
    np.where: "Where",
}
_TESTS = ("IsNaN", "Equal", "Greater", "Less")
UNSEEN = "a category that no table holds"


class Graph:
    """Collects nodes. Every name of its own starts with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.prefix, self._counter = prefix, count()
        self.nodes, self.constants = list[onnx.NodeProto](), list[onnx.TensorProto]()

    def add(self, kind: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """An input is the name of a value, a stand-in, or else a constant."""
        names = [x if isinstance(x, str) else (x if isinstance(x, Values) else self.constant(x)).name for x in inputs]
        output = output or self.fresh()
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> Values:
        self.constants.append(numpy_helper.from_array(array := np.array(value, order="C"), self.fresh()))
        return Values(self, self.constants[-1].name, array.dtype)

    def fresh(self) -> str:
        return f"{self.prefix}{next(self._counter)}"


class Values(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array, whose type any constant beside it takes. An operation that ONNX is not taught raises."""

    def __init__(self, graph: Graph, name: str, dtype: Any = float) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def apply(self, kind: str, *others: Any, **attributes: Any) -> Values:
        return Values(self.graph, self.graph.add(kind, self, *others, **attributes), self.dtype)

    def lines(self, chosen: Any) -> Values:
        return self.apply("Gather", np.array(chosen, np.int64))

    def astype(self, dtype: type) -> Values:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return Values(self.graph, self.graph.add("Cast", self, to=kind), dtype)

    def __array_ufunc__(self, operation: Any, method: str, *operands: Any, **options: Any) -> Any:
        return self._apply(operation, operands) if method == "__call__" and not options else NotImplemented

    def __array_function__(self, operation: Any, types: Any, operands: Any, options: Any) -> Any:
        return NotImplemented if options else self._apply(operation, operands)

    def _apply(self, operation: Any, operands: Sequence[Any]) -> Any:
        if operation not in _OPERATIONS:
            return NotImplemented
        kinds = [operand.dtype for operand in operands if isinstance(operand, Values) and operand.dtype != bool]
        kind, dtype = _OPERATIONS[operation], kinds[0] if kinds else float
        inputs = (operand if isinstance(operand, Values) else np.array(operand, dtype) for operand in operands)
        return Values(self.graph, self.graph.add(kind, *inputs), bool if kind in _TESTS else dtype)


@looked_up.register
def _looked_up(values: Values, levels: NDArray[np.float32]) -> Values:
    codes = list(range(FIRST_LEVEL, FIRST_LEVEL + len(levels)))
    table: dict[str, Any] = {"keys_floats": levels.tolist(), "values_int64s": codes, "default_int64": OTHER}
    return values.apply("LabelEncoder", domain="ai.onnx.ml", **table).astype(float)


@dataclass(frozen=True)
class Texts:
    """Stands for a category column. The graph cannot normalise text, so it knows only the spellings listed."""

    graph: Graph
    name: str
    spellings: Sequence[str]

    def mapped(self, codes_of: Callable[[Sequence[Any]], list[int]]) -> Values:
        unseen, *codes = codes_of([UNSEEN, *self.spellings])
        table: dict[str, Any] = {"keys_strings": self.spellings, "values_int64s": codes, "default_int64": unseen}
        return Values(self.graph, self.graph.add("LabelEncoder", self.name, domain="ai.onnx.ml", **table), np.int64)
