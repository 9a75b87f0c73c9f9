"""The contents of a model file of firtad 0.1.0, in today's terms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.model.encoder import NOVELTY, Encoder
from firtad.model.forest import FULL_VOTE, MOST_IN_GROVE, SUBTREE
from firtad.model.joining import NEVER, STRAIGHT
from firtad.model.layers import check
from firtad.summaries.summarising import Score, summarise
from firtad.summaries.summary import Summary
from firtad.tables.schema import Schema

Description = dict[str, Any]
Arrays = dict[str, NDArray[Any]]

_ROLES = {"the id": "id", "the label": "label"}


def upgraded(saved: Description, arrays: Arrays) -> tuple[Description, Arrays]:
    old = {name.removeprefix("scorer."): array for name, array in arrays.items()}
    paper, encoder = bool(saved["encoder"]["bins"]), _encoder(saved["encoder"], old)
    parts: dict[str, Arrays] = {"encoder": encoder, "scales": _scales(old, paper=paper, learned=bool(saved["agent"]))}
    parts["clues"] = {"lines": np.zeros(0, np.int32), "weights": np.zeros(0, np.float32)}
    if saved["agent"]:
        parts["committee"] = _committee(old, saved["agent"]["network"]["order"], Encoder(**encoder))
    if saved["forest"]:
        parts["forest"] = _forest(old, Encoder(**encoder))
    today = {"scorers": 1, "preset": "paper" if paper else "default", "holds_rows": True}
    scorer = {f"scorer0.{name}.{field}": array for name, part in parts.items() for field, array in part.items()}
    return saved | today | {"schema": _schema(saved["schema"])}, arrays | scorer


def summary(schema: Schema, arrays: Arrays, groups: list[tuple[int, ...]], score: Score) -> Summary:
    """The file holds sample rows and known cases. They are summed up, and then let go."""
    sample, known = (Rows(arrays[f"{name}.numbers"], arrays[f"{name}.codes"]) for name in ("sample", "known"))
    return summarise(schema, sample, known, groups, score)


def _schema(saved: Description) -> Description:
    columns = [column | {"role": _ROLES.get(column["why"], column["role"])} for column in saved["columns"]]
    roles, features = {column["name"]: column["role"] for column in columns}, []
    for feature in map(dict, (*saved["numbers"], *saved["categories"])):
        kind = feature.pop("part") or roles[feature["column"]]
        features.append(feature | {"kind": kind})
    return saved | {"columns": columns, "features": features}


def _encoder(shape: Description, old: Arrays) -> Arrays:
    cells = {name: old[f"encoder.{name}"][..., 0] for name in ("median", "scale", "gain", "shift", "reach", "edges")}
    same = {name: old[f"encoder.{name}"] for name in ("coordinates", "residual", "novelty_scale")}
    listed = {name: np.array(shape[name], np.int32) for name in ("levels", "gaps")}
    return cells | same | listed | {"centres": old["encoder.memory"].reshape(shape["group"], shape["groups"], -1)}


def _scales(old: Arrays, *, paper: bool, learned: bool) -> Arrays:
    weights = [0, old["novelty_weight"], NEVER if paper else 0] if learned else [NEVER, 0, NEVER]
    scales = {"blend": np.r_[old["blend"][:2], 0], "bend": np.array(STRAIGHT), "weights": np.array(weights)}
    for name in ("likeness_tail", "novelty_tail"):
        scales[name] = np.c_[old[f"{name}.knots"], np.r_[0, old[f"{name}.slopes"][:, 0]]]
    return {name: array.astype(np.float32) for name, array in scales.items()}


def _committee(old: Arrays, order: int, encoder: Encoder) -> Arrays:
    """The file holds the whole agent, with the terms of all numbers in one line, the first term of each first."""
    gain = {name.removeprefix("agent.gain."): array for name, array in old.items()}
    (members, d, _), (terms, numbers, _) = gain["embedding.vectors"].shape, gain["embedding.low"].shape
    dense, levels = np.split(gain["embedding.vectors"].reshape(members * d, -1), [terms * numbers], 1)
    slopes = (dense * gain["embedding.gain"].T).reshape(members * d, terms, numbers)
    owners = numbers + np.arange(len(encoder.agent_levels), dtype=np.int32).repeat(encoder.agent_levels)
    columns = np.r_[np.tile(np.arange(numbers), terms), owners]
    return {
        "reads": np.array(encoder.agent_lines, np.int32),
        **{name: gain[f"embedding.{name}"][..., 0].T for name in ("low", "high")},
        "slopes": slopes.transpose(2, 0, 1),
        "origins": -(slopes * gain["embedding.centre"].reshape(terms, numbers)).sum(1).T,
        "levels": levels.T,
        "owners": owners,
        "deep": gain["deep"].transpose(0, 2, 3, 1),
        "open": np.argsort(-gain["gate_logits"]).argsort() < order,
        "bias": gain["bias"].reshape(members, -1),
        "state_weight": gain["output.weight"],
        "state_bias": gain["output.bias"][..., 0],
        "action_weight": old["agent.actor.weight"][:, 0],
        "action_bias": old["agent.actor.bias"][:, 0, 0],
        "sizes": np.sqrt([np.bincount(columns, line) for line in np.square(gain["embedding.vectors"]).sum(1)]),
    }


def _forest(old: Arrays, encoder: Encoder) -> Arrays:
    """There, a node's children are neighbours and a leaf is its own left child. A row goes right above a threshold."""
    left, roots, indicators = (old[f"forest.{name}"] for name in ("left", "roots", "indicator_line"))
    splits, ends = _in_order(left.tolist(), roots.tolist())
    sides = np.c_[left[splits], left[splits] + (left[splits] != splits)]  # a tree may be one leaf
    votes = np.where(left[sides] == sides, np.round(old["forest.vote"][sides] * FULL_VOTE), SUBTREE)
    lines = [*range(len(encoder.median)), *encoder.residuals, encoder.width + NOVELTY]
    lines += range(2 * encoder.width, 2 * encoder.width + len(indicators))
    above = np.nextafter(np.nan_to_num(old["forest.threshold"][splits], posinf=0), np.float32(np.inf))
    groves = np.r_[MOST_IN_GROVE : len(ends) : MOST_IN_GROVE, len(ends)]
    return {
        "feature": np.array(lines, np.int32)[old["forest.feature"][splits]],
        "threshold": above,
        "votes": votes.astype(np.int16),
        "ends": np.array(ends, np.int32),
        "groves": groves.astype(np.int32),
        "units": np.tile(np.array([1 / FULL_VOTE / len(ends), 0, 0], np.float32), (len(groves), 1)),
        "step": np.ones(2 * encoder.width, np.float32),
        "indicators": np.c_[indicators, old["forest.indicator_code"]],
    }


def _in_order(left: list[int], roots: list[int]) -> tuple[NDArray[np.intp], list[int]]:
    """Each split after its subtrees, and where each tree ends."""
    splits, ends = list[int](), []

    def visit(node: int) -> None:
        for child in (left[node], left[node] + 1) if left[node] != node else ():
            if left[child] != child:
                visit(child)
        check(len(splits) < len(left))
        splits.append(node)

    for root in roots:
        visit(root)
        ends.append(len(splits))
    return np.array(splits), ends
