"""Every kind of feature: which ones a column gives, and how they are saved."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from firtad.features.base import Feature
from firtad.features.calendar import Hour, Weekday, calendar_features
from firtad.features.category import CategoryFeature
from firtad.features.number import Flag, NumberFeature
from firtad.tables.columns.examined import Examined
from firtad.tables.columns.levels import Levels

KINDS: dict[str, type[Feature]] = {kind.kind: kind for kind in (NumberFeature, Flag, CategoryFeature, Hour, Weekday)}


def features_from(examined: Examined) -> list[Feature]:
    name, role, values = examined.column.name, examined.column.role, examined.values
    if values is None:
        return []
    if isinstance(values, Levels):
        return [CategoryFeature(name, name, values.missing, values.keys, values.spellings, values.other)]
    if role == "date":
        return calendar_features(name, values)
    return [(Flag if role == "flag" else NumberFeature).of(name, name, values)]


def feature_to_json(feature: Feature) -> dict[str, Any]:
    return {"kind": feature.kind, **asdict(feature)}


def feature_from_json(data: Mapping[str, Any]) -> Feature:
    fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in data.items()}
    return KINDS[fields.pop("kind")](**fields)
