"""A table's columns, each both as firtad reads it and as SQL that reads it the same way."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.groups import sql
from firtad.groups.sql import Step, Steps
from firtad.groups.terms import Floats
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.hashes import Hashes, text_hashes
from firtad.tables.cells.series import as_coded, plain
from firtad.tables.cells.text import BLANKS, normalise
from firtad.tables.columns.forms import Forms

MOST_SPELLINGS = 50
_TRUTHS = {"true": ("true", "1"), "false": ("false", "0")}


class Cells:
    def __init__(self, frame: pl.DataFrame, forms: Forms) -> None:
        self.frame, self.forms, self.steps = frame, forms, Steps(frame.columns)
        self._seconds: dict[str, Step | None] = {}

    def numbers(self, column: str) -> Floats:
        return self.forms.values(column).astype(float)

    def number_sql(self, column: str, empty: NDArray[np.bool_] | None = None) -> str:
        blanks = self.blanks(column, np.isnan(self.forms.values(column)) if empty is None else empty)
        return sql.unless_blank(column, blanks, f"CAST({sql.cell(column)} AS DOUBLE PRECISION)")

    def quotient(self, columns: tuple[str, ...]) -> Floats:
        """One number, or the first over the second."""
        first, *second = map(self.numbers, columns)
        with np.errstate(all="ignore"):
            return first / np.where(second[0] == 0, np.nan, second[0]) if second else first

    def quotient_sql(self, columns: tuple[str, ...]) -> str:
        first, *second = map(self.number_sql, columns)
        return f"{first} / NULLIF({second[0]}, 0)" if second else first

    def levels(self, column: str) -> Hashes:
        """The same for every spelling of a category, and 0 for an empty cell."""
        coded = as_coded(self.forms.cells(column))
        keys = [normalise(plain(value)) for value in coded.values]
        return np.asarray(np.where([key in BLANKS for key in keys], 0, text_hashes(keys))[coded.index], np.uint64)

    def text_sql(self, column: str, hashes: Hashes) -> str:
        return sql.unless_blank(column, self.blanks(column, hashes == 0), f"TRIM({sql.as_text(column)})")

    def blanks(self, column: str, empty: NDArray[np.bool_]) -> list[str]:
        """The texts of those cells. A database may hold an empty cell as an empty text."""
        return list(dict.fromkeys(["", *self.spellings(column, empty)])) if empty.any() else []

    def spellings(self, column: str, rows: NDArray[np.bool_]) -> list[str]:
        """As the table has them, and as a database prints them once it has given the column a type."""
        cells, found = self.frame[column].alias(""), list[str]()
        may_float = cells.dtype.is_float() or cells.has_nulls()
        for text in _texts(cells.filter(rows).unique()).drop_nulls().sort().head(MOST_SPELLINGS):
            whole = text.removesuffix(".0")
            found += [text, *_TRUTHS.get(text.lower(), ()), *[whole, f"{whole}.0"] * (may_float and whole.isdecimal())]
        return list(dict.fromkeys(found))

    def texts(self, column: str) -> pl.Series:
        return _texts(self.frame[column].alias(""))

    def is_plain(self, column: str) -> bool:
        """Whether SQL has a form for it. Lists, bytes and intervals differ in each database."""
        kind = self.frame[column].dtype
        return not (kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration, pl.Time) or "\0" in column)

    def seconds(self, column: str) -> Floats:
        return np.floor(self.numbers(column))

    def seconds_sql(self, column: str) -> Step | None:
        """None for times without a date, and for numbers other than Unix seconds."""
        if column not in self._seconds:
            seconds, self._seconds[column] = self.seconds(column), None
            filled = np.flatnonzero(~np.isnan(seconds))[:1000]
            as_numbers = _texts(self.frame[column][filled]).cast(pl.Float64, strict=False)
            if (as_numbers.to_numpy() == seconds[filled]).all():
                self._seconds[column] = self.steps.add("seconds", self.number_sql(column))
            elif as_numbers.has_nulls() and np.nanmax(np.abs(seconds)) > DAY:
                self._seconds[column] = self.steps.seconds(column, self.blanks(column, np.isnan(seconds)))
        return self._seconds[column]


def _texts(cells: pl.Series) -> pl.Series:
    return (cells.to_physical() if cells.dtype == pl.Duration else cells).cast(pl.String)
