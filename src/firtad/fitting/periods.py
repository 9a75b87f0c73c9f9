"""When the known cases happened. Labels often cover only a part of the period, and that must not pass for a signal."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.base import Feature
from firtad.features.calendar import Hour, Weekday
from firtad.features.history import History
from firtad.features.links import Floats, Link, Moment
from firtad.fitting.links import Linking
from firtad.tables.cells.dates import DAY
from firtad.tables.columns.forms import Forms
from firtad.tables.schema import Schema

PART, NARROWEST, START = 0.6, 0.1, 0.04
"""Shares of the rows, in time order. Known cases within the first are compared with the rows of their own period,
widened to the second. Known cases within the third, at the very start, have no history to be judged by."""
FEWEST_KNOWN, CASES_PER_STRAY = 5, 15
BURSTS = 8.0
"""The log of the likelihood ratio from which known cases come in bursts. Only then does a table with no key need its
event time, and so give up ONNX."""
TOO_EARLY = (
    "The known cases come before nearly all the other rows, when no key had a history yet. So history is left out, "
    "as it would only tell old rows from new ones. Add the other rows of their period."
)


class Suited(NamedTuple):
    schema: Schema
    comparable: NDArray[np.bool_] | None = None  # the rows of the known cases' period, if that is not all of them


def suited(schema: Schema, forms: Forms, known: NDArray[np.bool_]) -> Suited:
    """The schema less the features that would only tell the known cases' position in time."""
    moment = next((feature for feature in schema.features if isinstance(feature, Moment)), None)
    if moment is None:
        return Suited(schema)
    times, has_keys = forms.instants(moment.time), any(column.is_key for column in schema.columns)
    cases, others = (np.sort(times[mask & ~np.isnan(times)]) for mask in (known, ~known))
    cases = cases[(strays := len(cases) // CASES_PER_STRAY) : len(cases) - strays]
    if len(cases) >= FEWEST_KNOWN and len(others):
        if has_keys and others.searchsorted(cases[-1]) < START * len(others):
            # A link that fades would raise the first rows too.
            features = (replace(f, time="", fades=(1.0,)) if type(f) is Link else f for f in schema.features)
            schema = replace(schema, features=tuple(features), notes=(*schema.notes, TOO_EARLY))
            return Suited(schema.keeping(lambda feature: not _tells_the_start(feature, moment.time, np.ptp(cases))))
        period = _period(cases, others, strays)
        comparable = None if period is None else known | ((times >= period[0]) & (times <= period[1]))
        if has_keys or (cases[-1] > others[0] and _in_bursts(moment, forms, known, comparable)):
            return Suited(schema, comparable)
    return Suited(schema if has_keys else schema.keeping(lambda feature: feature is not moment))


def _tells_the_start(feature: Feature, time: str, span: float) -> bool:
    cycle = DAY if isinstance(feature, Hour) else 7 * DAY if isinstance(feature, Weekday) else 0
    return isinstance(feature, Moment | History) or (feature.column == time and span < 0.85 * cycle)


def _period(cases: Floats, others: Floats, strays: int) -> Floats | None:
    low, high = others.searchsorted(cases[0]) / len(others), others.searchsorted(cases[-1], "right") / len(others)
    share = high - low
    if share >= NARROWEST and (share >= PART or share ** (len(np.unique(cases)) - 2) > 0.01):
        return None
    margin = max(NARROWEST - share, 0) / 2 + share * (1 + strays) / len(cases)
    return np.asarray(np.quantile(others, np.clip([low - margin, high + margin], 0, 1), method="nearest"))


def _in_bursts(moment: Moment, forms: Forms, known: NDArray[np.bool_], comparable: NDArray[np.bool_] | None) -> bool:
    everyone, cases = forms if comparable is None else forms[np.flatnonzero(comparable)], forms[np.flatnonzero(known)]
    linking = Linking([moment], cases, cases[np.zeros(0, int)], everyone, everyone)
    (link,), left_out = linking.fit(np.ones(cases.height, bool))
    return bool((left_out[0] + np.log1p(-link.base)).sum() > BURSTS)
