"""Terms that need only a row's own cells."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.features.base import Feature
from firtad.features.calendar import Hour, Weekday, hours, weekdays
from firtad.features.pairs import DateGap, Ratio
from firtad.features.words import phrases_in
from firtad.groups import sql
from firtad.groups.cells import Cells
from firtad.groups.terms import SPAN, Choice, Floats, Measure, Term, spelled_span
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.hashes import Hashes
from firtad.tables.cells.text import short, spell
from firtad.tables.schema import Column, Schema

MOST_NAMES, MOST_OF_KEY, MOST_PHRASES = 60, 12, 24
"""The values of a column that are tried; those of a key in one rule; and the phrases of a text that are tried."""
BY_NAME, BY_THE_WAY = 0.4, 0.5
"""The worth of naming a key's values, which says little of the next export; and of terms that often fit by luck."""
FEW_NAMES = 8
"""With no more, each name can have a group of its own, and a rule that joined them would merge kinds."""
FEWEST_SHARING, _GLANCE = 3, 300


def terms_of_row(schema: Schema, cells: Cells, columns: Collection[str], members: NDArray[np.intp]) -> Iterator[Term]:
    """Only values and phrases that several of the `members` have are offered."""
    for column in schema.inputs:
        if column.name in columns:
            yield from _of_column(column, cells, members, is_code=column.name in schema.coded)
    for feature in schema.features:
        if set(feature.columns) <= set(columns):
            yield from _of_feature(feature, cells)


def _of_column(column: Column, cells: Cells, members: NDArray[np.intp], *, is_code: bool) -> Iterator[Term]:
    name = column.name
    if column.is_key or is_code or column.role in ("category", "flag"):
        hashes = cells.forms.hashes(name) if column.is_key else cells.levels(name)
        choice = _values(name, hashes, cells, members)
        yield replace(choice, most=MOST_OF_KEY, name_cost=2.0, worth=BY_NAME) if column.role == "key" else choice
        yield from _emptiness(name, cells.text_sql(name, hashes), hashes == 0)
    elif column.role == "number" and not column.is_time:
        number = cells.number_sql(name)
        yield Measure(short(name), number, partial(cells.numbers, name), (name,))
        yield from _emptiness(name, number, np.isnan(cells.forms.values(name)))
    elif column.role == "date":
        empty = np.isnan(cells.forms.values(name))
        yield from _emptiness(name, sql.unless_blank(name, cells.blanks(name, empty), sql.cell(name)), empty)
    if column.is_text:
        yield from _of_text(name, cells.texts(name), members)


def _values(name: str, hashes: Hashes, cells: Cells, members: NDArray[np.intp]) -> Choice:
    values, counts = np.unique(hashes[members], return_counts=True)
    values = values[np.argsort(-counts, kind="stable")[: min(MOST_NAMES, int((counts > 1).sum()))]]
    values = np.sort(values[values != 0])
    names = [short(spell(cells.frame[name][int(members[hashes[members] == value][0])])) for value in values]

    def positions() -> NDArray[np.intp]:
        at = values.searchsorted(hashes)
        return np.where((np.append(values, np.uint64(0))[at] == hashes) & (hashes != 0), at, -1)

    def literals(at: int) -> list[str]:
        return [*map(sql.literal, cells.spellings(name, hashes == values[at]))]

    return Choice(
        short(name), sql.as_text(name), positions, (name,), (), names, literals, 3 if len(names) > FEW_NAMES else 1
    )


def _emptiness(name: str, value: str, empty: NDArray[np.bool_]) -> Iterator[Choice]:
    for words, test, holds in (("empty", "NULL", empty), ("filled in", "NOT NULL", ~empty)) if empty.any() else ():
        yield Choice(short(name), f"{value} IS {test}", (holds.view(np.int8) - 1).view, (name,), names=[words])


def _of_text(name: str, texts: pl.Series, members: NDArray[np.intp]) -> Iterator[Term]:
    def lengths() -> Floats:
        return texts.str.len_chars().fill_null(0).to_numpy().astype(float)

    yield Measure(
        f"the length of {short(name)}", f"COALESCE(LENGTH({sql.as_text(name)}), 0)", lengths, (name,), worth=BY_THE_WAY
    )
    mine, usual = (_phrases(some) for some in (texts[members[:_GLANCE]], texts.gather_every(len(texts) // _GLANCE + 1)))
    shared = sorted(phrase for phrase, count in mine.items() if count >= FEWEST_SHARING and len(phrase) <= 40)
    shared.sort(key=lambda phrase: (-(mine[phrase] ** 2) / (mine[phrase] + 10 * usual[phrase]), -len(phrase)))
    lowered = texts.str.to_lowercase()
    for phrase in shared[:MOST_PHRASES]:
        # Databases agree on letter case only in ASCII. And REPLACE, unlike LIKE, has no wildcards to escape.
        within, text = (lowered, f"LOWER({sql.as_text(name)})") if phrase.isascii() else (texts, sql.as_text(name))
        test = f"REPLACE({text}, {sql.literal(phrase)}, '') <> {text}"
        yield Choice(
            short(name), test, partial(_says, within, phrase), (name,), names=[f"'{short(phrase)}'"], link="contains"
        )


def _phrases(texts: pl.Series) -> Counter[str]:
    found = (phrases_in(text[:300]).values() for text in texts.drop_nulls())
    return Counter(phrase for some in found for phrase in {one.lower() if one.isascii() else one for one in some})


def _says(texts: pl.Series, phrase: str) -> NDArray[Any]:
    return np.where(texts.str.contains(phrase, literal=True).fill_null(False).to_numpy(), 0, -1)


def _of_feature(feature: Feature, cells: Cells) -> Iterator[Term]:
    name, columns = feature.column, feature.columns
    if isinstance(feature, Ratio):
        yield Measure(
            feature.subject, cells.quotient_sql(columns), partial(cells.quotient, columns), columns, exact=False
        )
    if not isinstance(feature, Hour | Weekday | DateGap) or not (start := cells.seconds_sql(name)):
        return
    days = sql.floored(start.cell, DAY)
    if isinstance(feature, Hour):
        hour = f"{sql.floored(start.cell, 3600)} - 24 * {days}"
        yield Measure(f"the hour of {short(name)}", hour, lambda: hours(cells.seconds(name)), columns, (start,))
    elif isinstance(feature, Weekday):
        day, names = f"{days} + 3 - 7 * {sql.floored(f'{days} + 3', 7)}", feature.spellings

        def positions() -> NDArray[Any]:
            return np.asarray(np.nan_to_num(weekdays(cells.seconds(name)), nan=-1), int)

        yield Choice(
            short(name),
            day,
            positions,
            columns,
            (start,),
            names,
            lambda at: [str(at)],
            link="is on a",
            most=2,
            worth=BY_THE_WAY,
        )
    elif end := cells.seconds_sql(feature.other):
        gap = f"{end.cell} - {start.cell}", lambda: cells.seconds(columns[1]) - cells.seconds(name)
        yield Measure(feature.subject, *gap, columns, (start, end), spelled_span, units=SPAN)
