"""The contents of a model file of firtad 0.1.0, in today's terms."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    saved = saved | {"schema": _schema(saved["schema"]), "committee": None}
    saved |= {"preset": "paper" if paper else "default", "out_of_range": not paper}
    if saved["agent"]:
        network = saved["agent"]["network"]
        saved["committee"] = {name: network[name] for name in ("members", "dimension", "hidden", "units", "state")}
        saved["committee"]["screeners"] = math.ceil(network["screening"] * network["members"])
        committee = _committee({name.removeprefix("scorer.agent."): arrays[name] for name in arrays}, network["order"])
        arrays = arrays | {f"scorer.committee.{name}": array for name, array in committee.items()}
    return saved, arrays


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
