"""What the page shows of a listed row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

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


@dataclass(frozen=True)
class Suspect:
    """Only the one on show is put in words."""

    result: ScanResult
    source: Source
    place: int  # in the list
    neighbours: list[Neighbours]

    @cached_property
    def listed(self) -> dict[str, Any]:
        return self.result.frame.row(self.place, named=True)

    @property
    def id(self) -> str:
        return spell(self.listed[self.result.id])

    @cached_property
    def key(self) -> str:
        return exact_key(self.id)

    @property
    def is_unusual(self) -> bool:
        return bool(self.listed["kind"] == "unusual")

    @property
    def row_count(self) -> int:
        """That a verdict counts for."""
        return self.neighbours[0].count

    @cached_property
    def case(self) -> dict[str, Any]:
        """Parts of the score are in hundredths."""
        result, listed, explainer = self.result, self.listed, self.result.explainer
        schema, typical = result.model.schema, explainer.typical()
        own, nearest = (shown_values(schema, frame.slice(self.place, 1)) for frame in (result.own, result.nearest))
        weights = explainer.contributions.by_column(result.rows[self.place : self.place + 1])[0]
        base = result.model.assess(explainer.contributions.reference).score[0]
        score, base = round(100 * round(listed["score"], 2)), round(100 * base)
        cells: list[dict[str, Any]] = [
            {
                "column": name,
                "value": own[name][0],
                "nearest": "".join(nearest[name]),
                "typical": typical.get(name, ""),
                "weight": weight,
            }
            for column, weight in zip(schema.columns, _adding_up(100 * weights, score - base), strict=True)
            if (name := column.name) in own and result.names[name] != result.id
        ]
        cells.sort(key=lambda cell: (not cell["weight"], -cell["weight"]))
        columns = [self.neighbours[0].column, *(cell["column"] for cell in cells)]
        reasons = [listed[name] for name in REASONS if listed[name]]
        return {
            **{"id": self.id, "score": score, "base": base, "top": percent(listed["p_value"]), "cells": cells},
            **{name: listed.get(name) for name in ("flagged", "kind", GROUP, WEIGHTED)},
            "reasons": reasons
            + [f"In its most suspicious row, {listed[name]}" for name in [TOP_ROW_REASON] if listed.get(name)],
            "nearest": spell(listed.get(NEAREST)),
            "related": [self._related(one, columns) for one in self.neighbours if one.count > 1 or result.entities],
        }

    def as_of(self, standing: Mapping[str, Verdict]) -> dict[str, Any]:
        """The case, with the verdicts on its neighbours that have come since its ranking."""
        for row in (row for some in self.case["related"] for row in some["rows"] if row["key"] in standing):
            row["mark"] = _MARKS[standing[row["key"]].anomaly]
        return self.case

    def brief(self, columns: list[str]) -> dict[str, Any]:
        values = shown_values(self.result.model.schema, self.result.own.slice(self.place, 1))
        reason = (self.listed[REASONS[0]] or "").rsplit(": ", 1)[0]
        facts = {"id": self.id, "score": round(100 * round(self.listed["score"], 2)), "reason": reason}
        return facts | {"values": [values[name][0] for name in columns], "rows": self.row_count}

    def _related(self, some: Neighbours, order: list[str]) -> dict[str, Any]:
        result, is_id = self.result, some is self.neighbours[0]
        values, time = (
            shown_values(result.schema, some.rows),
            next((c.name for c in result.schema.inputs if c.is_time), ""),
        )
        columns = [
            name for name in dict.fromkeys([order[0], time, *order, *values]) if name in values and name != some.column
        ]
        names, judged = self.source.row_names(pl.Series(some.numbers)), {} if result.entities else result.judged
        rows = [
            {
                "number": spell(names[at]),
                "mark": ("most suspicious" if result.entities else "this row")
                if number in some.own
                else _MARKS[judged.get(number)],
                "key": None if is_id else exact_key(values[order[0]][at]),
                "time": None if np.isnan(some.times[at]) else some.times[at],
                "when": values[time][at] if time else "",
                "values": [values[name][at] for name in columns],
            }
            for at in np.argsort(some.times, kind="stable").tolist()
            for number in [int(some.numbers[at])]
        ]
        facts = {"column": some.column, "value": values[some.column][0], "count": some.count, "is_id": is_id}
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
