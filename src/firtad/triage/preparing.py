"""From a surveyed table to the rows that a scan learns from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.features.clues import Clue
from firtad.features.history import History
from firtad.features.number import NumberFeature
from firtad.features.rows import Rows
from firtad.features.trend import Trend
from firtad.fitting.giveaways import NARROW_KNOWN, NARROW_VALUES, Giveaway, find_giveaways
from firtad.fitting.periods import suited
from firtad.memory.spool import Spool
from firtad.tables.cells.hashes import Hashes
from firtad.tables.cells.text import find_column
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.meanings import Wishes
from firtad.tables.columns.strays import Strays
from firtad.tables.schema import Column, Schema, infer_schema
from firtad.triage.related import related_cases
from firtad.triage.remembering import Remembered
from firtad.triage.sampling import UNKNOWN, Marked, Survey


@dataclass(frozen=True)
class Stems:
    """The user's columns that each column of a profile is made from. Any other column stands for itself."""

    made_from: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def of(self, column: str) -> str:
        """What to blame for it."""
        stems = self.made_from.get(column, ())
        return stems[0] if len(stems) == 1 else column

    def kin(self, stems: Collection[str]) -> set[str]:
        return {*stems, *(column for column, own in self.made_from.items() if not set(own).isdisjoint(stems))}


class Roles(NamedTuple):
    """What the user says of the columns."""

    id: str | None
    per: str | None = None
    ignore: Sequence[str] = ()
    category: Sequence[str] = ()
    keep: Sequence[str] = ()
    wishes: Wishes | None = None
    sizes: Sequence[str] = ()  # columns that tell how large an entity is. With them, a trend is fitted
    stems: Stems = Stems()


@dataclass(frozen=True)
class Prepared:
    schema: Schema
    rows: Rows
    first: NDArray[np.bool_]  # the rows that were known before any review
    cases: Hashes | None  # see related.py
    kept: frozenset[str]  # columns that the user vouches for
    forms: Forms
    comparable: NDArray[np.bool_] | None = None  # see fitting/periods.py
    history: Spool | None = None  # of each batch, where the rows are only a sample
    outcomes: tuple[str, ...] = ()  # columns that give the known cases away, and yet stay in
    stems: Stems = field(default_factory=Stems)

    @cached_property
    def leads(self) -> NDArray[np.intp]:
        """One row for each case among the `first`."""
        at = np.flatnonzero(self.first)
        return at if self.cases is None else at[np.unique(self.cases[at], return_index=True)[1]]

    @cached_property
    def once(self) -> Rows:
        return self.rows[self.leads]

    def told(self, fitted: Schema, positions: NDArray[np.intp], kind: type[Clue] = Clue) -> Rows:
        """Some of the rows, with the clues of a model's schema."""
        rows, forms = self.rows[positions], self.forms[positions]
        for at in fitted.clues:
            if isinstance(fitted.features[at], kind):
                rows.numbers[at] = fitted.features[at].compute(forms)
        return rows

    def all_told(self, fitted: Schema) -> Rows:
        return self.told(fitted, np.arange(len(self.rows))) if fitted.clues else self.rows

    def batches(
        self, survey: Survey, fitted: Schema, told: Rows, strays: Strays | None = None
    ) -> Iterator[tuple[Marked, Rows]]:
        """Every row of the table, as a model reads it. `told` are these rows with its clues."""
        for batch, history in zip(survey.batches(), self.history or repeat(None), strict=False):
            yield batch, told if survey.whole else fitted.rows(batch.frame, strays, history)


def prepare(survey: Survey, roles: Roles, remembered: Remembered) -> Prepared:
    """A column that gives the known cases away is left out, unless it is kept or nothing else would be left."""
    frame, marks, stems = survey.sample.frame, survey.sample.marks, roles.stems
    remembered = remembered if survey.whole else Remembered(keeps=False)  # a sample changes with the verdicts
    schema = remembered.once(
        lambda: repr((roles, survey.evidence.label, frame.columns)), partial(_schema, survey, roles)
    )
    forms, kept = schema.forms(frame), frozenset(find_column(name, frame.columns) for name in roles.keep)
    schema, comparable = suited(schema, forms, marks["known"].to_numpy())
    table = _read(survey, schema, kept, forms, remembered)
    known = table.once if table.first.any() else table.rows[marks["known"].to_numpy()]
    found = _giveaways(survey, table, known)
    blamed = {stems.of(one.column): one for one in found if one.column not in kept}
    dropped = stems.kin(blamed).intersection(column.name for column in schema.inputs)
    if 0 < len(dropped) < len(schema.inputs):
        advice = "It is left out as their outcome. To use it, name it in --keep."
        notes = (f"{one._replace(column=stem).sentence(len(known))} {advice}" for stem, one in blamed.items())
        schema = replace(schema, notes=(*schema.notes, *notes))
        table = _read(
            survey, schema.without(dict.fromkeys(dropped, "gives the known cases away")), kept, forms, remembered
        )
    table = _with_trend(table, roles.sizes) if roles.sizes else table
    used = {column.name for column in table.schema.inputs}
    return replace(
        table,
        comparable=_labelled_exports(marks) if comparable is None else comparable,
        outcomes=tuple(one.column for one in found if one.column in used),
        stems=stems,
    )


