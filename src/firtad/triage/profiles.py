"""What is said of an entity: totals, averages and shares over its rows, and its commonest values."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firtad.features.base import Feature
from firtad.features.calendar import Hour, Weekday
from firtad.features.category import CategoryFeature
from firtad.features.clues import Clue
from firtad.features.history import History, Surprise, TimesUsual, Usual
from firtad.features.number import Flag, NumberFeature
from firtad.features.rows import FIRST_LEVEL, Rows
from firtad.groups import sql
from firtad.groups.cells import Cells
from firtad.tables.cells.dates import DAY
from firtad.tables.schema import Column, Schema

MOST_NUMBERS, MOST_SHARES, FEWEST_LEVELS = 40, 80, 4
"""With more numbers, each gets only its average. The shares are spread over the categories, with some for each."""
TEXTS, LETTERS = 10, 300
"""Of an entity's different texts, and of each."""
ROWS, TOTAL = "row count", "total"


class Line(NamedTuple):
    """A value for each row, and the columns of a profile that it gives: by name, how, and in SQL if it can be."""

    read: Callable[[Cells, Rows], Any]
    columns: dict[str, tuple[Callable[[pl.Expr], pl.Expr], str | None]]
    role: str = ""  # "key" or "text", if its column is to be read as one
    stems: tuple[str, ...] = ()  # the table's columns that it is made from


