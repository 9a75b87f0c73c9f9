"""What the page shows of a listed row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.reasons.shares import percent
from firtad.report.values import shown_values
from firtad.review.neighbours import Neighbours, neighbours_of
from firtad.tables.cells.text import normalise, spell
from firtad.tables.columns.ids import exact_key, id_keys
from firtad.tables.columns.naming import GROUP, NEAREST, REASONS, TOP_ROW_REASON, WEIGHTED
from firtad.tables.source import Source
from firtad.triage.result import ScanResult
from firtad.triage.verdicts import Verdict

_MARKS = {True: "known", False: "cleared", None: ""}


class Case(NamedTuple):
    """A suspect in words. It keeps nothing of its ranking, so a review may keep any number of them."""

    id: str
    key: str
    is_unusual: bool
    row_count: int  # that a verdict counts for
    shown: dict[str, Any]

    def as_of(self, standing: Mapping[str, Verdict]) -> dict[str, Any]:
        """With the verdicts on its neighbours that have come since."""
        for row in (row for some in self.shown["related"] for row in some["rows"] if row["key"] in standing):
            row["mark"] = _MARKS[standing[row["key"]].anomaly]
        return self.shown


@dataclass(frozen=True)
class Suspect:
    """Scores and their parts go to the page in hundredths."""

    result: ScanResult
    source: Source
    place: int  # in the list
    neighbours: list[Neighbours]

    @cached_property
    def listed(self) -> dict[str, Any]:
        return self.result.frame.row(self.place, named=True)

    @cached_property
    def key(self) -> str:
        return exact_key(self._id)

    @property
    def is_unusual(self) -> bool:
        return bool(self.listed["kind"] == "unusual")

    def case(self) -> Case:
        result, listed = self.result, self.listed
        base = round(100 * result.model.assess(result.explainer.contributions.reference).score[0])
        cells = sorted(self._cells(self._score - base), key=lambda cell: (not cell["weight"], -cell["weight"]))
        reasons = [listed[name] for name in REASONS if listed[name]]
        if listed.get(TOP_ROW_REASON):
            reasons.append(f"In its most suspicious row, {listed[TOP_ROW_REASON]}")
        order = [cell["column"] for cell in cells]
        shown = {
            **{"id": self._id, "score": self._score, "base": base, "top": percent(listed["p_value"])},
            **{name: listed.get(name) for name in ("flagged", "kind", GROUP, WEIGHTED)},
            **{"reasons": reasons, "nearest": spell(listed.get(NEAREST)), "cells": cells},
            "related": [self._related(one, order) for one in self.neighbours if one.count > 1 or result.entities],
        }
        return Case(self._id, self.key, self.is_unusual, self.neighbours[0].count, shown)

    def brief(self, columns: list[str]) -> dict[str, Any]:
        """As a line of its group."""
        values, reason = self._values(self.result.own), (self.listed[REASONS[0]] or "").rsplit(": ", 1)[0]
        facts = {"id": self._id, "score": self._score, "reason": reason, "rows": self.neighbours[0].count}
        return facts | {"values": [values[name] for name in columns]}

    @property
    def _id(self) -> str:
        return spell(self.listed[self.result.id])

    @property
    def _score(self) -> int:
        return round(100 * round(float(self.listed["score"]), 2))

    def _values(self, frame: pl.DataFrame) -> dict[str, str]:
        texts = shown_values(self.result.model.schema, frame.slice(self.place, 1))
        return {name: "".join(text) for name, text in texts.items()}

    def _cells(self, total: int) -> Iterator[dict[str, Any]]:
        result, explainer = self.result, self.result.explainer
        own, nearest, typical = self._values(result.own), self._values(result.nearest), explainer.typical()
        weights = 100 * explainer.contributions.by_column(result.rows[self.place : self.place + 1])[0]
        for column, weight in zip(result.model.schema.columns, _adding_up(weights, total), strict=True):
            if (name := column.name) in own and result.names[name] != result.id:
                values = {"value": own[name], "nearest": nearest[name], "typical": typical.get(name, "")}
                yield {"column": name, **values, "weight": weight}

    def _related(self, some: Neighbours, order: list[str]) -> dict[str, Any]:
        """In time order. The id and the time come first, and then the columns in `order`."""
        result, id, values = self.result, self.neighbours[0].column, shown_values(self.result.schema, some.rows)
        time = result.schema.time
        columns = [
            name for name in dict.fromkeys([id, time, *order, *values]) if name in values and name != some.column
        ]
        names = self.source.row_names(pl.Series(some.numbers))
        own, judged = ("most suspicious", {}) if result.entities else ("this row", result.judged)
        rows = [
            {
                "number": spell(names[at]),
                "mark": own if some.numbers[at] in some.own else _MARKS[judged.get(some.numbers[at])],
                "key": None if some.column == id else exact_key(values[id][at]),
                "time": some.times[at] if np.isfinite(some.times[at]) else None,
                "when": values[time][at] if time else "",
                "values": [values[name][at] for name in columns],
            }
            for at in np.argsort(some.times, kind="stable").tolist()
        ]
        facts = {
            "column": some.column,
            "value": values[some.column][0],
            "count": some.count,
            "is_id": some.column == id,
        }
        return facts | {"columns": columns, "rows": rows}


def _adding_up(parts: NDArray[np.float64], total: int) -> list[int]:
    """Rounded so that they still give the total."""
    rounded = np.round(parts).astype(int)
    while (gap := total - rounded.sum()) and parts.any():
        rounded[np.where(parts != 0, np.sign(gap) * (parts - rounded), -np.inf).argmax()] += np.sign(gap)
    return list(rounded.tolist())


def first_places(result: ScanResult) -> dict[str, int]:
    """Where the list first has each id. Rows without an id are left out, since a verdict could not name them."""
    keys = id_keys(result.frame[result.id])
    return {keys[at]: at for at in keys.arg_unique() if normalise(keys[at])}


def suspects_of(result: ScanResult, source: Source, most: int) -> list[Suspect]:
    """One for each of the list's first ids."""
    if not (places := list(first_places(result).values())[:most]):
        return []
    id = next(column for column, name in result.names.items() if name == result.id)
    if result.entities:
        listed, suspicious = result.own[id].to_frame(), result.entities.suspicious
        own = [suspicious[at] if at < len(suspicious) else [] for at in places]
    else:
        listed, own = result.own, [[int(result.numbers[at])] for at in places]
    found = neighbours_of(listed[places], own, id, result.schema, source, are_rows=not result.entities)
    return [Suspect(result, source, *pair) for pair in zip(places, found, strict=True)]
