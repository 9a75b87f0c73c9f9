"""Dates as people write them, as seconds since 1970 on the clock of the place where they were written.

Each text is read twice: day first, and month first. A time without a date lies on the first day of 1970, and a
date without a year in 1904.
"""

import re
from datetime import date
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.series import as_coded
from firtad.tables.cells.text import fold

DAY = 86_400
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_MONTH_NAMES = (
    "january januar janvier janv enero ene",
    "february februar février févr febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet juil julio",
    "august août agosto",
    "september sept septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_MONTHS = {
    word: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for word in (name, name[:3])
    if word != "jui"
}
_LINKS = "st nd rd th of de at um à @ 年 月 日"
_FILLER = {*WEEKDAYS, *(day[:3] for day in WEEKDAYS), *_LINKS.split()}
_NO_YEAR = "1904"  # a leap year, long before any log
CLOCKS = ("hhmmss", "hhmm")
"""A date column's `unit`, where its numbers are times of day."""

# Polars runs these two as well, so they do without look-around.
_PACKED = r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})[-t_ ]?([0-9]{2})([0-9]{2})([0-9]{2})"
_CLOCK = (
    r"^(?:(?P<day>[0-9]{4}:[0-9]{2}:[0-9]{2}|[^:]{3,}?)[-t_ :])?(?P<hour>[0-9]{1,2})"
    r"(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}))?|\.(?P<dotted>[0-9]{2}\.[0-9]{2}))(?:[.,][0-9]+|:?[0-9]{3,9})?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|uhr|[a-z]{1,3}t)? ?(?:[-+][0-9]{1,2}(?::?[0-9]{1,2})?)?"
    r"(?: utc| [a-z]{1,3}t| [a-z]+/[a-z_/]+| ?[(\[].*)?(?P<rest>,? [^:]*[0-9])?$"
)
_WRAPPED = re.compile(r"/date\((-?[0-9]{1,15})(?:[-+][0-9]{4})?\)/")  # OData's milliseconds
_RUN_TOGETHER = re.compile(r"^((?:19|20)\d\d):?(\d\d):?(\d\d)$")
_EPOCHS = [(1e8 * unit, 1e10 * unit, unit, 0) for unit in (1, 1e3, 1e6, 1e9)]
_EPOCHS += [(1.25e17, 1.39e17, 1e7, 11_644_473_600), (6.29e17, 6.44e17, 1e7, 62_135_596_800)]  # Windows and .NET
_TOKENS = re.compile(r"\d+|[^\W\d]+|[^-/., ]")
ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]+)?(?:Z|[-+][0-9]{2}:[0-9]{2})?)?$"