def lines_of(schema: Schema, cells: Cells, rows: Rows, per: str) -> Iterator[Line]:
    """`cells` and `rows` hold a sample of the table."""
    yield Line(lambda cells, rows: np.ones(len(rows), bool), {ROWS: (pl.Expr.len, "COUNT(*)")})
    many = sum(type(feature) is NumberFeature for feature in schema.features) > MOST_NUMBERS
    levels = max(FEWEST_LEVELS, MOST_SHARES // max(len(schema.categories), 1))
    time, codes = schema.time or next((c.name for c in schema.inputs if c.role == "date"), ""), schema.coded

    def of_feature(at: int, feature: Feature) -> Line | None:
        if isinstance(feature, Clue) or (isinstance(feature, Hour | Weekday) and feature.column != time):
            return None
        if isinstance(feature, History) and feature.key == (per,) and not feature.time:
            # It spans the exports, and would tell who is in which. The totals say what the rest of it does.
            return _typical(at, feature, rows, "highest") if isinstance(feature, TimesUsual | Surprise) else None
        if isinstance(feature, CategoryFeature):
            return _shares(at, feature, cells, rows, levels)
        if isinstance(feature, Flag):
            return Line(partial(_line, at), {f"share of rows with {feature.subject}": (pl.Expr.mean, None)})
        assert isinstance(feature, NumberFeature)
        if type(feature) is not NumberFeature:
            return _typical(at, feature, rows, "typical", "highest")
        return None if feature.column in codes else _totals(at, feature, cells, rows, only_average=many)

    for at, feature in enumerate(schema.features):
        if line := of_feature(at, feature):
            yield line._replace(stems=feature.columns)
    for column in schema.inputs:
        if column.name != per:
            yield from (
                line._replace(stems=(column.name,)) for line in _of_column(column, cells, is_code=column.name in codes)
            )


def _line(at: int, cells: Cells, rows: Rows) -> Any:
    return rows.line(at)


def _totals(at: int, feature: NumberFeature, cells: Cells, rows: Rows, *, only_average: bool) -> Line:
    name = feature.column
    number = cells.number_sql(name, np.isnan(rows.line(at)))
    columns = {
        "average": (pl.Expr.mean, f"AVG({number})"),
        TOTAL: (pl.Expr.sum, f"COALESCE(SUM({number}), 0)"),
        "highest": (pl.Expr.max, f"MAX({number})"),
        "lowest": (pl.Expr.min, f"MIN({number})"),
    }
    return Line(
        lambda cells, rows: np.where(np.isnan(rows.line(at)), np.nan, cells.numbers(name)),
        {
            f"{word} {name}": (how, text if cells.is_plain(name) else None)
            for word, (how, text) in [*columns.items()][: 1 if only_average else None]
        },
    )


def _typical(at: int, feature: NumberFeature, rows: Rows, *wanted: str) -> Line:
    """Its cells are logs, which are averaged as they are and then put in the user's terms."""
    unit, words = 1, re.sub("^the (usual )?|,$", "", feature.subject)
    words = f"level of {words}" if isinstance(feature, Usual) else words
    if feature.in_seconds:
        unit = DAY if np.nanmedian(np.abs(feature.plain(np.append(rows.line(at), 0)))) > DAY else 3600
        words += f", in {'days' if unit == DAY else 'hours'}"
    words = f"hour of {words}" if isinstance(feature, Hour) else words

    def plain(how: Callable[[pl.Expr], pl.Expr], cells: pl.Expr) -> pl.Expr:
        return how(cells.cast(float)).map_batches(
            lambda some: pl.Series(feature.plain(some.to_numpy()) / unit), pl.Float64, is_elementwise=True
        )

    hows = {"typical": pl.Expr.mean, "highest": pl.Expr.max}
    return Line(partial(_line, at), {f"{word} {words}": (partial(plain, hows[word]), None) for word in wanted})


def _shares(at: int, feature: CategoryFeature, cells: Cells, rows: Rows, most: int) -> Line:
    counts, columns = np.bincount(rows.line(at), minlength=FIRST_LEVEL), dict[str, Any]()
    chosen = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    for code in chosen[int(len(chosen) == 2) :].tolist():  # of two, each says what the other does
        test = None
        if type(feature) is CategoryFeature and code >= FIRST_LEVEL and cells.is_plain(feature.column):
            spellings = sql.listing(cells.spellings(feature.column, rows.line(at) == code))
            test = f"AVG(CASE WHEN {sql.as_text(feature.column)} IN ({spellings}) THEN 1.0 ELSE 0.0 END)"
        words = f"{feature.subject}{feature.link(False)}{feature.value(code)}"
        columns[f"share of rows with {words}"] = partial(_share, code), test
    return Line(partial(_line, at), columns)


def _share(code: int, codes: pl.Expr) -> pl.Expr:
    return (codes == code).mean()


def _of_column(column: Column, cells: Cells, *, is_code: bool) -> Iterator[Line]:
    name = column.name
    if column.is_time:
        yield Line(
            lambda cells, rows: cells.forms.instants(name) / DAY,
            {
                "days from the first row to the last": (lambda days: days.max() - days.min(), None),
                "typical days between rows": (lambda days: days.sort().diff().median(), None),
            },
        )
    if column.is_key or column.is_text or is_code or column.role == "category":
        hashes = partial(_hashes, name, column.role == "category")
        text = cells.text_sql(name, hashes(cells)) if cells.is_plain(name) else None
        text = f"LOWER({text})" if text and column.role == "category" else text
        different = f"count of different {name}", f"count of different {name} for each row"
        yield Line(
            hashes,
            {
                different[0]: (_different, text and f"COUNT(DISTINCT {text})"),
                different[1]: (
                    lambda some: _different(some) / some.len(),
                    text and f"1.0 * COUNT(DISTINCT {text}) / COUNT(*)",
                ),
            },
        )
    if column.is_key and cells.is_plain(name):
        yield Line(partial(_texts, name), {f"commonest {name}": (_commonest, None)}, "key")
    if column.is_text:
        yield Line(partial(_texts, name), {f"text of {name}": (_joined, None)}, "text")


def _hashes(name: str, is_category: bool, cells: Cells, rows: Rows | None = None) -> Any:
    return cells.levels(name) if is_category else cells.forms.hashes(name)


def _different(hashes: pl.Expr) -> pl.Expr:
    return hashes.filter(hashes != 0).n_unique()


def _texts(name: str, cells: Cells, rows: Rows) -> pl.Series:
    return cells.texts(name).str.strip_chars().str.head(LETTERS).set(pl.Series(cells.forms.hashes(name) == 0), None)


def _commonest(texts: pl.Expr) -> pl.Expr:
    return texts.drop_nulls().mode().min()


def _joined(texts: pl.Expr) -> pl.Expr:
    return texts.drop_nulls().unique().sort().head(TEXTS).str.join(" | ")
