"""Dates as people write them, as seconds since 1970 on the clock of the place where they were written.

Each text is read twice: day first, and month first. A time without a date lies on the first day of 1970.
"""

import re
from datetime import date
from functools import lru_cache
from math import nan

import numpy as np
import polars as pl
from numpy.typing import NDArray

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
_FILLER = {*WEEKDAYS, *(day[:3] for day in WEEKDAYS), "st", "nd", "rd", "th", "of", "de", "at", "年", "月", "日"}
_CLOCK = re.compile(
    r"(?:^|(?<=[ t_]))(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|[a-z]{1,3}t)? ?(?:[-+]\d\d?(?::?\d\d)?)?(?= \d{4}$|$)"
)
_TOKENS = re.compile(r"\d+|[^\W\d]+|[^-/., ]")
ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]+)?(?:Z|[-+][0-9]{2}:[0-9]{2})?)?$"


def read_date(text: str) -> tuple[float, float]:
    """The moment read day first and month first; NaN for a reading that is not possible."""
    text = fold(text).removeprefix("'") if len(text) < 80 else ""
    clock = _CLOCK.search(text)
    if not clock:
        return _read_day(text)
    hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
    if hour > (12 if clock[4] else 23) or minute > 59 or second > 59:
        return nan, nan
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4] == "p")
    seconds = hour * 3600 + minute * 60 + second
    rest = re.sub(r"(?<=\d)[t_]$", "", text[: clock.start()]) + text[clock.end() :]
    day_first, month_first = _read_day(rest) if rest else (0.0, 0.0)
    return day_first + seconds, month_first + seconds


@lru_cache(maxsize=4096)
def _read_day(text: str) -> tuple[float, float]:
    parts = [part for part in _TOKENS.findall(text) if part not in _FILLER]
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    digits = [part for part in parts if part.isdecimal()]
    if len(parts) != 3 or len(months) > 1 or len(months) + len(digits) != 3:
        return nan, nan
    if months:
        year, day = digits if len(digits[0]) == 4 else digits[::-1]
        return (_midnight(year, months[0], int(day)),) * 2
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


def number_as_date(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dates stored as numbers, told apart by size: Excel's day count, 20240131, or Unix time in s, ms, us or ns."""
    seconds = np.full(values.shape, nan)
    excel = (values >= 10_000) & (values < 80_000)
    seconds[excel] = np.round((values[excel] - 25_569) * DAY)
    for unit in (1, 1e3, 1e6, 1e9):
        unix = (values >= 1e8 * unit) & (values < 1e10 * unit)
        seconds[unix] = np.floor(values[unix] / unit)
    packed = (values >= 1900_01_01) & (values <= 2100_12_31)
    days, index = np.unique(values[packed].astype(int), return_inverse=True)
    seconds[packed] = np.array([_midnight(str(day // 10_000), day // 100 % 100, day % 100) for day in days])[index]
    return seconds
