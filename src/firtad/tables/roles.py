"""What a column holds, and the features that it gives."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.columns import CategoryFeature, Column, NumberFeature
from firtad.tables.conventions import Written
from firtad.tables.dates import DAY, WEEKDAYS, hours, number_as_date, read_date, weekdays
from firtad.tables.frames import Cells, Coded, as_coded
from firtad.tables.levels import MOST_LEVELS, Tally
from firtad.tables.numbers import read_number
from firtad.tables.parsing import read_cells, values_of
from firtad.tables.rows import LARGEST
from firtad.tables.text import FLAGS, NO_VALUE, fold

_ID_NAME = re.compile(
    r"(^|[\W_]|customer|client|user|account|order|claim|transaction|row|record)(id|uuid|key)$|^id[\W_]"
)
_NUMBERING_NAME = re.compile(r"[\W_](no\.?|nr\.?|number|ref)$|#$|^(index|unnamed: 0)$")
_TIME_NAME = re.compile(r"date|datum|time|stamp|epoch|created|updated|(^|[\W_])(at|on|ts|dt|day)$")
_PADDED = re.compile(r"0\d+")
_HAS_DIGIT = re.compile(r"\d|inf|∞")


@dataclass(frozen=True)
class Finding:
    column: Column
    numbers: list[NumberFeature] = field(default_factory=list)
    categories: list[CategoryFeature] = field(default_factory=list)


def unused(name: str, why: str) -> Finding:
    return Finding(Column(name, "unused", why))


def examine(name: str, cells: Cells) -> Finding | Written:
    """A column's role; or, for numbers and dates held as text, their readings, since the convention is still open."""
    if isinstance(cells, np.ndarray):
        column = Column(name, "date" if cells.dtype.kind == "M" else "number")
        return from_values(column, values_of(column, cells), cells)
    if isinstance(cells, pl.Series) and (written := _machine_written(name, cells)):
        return written
    coded = as_coded(cells)
    tally = Tally(coded)
    words = {key: count for key, count in tally.counts.items() if key not in NO_VALUE}
    if _are_flags(list(tally.counts)):
        column = Column(name, "flag")
        return from_values(column, values_of(column, coded), coded)
    if not _are_codes(words, coded.declared):
        for column in (Column(name, "number"), Column(name, "date")):
            if _mostly(column, words):
                return Written(column, cells, read_cells(column, cells))
    return from_tally(name, tally)


def _machine_written(name: str, texts: pl.Series) -> Written | None:
    """Bare numbers throughout, known without a look at each distinct value."""
    if texts.head(20).cast(pl.Float64, strict=False).null_count() > texts.head(20).null_count():
        return None
    if texts.cast(pl.Float64, strict=False).null_count() > texts.null_count() or texts.str.contains(r"^0\d").any():
        return None
    column = Column(name, "number")
    return Written(column, texts, read_cells(column, texts))


def _are_flags(keys: list[str]) -> bool:
    # Y and N, or yes and no; but N, F and T are three answers.
    return set(keys) <= FLAGS.keys() and sorted(value for _, value in {(k[0], FLAGS[k]) for k in keys}) == [0, 1]


def _are_codes(words: dict[str, int], declared: bool) -> bool:
    if declared and len(words) <= MOST_LEVELS and all(key.lstrip("-").isdecimal() for key in words):
        return True
    padded = sum(count for key, count in words.items() if key[0] == "0" and _PADDED.fullmatch(key))
    return padded > 0 and (padded > max(1, sum(words.values()) / 100) or len(set(map(len, words))) == 1)


