"""The scorer's arrays as ONNX nodes. Its formulas are its own, run on stand-ins; only the products are told anew."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from firtad.deploy.onnx.graph import Graph, Values
from firtad.deploy.onnx.trees import grove_sums
from firtad.kernels.arithmetic import fused, larger, smaller, where
from firtad.model.committee import Committee, product
from firtad.model.encoder import Encoder, novelty_of, offsets, squash
from firtad.model.joining import bent, join, likeness
from firtad.model.layers import Layer
from firtad.model.scorer import Scorer
from firtad.model.shared import Shared, together


def raw_score(scorer: Scorer | Shared, numbers: Any, codes: Any) -> Any:
    """[1, rows], from `numbers` and `codes` as Rows holds them. Every value here is [lines, rows]."""
    if isinstance(scorer, Shared):
        return together(raw_score(scorer.seeing, numbers, codes), raw_score(scorer.blind, numbers, codes))
    encoder, committee, forest = scorer.judges.encoder, scorer.judges.committee, scorer.judges.forest
    own = smaller(codes, encoder.levels[:, None] - 1)
    codes = _stacked([own, np.isnan(numbers.lines(encoder.gaps)).astype(np.int64)]) + offsets(encoder.all_levels)
    lines, novelty, excess = _encoded(encoder, numbers, codes)
    opinion = vote = margin = novelty * 0.0
    if committee and len(encoder.edges):
        bins = sum((numbers > edges[:, None]).astype(np.int64) for edges in encoder.edges)
        bins = np.where(np.isnan(numbers), len(encoder.edges) + 1, bins)
        opinion = _opinion(committee, lines, _stacked([bins, own]) + offsets(encoder.agent_levels))
    elif committee:
        opinion = _opinion(committee, lines, codes)
    if forest:
        asked = (codes.lines(forest.indicators[:, 0]) == forest.indicators[:, 1:]).astype(np.float32)
        sums = grove_sums(forest, _stacked([lines, abs(lines), asked]))
        vote, margin = forest.units[:, :1].T @ sums, forest.units[:, 1:2].T @ (sums - forest.units[:, 2:])
    like = bent(likeness(opinion, vote, margin, scorer.scales.blend), scorer.scales.bend)
    return join(like, novelty, excess, scorer.scales)[0]


def _encoded(encoder: Encoder, numbers: Values, codes: Values) -> tuple[Values, Values, Values]:
    """Encoded.numbers, the novelty and the excess, to the last bit."""
    plan, (median, scale, gain, shift, reach) = encoder.plan, encoder.plan.cells.T[..., None]
    squashed, size = squash(numbers, median, scale)
    parts, axes = [fused(squashed, gain, shift)], encoder.residuals.start - len(median)
    if axes:
        parts.append(_looked_up(np.hstack([*plan.coordinates]), codes, len(encoder.all_levels)))
    context = _stacked(parts)
    weights, bias = (np.concatenate(pair) for pair in zip(*map(_dense, (plan.residual, plan.centres)), strict=True))
    sums = _in_order(context.lines(range(weights.shape[1])), weights, bias)
    centres = len(bias) - len(plan.centres.bias.flat) + np.arange(plan.group * plan.groups)
    nearest = sums.lines(centres.reshape(plan.group, plan.groups)).apply("ReduceMin", [0], keepdims=0)
    novelty = novelty_of(sum(nearest.lines([at]) for at in range(plan.groups)), sums.lines([len(bias)]), plan.scale)
    excess = (size - reach).apply("ReduceMax", [0]) if len(median) else novelty * 0.0
    return _stacked([context, sums.lines(range(len(encoder.residual))), novelty, excess, excess]), novelty, excess


def _dense(layer: Layer) -> tuple[Any, Any]:
    """[outputs, inputs] and [outputs], of a layer of one block."""
    return layer.weights.mT.reshape(layer.bias.size, layer.sources.shape[1]), layer.bias.ravel()


def _in_order(context: Values, weights: Any, bias: Any) -> Values:
    """weights @ context + bias, and last the squared length, with one rounding for each input as in the scorer."""
    graph = context.graph
    step = Graph(graph.fresh() + "/")
    total, line, column = (Values(step, step.fresh(), np.float32) for _ in range(3))
    factors = where(step.constant(np.arange(len(bias) + 1)[:, None] == len(bias)), line, column)
    result = fused(line, factors, total)
    inputs, outputs = (
        [helper.make_tensor_value_info(value.name, TensorProto.FLOAT, None) for value in values]
        for values in ((total, line, column), (result,))
    )
    body = helper.make_graph(step.nodes, "one input", inputs, outputs, step.constants)
    first: Values = context.lines([0]) * 0.0 + np.r_[bias, 0][:, None]
    columns = np.pad(weights, [(0, 1), (0, 0)]).T[..., None]
    return first.apply("Scan", context, columns, body=body, num_scan_inputs=2)


def _looked_up(table: Any, codes: Values, columns: int) -> Values:
    """The sum of each row's vectors, in order."""
    vectors = codes.graph.constant(table.astype(np.float32))
    total: Any = sum(vectors.apply("Gather", codes.apply("Gather", at)) for at in range(columns))
    return Values.apply(total, "Transpose")


def _opinion(committee: Committee, lines: Values, codes: Values) -> Any:
    """The first layer is linear in the terms, and so one product."""
    (members, hidden, columns, d), (numbers, terms) = committee.deep.shape, committee.low.shape
    layer, width = committee.first_layer()[:, :, :numbers], committee.bias.shape[1]
    origins = np.einsum("mwcd,cmd->mw", layer, committee.origins.reshape(numbers, members, d))
    sums = (committee.bias + origins).reshape(-1, 1)
    if numbers:
        weights = np.einsum("mwcd,cmdt->mwct", layer, committee.slopes.reshape(numbers, members, d, terms))
        held = larger(lines.lines(committee.reads.repeat(terms)), committee.low.reshape(-1, 1))
        sums = weights.reshape(members * width, -1) @ smaller(held, committee.high.reshape(-1, 1)) + sums
    if columns > numbers:
        sums = _looked_up(committee.level_sums().reshape(-1, members * width), codes, columns - numbers) + sums
    units = np.arange(members * width).reshape(members, width)
    first = _stacked([larger(sums.lines(units[:, :hidden]), 0.0), product(sums.lines(units[:, hidden:]))], axis=1)
    state = larger(committee.state_weight @ first + committee.state_bias[..., None], 0.0)
    actions = committee.action_weight[:, None] @ state
    return actions.apply("ReduceMean", [0], keepdims=0) + committee.action_bias.mean()


def _stacked(parts: list[Any], axis: int = 0) -> Values:
    return Values.apply(parts[0], "Concat", *parts[1:], axis=axis)