def read_date(text: str) -> tuple[float, float]:
    """The moment read day first and month first; NaN for a reading that is not possible."""
    text = fold(text).strip("'[]") if len(text) < 80 else ""
    if counted := _WRAPPED.fullmatch(text):
        return (float(int(counted[1]) // 1000),) * 2
    clock = re.match(_CLOCK, re.sub(_PACKED, r"\1-\2-\3 \4:\5:\6", text))
    if not clock or (clock["dotted"] and not re.search(r"\d", clock["day"] or "")):
        return _read_day(text, timed=False)
    minute, second = map(
        int, clock["dotted"].split(".") if clock["dotted"] else (clock["minute"], clock["second"] or 0)
    )
    seconds = float(_on_clock(int(clock["hour"]), minute, second, clock["half"] == "a", clock["half"] == "p"))
    day_first, month_first = _read_day((clock["day"] or "") + (clock["rest"] or ""), timed=True)
    return day_first + seconds, month_first + seconds


def _on_clock(hour: Any, minute: Any, second: Any, am: Any = False, pm: Any = False) -> Any:
    """Seconds since midnight, from numbers or from arrays of them."""
    possible = (hour <= 23 - 11 * (am | pm)) & (minute <= 59) & (second <= 59)
    hour = hour + 12 * (pm & (hour < 12)) - 12 * (am & (hour == 12))
    return np.where(possible, hour * 3600 + minute * 60 + second, nan)


@lru_cache(maxsize=4096)
def _read_day(text: str, *, timed: bool) -> tuple[float, float]:
    """Beside a time, a day may be left out, lack its year, or run together."""
    if timed and not text:
        return 0.0, 0.0
    text = _RUN_TOGETHER.sub(r"\1-\2-\3", text.strip(" -,@")) if timed else text
    parts = [part for part in _TOKENS.findall(text) if part not in _FILLER]
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    digits = [part for part in parts if part.isdecimal()]
    if not 3 - timed <= len(parts) <= 3 or len(months) > 1 or len(months) + len(digits) != len(parts):
        return nan, nan
    if len(parts) == 2:  # only its hour is used, so any order that is possible will do
        month, day = *months, *map(int, digits)
        return (_midnight(_NO_YEAR, *((day, month) if month > 12 else (month, day))),) * 2
    if months:
        year, written = digits if len(digits[0]) == 4 else digits[::-1]
        return (_midnight(year, months[0], int(written)),) * 2
    first, second, third = digits
    if len(first) == 4:
        return (_midnight(first, int(second), int(third)),) * 2
    if " " in text.strip() and "." not in text:
        return nan, nan
    if "." in text:  # only day-first countries write 01.02.2024, and 1.2.10 is a version
        padded = len(third) == 4 or len(first) == len(second) == 2
        return (_midnight(third, int(second), int(first)) if padded else nan,) * 2
    return _midnight(third, int(second), int(first)), _midnight(third, int(first), int(second))


def _midnight(year: str, month: int, day: int) -> float:
    number = int(year) + ((2000 if int(year) < 69 else 1900) if len(year) == 2 else 0)
    try:
        return float((date(number, month, day) - date(1970, 1, 1)).days * DAY) if number >= 1000 else nan
    except ValueError, OverflowError:
        return nan


def read_iso_dates(texts: pl.Series) -> NDArray[np.float64]:
    """What read_date gives, [2, rows], for ISO 8601; NaN twice for any other text."""
    clock = (texts.str.slice(0, 19).str.replace("T", " ", literal=True) + " 00:00:00").str.slice(0, 19)
    moments = clock.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", strict=False, cache=False).dt.epoch("s")
    seconds = np.where(texts.str.contains(ISO).fill_null(False).to_numpy(), moments.to_numpy(), nan)
    return np.array([seconds, seconds])


def read_timestamps(texts: pl.Series) -> NDArray[np.float64]:
    """The same for any date with a time. Polars splits off the clock, and each different day is read once."""
    tidy = texts.str.to_lowercase().str.strip_chars("'[]").str.replace(_PACKED, "${1}-${2}-${3} ${4}:${5}:${6}")
    found = tidy.str.extract_groups(_CLOCK).struct.unnest()
    dotted = pl.when(pl.col("day").str.contains("[0-9]")).then("dotted").str
    clock = found.select("hour", pl.coalesce("minute", dotted.head(2)), pl.coalesce("second", dotted.tail(2)))
    hour, minute, second = clock.cast(pl.Float64).to_numpy().T
    am, pm = (found["half"].eq_missing(half).to_numpy() for half in "ap")
    days = as_coded(found["day"].fill_null("") + found["rest"].fill_null(""))
    midnights = np.array([_read_day(fold(day or ""), timed=True) for day in days.values]).T
    return np.asarray(midnights[:, days.index] + _on_clock(hour, minute, np.nan_to_num(second), am, pm))


def lack_a_year(seconds: NDArray[Any]) -> bool:
    """From dates in rising order."""
    return bool(seconds[0] >= _midnight(_NO_YEAR, 1, 1) and seconds[-1] < _midnight(_NO_YEAR, 12, 31) + DAY)


def number_as_date(values: NDArray[np.float64], unit: str = "") -> NDArray[np.float64]:
    """Dates stored as numbers, told apart by size: Excel's day count, a count from an epoch, or 20240131(093000)."""
    if unit in CLOCKS:
        return _packed_clock(np.where(values >= 0, values, nan) * (100 if unit == "hhmm" else 1))
    seconds = np.full(values.shape, nan)
    excel = (values >= 10_000) & (values < 80_000)
    seconds[excel] = np.round((values[excel] - 25_569) * DAY)
    for low, high, ticks, epoch in _EPOCHS:
        counted = (values >= low) & (values < high)
        seconds[counted] = np.floor(values[counted] / ticks) - epoch
    for clock in (1, 1e4, 1e6, 1e9):  # no time; minutes; seconds; thousandths
        if (packed := (values >= 1900_01_01 * clock) & (values < 2101_00_00 * clock)).any():
            days, index = np.unique((values[packed] // clock).astype(int), return_inverse=True)
            midnights = np.array([_midnight(str(day // 10_000), day // 100 % 100, day % 100) for day in days])
            seconds[packed] = midnights[index] + _packed_clock(values[packed] // 1 % clock * 1e6 // clock)
    return seconds


@np.errstate(invalid="ignore")
def _packed_clock(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(_on_clock(values // 10_000, values // 100 % 100, values // 1 % 100))