def _mostly(column: Column, words: dict[str, int]) -> bool:
    """Whether the values are of the column's role, but for a few stray cells or a few words such as "pending"."""
    allowed = max(1, sum(words.values()) // 10)
    cells = kinds = 0
    for key, count in words.items():
        if _HAS_DIGIT.search(key):
            first, second = read_date(key) if column.role == "date" else read_number(key)
            if first == first or second == second:
                continue
        cells, kinds = cells + count, kinds + 1
        if cells > allowed and kinds > 3:
            return False
    return len(words) - kinds > 20 or (cells <= allowed and len(words) - kinds > min(kinds, 1))


def from_tally(name: str, tally: Tally, *, forced: bool = False) -> Finding:
    if not tally.counts:
        return unused(name, "empty")
    if len(tally.counts) == 1 and tally.filled == tally.rows:
        return unused(name, "constant")
    singles = sum(count == 1 for count in tally.counts.values())
    mostly_single = singles > 0.8 * tally.filled or (len(tally.counts) > MOST_LEVELS and singles > 0.5 * tally.filled)
    if not forced and tally.filled >= 10 and mostly_single:
        return unused(name, "ids or free text: most values occur only once")
    return Finding(Column(name, "category"), categories=[tally.feature(name)])


def from_values(column: Column, values: NDArray[Any], cells: Cells) -> Finding:
    """The role of a parsed column. Only its sorted values are looked at, so the order of rows cannot matter."""
    name, rows = column.name, len(values)
    ordered = np.sort(values)
    if ordered.dtype.kind == "f":
        ordered = ordered[: np.searchsorted(ordered, ordered.dtype.type(np.nan))]
    if not len(ordered):
        return unused(name, "empty")
    if ordered[0] == ordered[-1] and len(ordered) == rows:
        return unused(name, "constant")
    if column.role == "date":
        return _from_dates(column, ordered, rows)
    whole = _is_whole(ordered[:: len(ordered) // 16 + 1]) and _is_whole(ordered)
    if column.role == "number":
        if _are_dates(name, ordered, whole):
            return _from_dates(Column(name, "date"), np.sort(number_as_date(ordered.astype(float))), rows)
        if whole and _is_counter(name, ordered):
            return unused(name, "an id or row counter: nearly every row has its own number")
        if whole and _ID_NAME.search(fold(name)):
            return from_tally(name, Tally(as_coded(cells)))
    if whole and column.decimal == "." and not (isinstance(cells, pl.Series | Coded) and _has_point(cells)):
        column = replace(column, marks=",")
    if not _has_percent(cells):
        column = replace(column, percent=bool(abs(float(ordered[len(ordered) * 19 // 20])) <= 1))
    return Finding(column, [_number_feature(name, name, ordered, rows)])


def _has_point(cells: pl.Series | Coded) -> bool:
    return _contains(cells, ".")


def _has_percent(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray) and _contains(cells, "%")


def _contains(cells: pl.Series | Coded, mark: str) -> bool:
    if isinstance(cells, Coded):
        return any(isinstance(value, str) and mark in value for value in cells.values)
    return bool(cells.str.contains(mark, literal=True).any())


def _is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((np.floor(values) == values).all())


def _is_counter(name: str, ordered: NDArray[Any]) -> bool:
    count = len(ordered)
    if count < 10 or not 0.9 * count <= float(ordered[-1]) - float(ordered[0]) + 1 < np.inf:
        return False
    if np.count_nonzero(ordered[1:] != ordered[:-1]) < 0.9 * (count - 1):
        return False
    if _ID_NAME.search(fold(name)) or _NUMBERING_NAME.search(fold(name)):
        return True
    # Random amounts that are 90% distinct lie so thinly that under 40% of their gaps are 1 or 2.
    gaps = np.diff(ordered.astype(float))
    return bool(np.mean((gaps > 0) & (gaps <= 2)) >= 0.5 if count >= 100 else np.mean(gaps == 1) >= 0.8)


def _are_dates(name: str, ordered: NDArray[Any], whole: bool) -> bool:
    low, high = float(ordered[0]), float(ordered[-1])
    if low < 20_000 or len(ordered) < 10:
        return False
    if high < 60_000:
        return bool(re.search(r"(^|[\W_])dat(e|um)|date$", fold(name))) and "update" not in fold(name)
    if whole and low >= 1900_01_01 and high <= 2100_12_31:
        return high - low > 40 and not np.isnan(number_as_date(ordered.astype(float))).any()
    for unit in (1, 1e3, 1e6, 1e9):
        if low >= 9e8 * unit and high <= 2.2e9 * unit:  # 1998 to 2039
            recent = low >= 1.4e9 * unit and DAY * unit <= high - low <= 5 * 365 * DAY * unit
            return bool(_TIME_NAME.search(fold(name))) or (whole and recent)
    return False


def _from_dates(column: Column, ordered: NDArray[np.float64], rows: int) -> Finding:
    """Only a cycle that the training rows went through is used, or every later row would be new."""
    name, span = column.name, ordered[-1] - ordered[0]
    finding = Finding(column)
    clock = np.sort(hours(ordered))
    undated = ordered[0] >= 0 and ordered[-1] < DAY
    if clock[0] < clock[-1] and (undated or span >= DAY * 23 / 24):
        finding.numbers.append(replace(_number_feature(f"{name} (hour)", name, clock, rows), part="hour"))
    if span >= 6 * DAY and np.ptp(weekdays(ordered)) > 0:
        spellings = tuple(day.title() for day in WEEKDAYS)
        missing = 1 - len(ordered) / rows
        finding.categories.append(CategoryFeature(f"{name} (weekday)", name, WEEKDAYS, spellings, "weekday", missing))
    if finding.numbers or finding.categories:
        return finding
    return unused(name, "dates that show no daily or weekly cycle")


def _number_feature(name: str, column: str, ordered: NDArray[Any], rows: int) -> NumberFeature:
    picks = ordered[[(len(ordered) - 1) * step // 20 for step in (0, 1, 10, 19, 20)]].astype(float)
    least, low, middle, high, most = np.clip(picks, -LARGEST, LARGEST).tolist()
    spread = (high - low) or (most - least)
    origin = middle if abs(middle) > 1e4 * spread > 0 else 0.0  # single precision keeps 7 digits
    low, high = (float(np.float32(value - origin)) for value in (low, high))
    return NumberFeature(name, column, origin, "", 1 - len(ordered) / rows, low, high)
