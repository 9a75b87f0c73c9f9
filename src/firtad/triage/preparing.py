"""From a surveyed table to the rows that a scan learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.fitting.giveaways import Giveaway, find_giveaways
from firtad.tables.cells.hashes import Hashes
from firtad.tables.cells.text import find_column
from firtad.tables.schema import Column, Schema, infer_schema
from firtad.triage.related import related_cases
from firtad.triage.sampling import UNKNOWN, Survey


@dataclass(frozen=True)
class Prepared:
    schema: Schema
    rows: Rows
    first: NDArray[np.bool_]  # the rows that were known before any review
    cases: Hashes | None  # see related.py
    kept: frozenset[str]  # columns that the user vouches for
    outcomes: tuple[str, ...] = ()  # columns that give the known cases away, and yet stay in

    @cached_property
    def once(self) -> Rows:
        """One row for each case among the `first`."""
        at = np.flatnonzero(self.first)
        return self.rows[at if self.cases is None else at[np.unique(self.cases[at], return_index=True)[1]]]


def prepare(survey: Survey, ignore: list[str], category: list[str], keep: list[str]) -> Prepared:
    """A column that gives the known cases away is left out, unless it is kept or nothing else would be left."""
    frame, evidence, aside = survey.sample.frame, survey.evidence, []
    if evidence.label is not None:
        aside.append(Column(find_column(evidence.label, frame.columns), "label", "the label"))
    if evidence.id is not None:
        aside.append(Column(find_column(evidence.id, frame.columns), "id", "the id"))
    schema = infer_schema(survey.census.behind(frame), ignore=ignore, category=category, keep=keep, set_aside=aside)
    table = _read(survey, schema, frozenset(find_column(name, frame.columns) for name in keep))
    known = table.once if table.first.any() else table.rows[survey.sample.marks["known"].to_numpy()]
    found = _giveaways(survey, table, known)
    dropped = [one for one in found if one.column not in table.kept]
    if 0 < len(dropped) < len(schema.inputs):
        advice = "It is left out as their outcome. To use it, name it in --keep."
        schema = replace(schema, notes=(*schema.notes, *(f"{one.sentence(len(known))} {advice}" for one in dropped)))
        table = _read(survey, schema.without({one.column: "gives the known cases away" for one in dropped}), table.kept)
    used = {column.name for column in table.schema.inputs}
    return replace(table, outcomes=tuple(one.column for one in found if one.column in used))


def _read(survey: Survey, schema: Schema, kept: frozenset[str]) -> Prepared:
    marks, rows = survey.sample.marks, schema.rows(survey.sample.frame)
    first = (marks["given"] & marks["known"]).to_numpy()
    return Prepared(schema, rows, first, related_cases(schema, rows, first, marks["key"]), kept)


def _giveaways(survey: Survey, table: Prepared, known: Rows) -> list[Giveaway]:
    unknown = table.rows[survey.sample.where(UNKNOWN)]
    batches = (table.schema.rows(batch.frame[batch.where(UNKNOWN)]) for batch in survey.batches())
    return find_giveaways(table.schema, known, unknown, [unknown] if survey.whole else batches)
