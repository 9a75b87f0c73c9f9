"""Numbers that measure nothing: ids, row counters and dates. Each test takes a column's values in rising order."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.dates import DAY, number_as_date
from firtad.tables.cells.text import fold
from firtad.tables.columns.levels import MOST_LEVELS
from firtad.tables.columns.names import named_like_amount, named_like_key, named_like_measure, named_like_moment

_ID_NAME = re.compile(r"(^|[\W_]|customer|client|user|account|order|claim|transaction|row|record)u?u?id$|^id[\W_]")
_NUMBERING_NAME = re.compile(r"[\W_](no\.?|nr\.?|number|ref|key)$|#$|^(index|unnamed: 0)$")
_POSTAL_NAME = re.compile(r"(^|[\W_])(zip([\W_]?code)?|post(al)?[\W_]?code)$")
_TIME_NAME = re.compile(
    r"date|datum|time|stamp|epoch|created|opened|closed|modified|reported|(^|[\W_])(at|on|ts|dt|day|when)$"
)
_DATE_NAME = re.compile(r"(^|[\W_])(date|datum|dob)($|[\W_])")


def is_counter(name: str, ordered: NDArray[Any], stands_for: float) -> bool:
    """Distinct whole numbers that are nearly consecutive, or whose column is named like an id.

    In a sample, each of them `stands_for` several rows, and a counter's gaps are that much wider.
    """
    count = len(ordered)
    if count < 10 or not 0.9 * count <= float(ordered[-1]) - float(ordered[0]) + 1 < np.inf:
        return False
    if _distinct(ordered) < (0.9 * count if count >= 50 else count):
        return False
    if _ID_NAME.search(fold(name)) or _NUMBERING_NAME.search(fold(name)):
        return True
    # Random amounts that are 90% distinct lie so thinly that only about a third of their gaps are 1 or 2, give or take.
    gaps = np.diff(ordered.astype(float))
    if stands_for > 1:
        return bool(gaps.all() and np.median(gaps) <= 2 * stands_for)
    return bool(np.mean((gaps > 0) & (gaps <= 2)) >= min(0.9, 0.45 + 2 / np.sqrt(count)))


def is_reference(name: str, ordered: NDArray[Any], digits: bool) -> bool:
    """Whole numbers such as store_id, which name something and have no order. `digits`: not typed as floats."""
    name = fold(name)
    low, high = float(ordered[0]), float(ordered[-1])
    if digits and low >= 1e14 and high < min(1e20, 10 * low):  # card or account numbers, too long for a float
        return True
    if _NUMBERING_NAME.search(name) and _distinct(ordered) > MOST_LEVELS:
        return True
    if low >= 1e8 and high < 10 * low and not named_like_measure(name):  # long, and all of one length
        repeated = _distinct(ordered) < len(ordered) / 5 and (ordered % 10 != 0).mean() > 0.5
        if named_like_key(name) or (repeated and digits):
            return True
    return bool(_ID_NAME.search(name) or _POSTAL_NAME.search(name))


def are_dates(name: str, ordered: NDArray[Any], whole: bool) -> bool:
    low, high = float(ordered[0]), float(ordered[-1])
    if low < 10_000 or len(ordered) < 10:
        return False
    if high < 60_000:
        return bool(_DATE_NAME.search(fold(name)) or (could_be_excel_days(ordered) and _TIME_NAME.search(fold(name))))
    if whole and any(low >= 1900_01_01 * clock and high < 2101_00_00 * clock for clock in (1, 1e4, 1e6, 1e9)):
        return not np.isnan(number_as_date(ordered.astype(float))).any()
    first, last = number_as_date(np.array([low, high])).tolist()
    if not (low >= 9e8 and high < 3 * low and first >= 9e8 and last <= 2.2e9):  # from 1998 to 2039
        return False
    if _ID_NAME.search(fold(name)) or _NUMBERING_NAME.search(fold(name)):
        return named_like_moment(name)
    if _TIME_NAME.search(fold(name)):
        return True
    # Without a name to go by: recent times, each of which comes about once or lies on a full minute.
    varied = _distinct(ordered) > min(len(ordered) / 2, 5000) or not (number_as_date(ordered.astype(float)) % 60).any()
    recent = first >= 1.4e9 and DAY <= last - first <= 5 * 365 * DAY
    return whole and recent and varied and (named_like_moment(name) or not named_like_key(name))


def packed_clock(name: str, ordered: NDArray[Any], *, padded: bool = False) -> str:
    """The way in which whole numbers such as 031500 are times of day, or "": their minutes fill 0 to 59, and stop."""
    if len(ordered) < 20 or ordered[0] < 0 or not 600 <= ordered[-1] <= 23_59_59 or named_like_amount(name):
        return ""
    values, is_short = np.unique(ordered).astype(int), ordered[-1] < 24_00
    minutes = values % 100 if is_short else values // 100 % 100
    if len(values) < 20 or max(minutes.max(), (values % 100).max()) > 59 or not 0.25 < (minutes >= 30).mean() < 0.7:
        return ""
    if len(np.unique(minutes)) < 15:  # round amounts
        return ""
    if is_short:  # as a number it does no harm
        return "hhmm" if padded or named_like_moment(name) else ""
    seconds = values % 100
    return "hhmmss" if named_like_moment(name) or not seconds.any() or 0.25 < (seconds >= 30).mean() < 0.7 else ""


def is_running_clock(name: str, ordered: NDArray[Any]) -> bool:
    """A timestamp with no calendar behind it, such as seconds since the machine started."""
    return bool(re.search(r"time[\W_]?stamp", fold(name))) and _distinct(ordered) > len(ordered) / 2


def could_be_excel_days(ordered: NDArray[Any]) -> bool:
    return len(ordered) >= 10 and float(ordered[0]) >= 40_179 and float(ordered[-1]) <= 49_310  # 2010 to 2034


def _distinct(ordered: NDArray[Any]) -> int:
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