def _schema(survey: Survey, roles: Roles) -> Schema:
    """Of the entities' column, only the history is used. Its values would give the known ones away."""
    frame, wishes = survey.sample.frame, roles.wishes
    id, label, per = (
        None if name is None else find_column(name, frame.columns)
        for name in (roles.id, survey.evidence.label, roles.per)
    )
    aside = [Column(name, "unused", "not in every export") for name in survey.source.partial]
    aside += [Column(per, "id", "the entity")] if per and not wishes else []
    aside += [Column(label, "label", "the label")] if label else []
    aside += [Column(id, "id", "the id")] if id else []
    schema = infer_schema(
        survey.census.behind(frame),
        ignore=roles.ignore,
        category=roles.category,
        keep=roles.keep,
        set_aside=aside,
        wishes=replace(wishes, keys=[*wishes.keys, per]) if per and wishes else wishes,
    )
    if not (per and wishes):
        return schema
    columns = tuple(Column(per, "key", is_key=True) if column.name == per else column for column in schema.columns)
    return replace(schema, columns=columns).keeping(lambda one: per not in one.columns or isinstance(one, History))


def _with_trend(table: Prepared, sizes: Sequence[str]) -> Prepared:
    schema, rows = table.schema, table.rows
    if not (names := tuple(feature.column for feature in schema.numbers if type(feature) is NumberFeature)):
        return table
    trend = Trend("trend", names[0], high=1, names=names, favoured=tuple(sizes))
    rows = Rows(np.vstack([rows.numbers, np.zeros(len(rows), np.float32)]), rows.codes)
    return replace(table, schema=replace(schema, features=(*schema.numbers, trend, *schema.categories)), rows=rows)


def _labelled_exports(marks: pl.DataFrame) -> NDArray[np.bool_] | None:
    """Against the rows of an export that has no known case, whatever changed since would pass for a signal."""
    labelled = marks.select(pl.col("known").any().over("export")).to_series()
    return labelled.to_numpy() if labelled.any() and not labelled.all() else None


def _read(survey: Survey, schema: Schema, kept: frozenset[str], forms: Forms, remembered: Remembered) -> Prepared:
    marks, history = survey.sample.marks, None
    if survey.whole or not schema.recalling.lines:
        schema, rows = remembered.once(partial(repr, schema), partial(schema.remembering, survey.sample.frame))
    else:
        stream = schema.stream()
        history = Spool(stream, map(schema.events, survey.source.batches()), schema.recalling.describe, learn=True)
        schema = replace(schema, memory=stream.memory())
        rows = schema.rows(survey.sample.frame, history=history.of_rows(marks["row"].to_numpy() - 1))
    schema = schema.scaled_to(rows)
    first = (marks["given"] & marks["known"]).to_numpy()
    keys = [forms.hashes(c.name) for c in schema.columns if c.is_key and not _is_a_place(c, forms, first)]
    return Prepared(
        schema, rows, first, related_cases(schema, rows, first, marks["key"], keys), kept, forms, history=history
    )


def _is_a_place(column: Column, forms: Forms, known: NDArray[np.bool_]) -> bool:
    """Known cases that share a few values of a category may be a ring, or an audit. learning.py weighs that."""
    counts = np.sort(np.unique(forms.hashes(column.name)[known], return_counts=True)[1])
    return column.role in ("category", "number") and bool(counts[-NARROW_VALUES:].sum() >= NARROW_KNOWN * known.sum())


def _giveaways(survey: Survey, table: Prepared, known: Rows) -> list[Giveaway]:
    unknown = table.rows[survey.sample.where(UNKNOWN)]
    batches = (table.schema.read(batch.frame[batch.where(UNKNOWN)])[0] for batch in survey.batches())
    return find_giveaways(table.schema, known, unknown, [unknown] if survey.whole else batches)
