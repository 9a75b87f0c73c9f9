"""Numbers as people write them. Each text is read twice: with a decimal point, and with a decimal comma."""

import re
from math import nan

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.text import FLAGS, fold

MONEY = (
    r"(?:(?:us|au?|ca?|nz|hk|r|s)?\$|[¢£¥\u20a0-\u20bf円元]|kr\.?|zł|kč|rs\.?|fr\.|\u0440\u0443\u0431\.?"
    r"|usd|eur|gbp|jpy|cny|rmb|chf|cad|aud|nzd|inr|brl|mxn|sek|nok|dkk|pln|czk|huf|rub|zar|sgd|hkd|krw)"
)
_DRESSED = re.compile(
    rf"(?P<before>[-+( ]{{0,4}}(?:{MONEY})?[-+( ]{{0,4}})(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)"
    rf"(?:e(?P<power>[-+]?[0-9]{{1,99}}))?(?P<after>[-) ]{{0,4}}(?:{MONEY}|%)?[-) ]{{0,4}}(?:cr|dr)?)"
)
# Groups of three, or the Indian 12,34,567.
_GROUPED = r"[1-9]\d{{0,2}}(?:[{0}' ]\d{{3}})+|[1-9]\d?(?:[{0}]\d\d)+[{0}]\d{{3}}"
_POINT = re.compile(rf"(\d*|{_GROUPED.format(',')})(?:\.(\d*))?")
_COMMA = re.compile(rf"(\d*|{_GROUPED.format('.')})(?:,(\d*))?")
DOUBTFUL = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_NO_GROUPS = str.maketrans("", "", ".,' ")
_PLAIN_MINUS = str.maketrans("\u2212\u2013\u2014\u2010", "----")
_INFINITE = {sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
_WORDS = FLAGS | _INFINITE


def read_number(text: str, percent: bool = True) -> tuple[float, float]:
    """The value with a decimal point and with a decimal comma; NaN for a reading that is not possible."""
    text = fold(text).translate(_PLAIN_MINUS).removeprefix("'")
    if text in _WORDS:
        return _WORDS[text], _WORDS[text]
    match = _DRESSED.fullmatch(text)
    if not match:
        return nan, nan
    dress = match["before"] + match["after"]
    minuses = dress.count("-") + dress.count("(") + dress.count("cr")
    if minuses + dress.count("+") > 1 or dress.count("(") != dress.count(")"):
        return nan, nan
    power = int(match["power"] or 0) - 2 * (percent and "%" in dress)
    point, comma = (
        float(f"{'-' * minuses}0{parts[1].translate(_NO_GROUPS)}.{parts[2] or 0}e{power}") if parts else nan
        for parts in (_POINT.fullmatch(match["digits"]), _COMMA.fullmatch(match["digits"]))
    )
    # Nobody separates thousands before an exponent.
    if match["power"] and (marks := set(match["digits"]) & {".", ","}):
        return point if marks == {"."} else nan, comma if marks == {","} else nan
    return point, comma


def read_plain_numbers(texts: pl.Series) -> NDArray[np.float64]:
    """What read_number gives, [2, rows], for bare digits with at most one mark; NaN twice for any other text."""
    text = pl.first()
    pointed = text.str.replace(",", ".", literal=True)
    found = texts.to_frame().select(
        values=pointed.cast(pl.Float64, strict=False),
        has_comma=text.str.contains(",", literal=True).fill_null(False),
        marked=pointed.str.contains(".", literal=True).fill_null(False),
        grouped=pointed.str.contains(DOUBTFUL).fill_null(False),
    )
    values, has_comma, marked, grouped = (column.to_numpy() for column in found)
    other = np.where(marked, nan, values)
    other[grouped] = np.round(values[grouped] * 1000)
    return np.array([np.where(has_comma, other, values), np.where(has_comma, values, other)])


def read_digits(texts: pl.Series) -> NDArray[np.float64]:
    """The same for digits in groups."""
    bare = (texts.str.replace_all("[,' ]", ""), texts.str.replace_all("[.' ]", "").str.replace(",", ".", literal=True))
    fits = (texts.str.contains(f"^(?:{pattern.pattern})$").fill_null(False).to_numpy() for pattern in (_POINT, _COMMA))
    return np.array(
        [np.where(fit, text.cast(pl.Float64, strict=False), nan) for text, fit in zip(bare, fits, strict=True)]
    )


def only_doubtful_points(texts: pl.Series) -> bool:
    """Whether there are points, and each might separate thousands, as in 1.234."""
    marked = texts.filter(texts.str.contains(".", literal=True))
    return len(marked) > 0 and marked.str.contains(DOUBTFUL).all()
