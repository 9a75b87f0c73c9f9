"""The contents of a model file of firtad 0.1.0, in today's terms."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.summaries.summarising import Score, summarise
from firtad.summaries.summary import Summary
from firtad.tables.schema import Schema

Description = dict[str, Any]
Arrays = dict[str, NDArray[Any]]

_ROLES = {"the id": "id", "the label": "label"}
_COMMITTEE = {
    "low": "gain.embedding.low",
    "high": "gain.embedding.high",
    "vectors": "gain.embedding.vectors",
    "state_weight": "gain.output.weight",
    "state_bias": "gain.output.bias",
}


def upgraded(saved: Description, arrays: Arrays) -> tuple[Description, Arrays]:
    paper = bool(saved["encoder"]["bins"])
    scorer = {"encoder": saved["encoder"], "committee": None, "forest": saved["forest"], "out_of_range": not paper}
    if saved["agent"]:
        network = saved["agent"]["network"]
        scorer["committee"] = {name: network[name] for name in ("members", "dimension", "hidden", "units", "state")}
        scorer["committee"]["screeners"] = math.ceil(network["screening"] * network["members"])
        committee = _committee({name.removeprefix("scorer.agent."): arrays[name] for name in arrays}, network["order"])
        arrays = arrays | {f"scorer.committee.{name}": array for name, array in committee.items()}
    today = {"scorers": [scorer], "preset": "paper" if paper else "default", "holds_rows": True}
    return saved | today | {"schema": _schema(saved["schema"])}, arrays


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


def _committee(agent: Arrays, order: int) -> Arrays:
    """The file holds the whole agent. Its folded first layer is already under today's names."""
    places = np.argsort(-agent["gain.gate_logits"]).argsort()
    actor = {"action_weight": agent["actor.weight"][:, :1], "action_bias": agent["actor.bias"][:, :1]}
    return {name: agent[old] for name, old in _COMMITTEE.items()} | actor | {"open": places < order}
