"""Whether a column holds numbers, dates, yes and no, or categories."""

import re
from collections import Counter

import numpy as np
import polars as pl

from firtad.tables.cells.column import Column
from firtad.tables.cells.conventions import Written
from firtad.tables.cells.dates import ISO, read_date
from firtad.tables.cells.parsing import read_cells, values_of
from firtad.tables.cells.series import Cells, as_coded
from firtad.tables.cells.text import FLAGS, NO_VALUE, normalise
from firtad.tables.cells.units import read_amount
from firtad.tables.columns.disguises import packed_clock
from firtad.tables.columns.examined import MOSTLY_SINGLE, Examined, Given, from_tally, from_values, holds, unused
from firtad.tables.columns.levels import MOST_LEVELS, Tally
from firtad.tables.columns.measures import are_padded_amounts, ways_to_read

_MANY, _FEW_FORMS = 20_000, 100
_NO_DAY = "00000000"
_PADDED = re.compile(r"0\d+")
_HAS_DIGIT = re.compile(r"\d|inf|∞")


def examine(given: Given) -> Examined | Written:
    """A column's role; or, for numbers and dates held as text, their readings, since the convention is still open."""
    name, cells = given.name, given.cells
    if isinstance(cells, np.ndarray):
        column = Column(name, "date" if cells.dtype.kind == "M" else "number")
        return from_values(column, values_of(column, cells), given)
    if isinstance(cells, pl.Series) and (written := _machine_written(name, cells)):
        return written
    if (
        isinstance(cells, pl.Series)
        and len(cells) > _MANY
        and cells.n_unique() > _MANY
        and (found := _from_sample(name, cells))
    ):
        return found
    coded = as_coded(cells)
    tally = Tally(coded, given.weights)
    if _are_flags(list(tally.counts)):
        column = Column(name, "flag")
        return from_values(column, values_of(column, coded), given)
    return _written(name, cells, tally.counts, coded.declared) or from_tally(name, tally)


def _from_sample(name: str, texts: pl.Series) -> Examined | Written | None:
    """Of very many different texts, an even sample in sorted order tells numbers and dates from ids."""
    counts = texts.drop_nulls().alias("text").value_counts(name="rows").sort("text")
    sample = Counter[str]()
    for text, rows in counts.gather_every(len(counts) * 4 // _MANY).iter_rows():
        sample[normalise(text)] += rows
    forms = counts.unique(pl.col("text").str.replace_all("[0-9.,]+", "0"), keep="first", maintain_order=True)
    for text in forms["text"] if len(forms) <= _FEW_FORMS else ():  # a rare 1.2 M must not be missed
        sample[normalise(text)] += 1
    if written := _written(name, texts, sample, declared=False):
        return written
    rows = counts["rows"].to_numpy()
    return unused(name, MOSTLY_SINGLE, numbering=True, varied=True) if (rows == 1).sum() > rows.sum() / 2 else None


def _written(name: str, cells: Cells, counts: Counter[str], declared: bool) -> Written | None:
    words = {key: count for key, count in counts.items() if key not in NO_VALUE}
    if not any(map(_HAS_DIGIT.search, words)):
        return None
    if not (_are_codes(words, declared) or _has_leading_zeros(name, words)):
        for column in ways_to_read(name, words, capital_m=holds(cells, "M")):
            if _mostly(column, words):
                return Written(column, cells, read_cells(column, cells))
    return None


def _machine_written(name: str, texts: pl.Series) -> Written | None:
    """Bare numbers or ISO dates throughout, known without a look at each distinct value."""
    for role, pattern in (("number", r"^-?(0|[1-9][0-9]*)([.,][0-9]+)?([eE][-+]?[0-9]+)?$"), ("date", ISO)):
        if texts.str.contains(pattern).all():
            column = Column(name, "date" if role == "date" else "number")
            return Written(column, texts, read_cells(column, texts))
    return None


def _are_flags(keys: list[str]) -> bool:
    # Y and N, or yes and no; but N, F and T are three answers.
    return set(keys) <= FLAGS.keys() and sorted(value for _, value in {(k[0], FLAGS[k]) for k in keys}) == [0, 1]


def _are_codes(words: dict[str, int], declared: bool) -> bool:
    """Whole numbers that the user's dtype calls categories."""
    return declared and len(words) <= MOST_LEVELS and all(key.lstrip("-").isdecimal() for key in words)


def _has_leading_zeros(name: str, words: dict[str, int]) -> bool:
    """As codes do. Times of day and amounts in a field of fixed width have them too."""
    padded = sum(count for key, count in words.items() if key[0] == "0" and _PADDED.fullmatch(key) and key != _NO_DAY)
    if not padded or (padded <= max(1, sum(words.values()) / 100) and len(set(map(len, words))) > 1):
        return False
    digits = np.sort([float(key) for key in words if key.isdecimal()])
    return not (are_padded_amounts(name, words) or packed_clock(name, digits, padded=True))


def _mostly(column: Column, words: dict[str, int]) -> bool:
    """Whether the values are of the column's role, but for a few stray cells or a few words such as "pending"."""
    allowed = max(1, sum(words.values()) // 10)
    cells = kinds = 0
    for key, count in words.items():
        if _HAS_DIGIT.search(key):
            first, second = read_date(key) if column.role == "date" else read_amount(column, key)
            if first == first or second == second:
                continue
        cells, kinds = cells + count, kinds + 1
        if cells > allowed and kinds > 3:
            return False
    return len(words) - kinds > 20 or (cells <= allowed and len(words) - kinds > min(kinds, 1))
