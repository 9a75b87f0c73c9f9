"""Every kind of feature: which ones a column gives, and how they are saved."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from firtad.features.base import Feature
from firtad.features.calendar import Hour, Weekday, calendar_features
from firtad.features.category import CategoryFeature, Code, Denomination
from firtad.features.history import Age, Count, Silence, Surprise, TimesUsual, Today, Usual
from firtad.features.links import Link, Moment
from firtad.features.number import Flag, HoldsPlaceholder, NumberFeature, code_text
from firtad.features.pairs import DateGap, Ratio
from firtad.features.trend import Trend
from firtad.features.words import MakeUp, Words
from firtad.tables.cells.text import quoted
from firtad.tables.columns.examined import Examined, Spread
from firtad.tables.columns.levels import Levels
from firtad.tables.columns.placeholders import find_placeholders

_CLASSES = (
    *(NumberFeature, Flag, HoldsPlaceholder, CategoryFeature, Code, Hour, Weekday, DateGap, Ratio, MakeUp, Words),
    *(Count, Today, Silence, Age, Usual, TimesUsual, Surprise, Link, Moment, Trend, Denomination),
)
KINDS: dict[str, type[Feature]] = {kind.kind: kind for kind in _CLASSES}


def features_from(examined: Examined, *, as_written: bool = False) -> list[Feature]:
    """`as_written` takes a number such as 9999 for what it says, however many rows hold it."""
    name, role, values = examined.column.name, examined.column.role, examined.values
    if values is None:
        return []
    if isinstance(values, Levels):
        return [CategoryFeature(name, name, values.missing, values.keys, values.spellings, values.other)]
    if role == "date":
        return calendar_features(name, values)
    if role == "number" and not as_written and (codes := find_placeholders(values.ordered)):
        return _with_placeholders(name, values, codes)
    return [(Flag if role == "flag" else NumberFeature).of(name, name, values)]


def _with_placeholders(name: str, values: Spread, codes: list[float]) -> list[Feature]:
    real = values.ordered[~np.isin(values.ordered.astype(np.float32), np.array(codes, np.float32))]
    spread = Spread(real, 1 - (1 - values.missing) * len(real) / len(values.ordered))
    told_apart = codes if values.missing else codes[1:]
    flags = [HoldsPlaceholder(f"{name} ({code_text(code)})", name, high=1, code=code) for code in told_apart]
    return [replace(NumberFeature.of(name, name, spread), placeholders=tuple(codes)), *flags]


def notes_on(features: list[Feature]) -> list[str]:
    return [
        f"In column {quoted(feature.column)}, {' and '.join(map(code_text, feature.placeholders))} is read as 'no "
        "value', which is a signal of its own. If it is a real amount, name the column in --keep."
        for feature in features
        if isinstance(feature, NumberFeature) and feature.placeholders
    ]


def feature_to_json(feature: Feature) -> dict[str, Any]:
    return {"kind": feature.kind, **asdict(feature)}


def feature_from_json(data: Mapping[str, Any]) -> Feature:
    fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in data.items()}
    return KINDS[fields.pop("kind")](**fields)
