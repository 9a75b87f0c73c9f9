"""The scorer as an ONNX graph, traced by torch's exporter, so that its arithmetic is written only once."""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import opset18
from torch import Tensor, nn

from firtad.model.fitted import Model, as_tensors
from firtad.model.scorer import Scorer
from firtad.model.shared import Shared

OPSET = 18
NUMBERS, CODES, RAW_SCORE = "numbers", "codes", "raw_score"
_TRACED_ROWS = 37  # any count but 0 and 1, which the exporter would take for constants


class _ScoreOnly(nn.Module):
    def __init__(self, scorer: Scorer | Shared) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return self.scorer.forward(numbers, codes).score


def scorer_graph(model: Model) -> onnx.GraphProto:
    """From NUMBERS and CODES, as Rows holds them, to RAW_SCORE."""
    rows, batch = model.summary.typical[np.zeros(_TRACED_ROWS, int)], torch.export.Dim("rows")
    with _quiet():
        program = torch.onnx.export(
            _ScoreOnly(copy.deepcopy(model.scorer).cpu()).eval(),
            as_tensors(rows),
            input_names=[NUMBERS, CODES],
            output_names=[RAW_SCORE],
            dynamic_shapes=({1: batch}, {1: batch}),
            opset_version=OPSET,
            custom_translation_table={torch.ops.aten.embedding_bag.padding_idx: _sum_of_bags},
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph: onnx.GraphProto = program.model_proto.graph
    _drop_annotations(graph)
    return graph


def _sum_of_bags(weight: Any, indices: Any, offsets: Any, *settings: Any, **named: Any) -> tuple[Any, ...]:
    """embedding_bag, for bags of one size. The exporter's own version loops over rows, and fails on 32-bit codes."""
    op: Any = opset18  # its annotations are too narrow for constants
    bags = op.Reshape(indices, op.Concat(op.Shape(offsets), op.Constant(value_ints=[-1]), axis=0))
    sums = op.ReduceSum(op.Gather(weight, bags), op.Constant(value_ints=[1]), keepdims=0)
    return sums, *(op.Shape(offsets) for _ in range(3))  # the other outputs serve only the gradient


def _drop_annotations(graph: onnx.GraphProto) -> None:
    """The exporter notes a stack trace, with this machine's paths, on every node."""
    for part in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _drop_annotations(attribute.g)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own internals and of torchvision. The result is checked by running it."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
