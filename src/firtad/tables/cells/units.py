"""Numbers with a scale, a unit, a limit, or a letter for their sign. The column says which of those it holds."""

import re
from math import nan
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.column import Column
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.numbers import MONEY, read_digits, read_number
from firtad.tables.cells.series import Cells, Coded, as_coded
from firtad.tables.cells.text import fold

SECONDS, BYTES, SCALE, SIGN, ANY = "s", "bytes", "(scale)", "(sign)", "(any)"
"""A column's `unit`, beside those that stand for themselves. ANY is for units that cannot be converted."""
BOUNDS = "<>=≤≥~≈"


def _family(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split()}


FAMILIES = {
    SECONDS: _family(
        {
            "ns": 1e-9,
            "us \u03bcs": 1e-6,
            "ms msec": 1e-3,
            "s sec secs second seconds": 1,
            "m min mins minute minutes": 60,
        }
        | {"h hr hrs hour hours std": 3600, "d day days": DAY, "w wk week weeks": 7 * DAY}
    ),
    BYTES: _family(
        {"b byte bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
        | {"ki kib": 2**10, "mi mib": 2**20, "gi gib": 2**30, "ti tib": 2**40}
    ),
    "bps": _family({"bps bit/s": 1, "kbps kbit/s": 1e3, "mbps mbit/s": 1e6, "gbps gbit/s": 1e9}),
    "b/s": _family({"b/s": 1, "kb/s": 1e3, "mb/s": 1e6, "gb/s": 1e9}),
    "wh": _family({"wh": 1, "kwh": 1e3, "mwh": 1e6, "gwh": 1e9}),
    "m": _family(
        {"\u03bcm": 1e-6, "mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344}
    ),
    "kg": _family(
        {"\u03bcg": 1e-9, "mg": 1e-6, "g": 1e-3, "kg": 1, "t": 1e3, "oz": 0.028349523125, "lb lbs": 0.45359237}
    ),
    "l": _family({"ml": 1e-3, "cl": 0.01, "l": 1}),
    SCALE: _family(
        {SCALE: 1, "k tsd thousand": 1e3, "lakh": 1e5, "m mm mn mio mln million": 1e6, "crore": 1e7}
        | {"b g bn mrd billion": 1e9, "t tn trillion": 1e12}
    ),
    SIGN: _family({f"{SIGN} d dr db debit s soll af": 1, "c cr credit h haben bij": -1}),
}

CURRENCY = re.compile(rf"(?:(?<![a-z]){MONEY}(?![a-z])|[$£€])")
_AFTER = re.compile(r"([-+( ]*[\d.,' ]*\d\)?) ?([^-\d.,' ()][^\d]{0,11}?|[a-z/]+[23])\.? ?([-)]?)")
_BEFORE = re.compile(r"([^\W\d]{1,6}) ([-+(]?[\d.,' ]*\d[.,]\d\d[-)]?)")  # with cents, or "LH 400" would be a number
_CLOCK = re.compile(r"(?:(\d+)(?: ?d(?:ays?)?,? |[-.+](?=\d+:\d\d:)))?(?:(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_PART = re.compile(r"(\d+(?:\.\d+)?) ?([^\W\d]+),? ?")
_ISO = re.compile(r"p(\d+[dw])?(?:t(.+))?")
_DIGITS = r"[0-9](?:[0-9.,' ]*[0-9])?"
_LONGEST, _MOST_FORMS = 60, 500


def read_amount(column: Column, text: str) -> tuple[float, float]:
    """What read_number gives, in the column's unit."""
    if not (column.unit or column.bounded):
        return read_number(text, column.percent)
    text = fold(text).lstrip(BOUNDS + " ") if column.bounded else fold(text)
    pair = read_number(text.removesuffix(column.unit), column.percent)
    if pair[0] == pair[0] or pair[1] == pair[1]:
        return pair
    number, unit = split_unit(text)
    if (size := _size(unit, column.unit)) != size:
        return (read_duration(text) if column.unit == SECONDS else nan,) * 2
    point, comma = read_number(number, column.percent)
    return float(f"{point * size:.15g}"), float(f"{comma * size:.15g}")


def read_amounts(column: Column, texts: pl.Series) -> NDArray[np.float64]:
    """The same, [2, rows], where what surrounds the digits gives at most their sign; NaN twice for any other text.

    A column has few ways of surrounding them, and each is read once.
    """
    forms = as_coded(texts.str.replace(_DIGITS, "15"))
    signs = np.full(len(forms.values), nan)
    for at, form in enumerate(forms.values[:-1][:_MOST_FORMS]):
        if re.fullmatch(r"(\D*[^\d.,])?15([^\d.,]\D*)?", form):
            signs[at] = read_amount(column, form)[0] / 15
    return np.asarray(
        read_digits(texts.str.extract(_DIGITS, 0)) * np.where(np.abs(signs) == 1, signs, nan)[forms.index]
    )


def split_unit(text: str) -> tuple[str, str]:
    """A folded text's number, and what goes with it beside a currency; "" if it is nothing of the kind."""
    text = CURRENCY.sub("", text).strip().replace("\u2212", "-") if len(text) < _LONGEST else ""
    if after := _AFTER.fullmatch(text):
        return after[1] + after[3], after[2]
    return (before[2], before[1]) if (before := _BEFORE.fullmatch(text)) else (text, "")


def _size(unit: str, wanted: str) -> float:
    if unit and wanted in (unit, ANY):
        return 1.0
    return next((sizes[unit] / sizes[wanted] for sizes in FAMILIES.values() if {unit, wanted} <= sizes.keys()), nan)


def read_duration(text: str) -> float:
    """The seconds in a folded text such as 36:10:00, 2 days 03:00:00, 1h 30m or PT5M. 40:00 is 40 minutes."""
    sign, text = -1 if text.startswith("-") else 1, text.removeprefix("-") if len(text) < _LONGEST else ""
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups())
        return sign * (days * DAY + hours * 3600 + minutes * 60 + seconds)
    if iso := _ISO.fullmatch(text):
        text = (iso[1] or "") + (iso[2] or "")
    if not text or _PART.sub("", text):
        return nan
    return sign * sum(float(count) * FAMILIES[SECONDS].get(unit, nan) for count, unit in _PART.findall(text))


def denominations(cells: Cells, *, any_unit: bool) -> Coded:
    """Each cell's currency or, with `any_unit`, whatever else it is counted in."""
    if isinstance(cells, np.ndarray):
        return Coded([None], np.full(len(cells), -1))
    coded = as_coded(cells.str.replace_all(r"[0-9]", "0") if isinstance(cells, pl.Series) else cells)

    def denomination(value: Any) -> str | None:
        text = fold(value) if isinstance(value, str) else ""
        found = currency[0] if (currency := CURRENCY.search(text)) else split_unit(text)[1] if any_unit else ""
        return re.sub(r"\d", "", found).rstrip(".").upper() or None

    return Coded([*map(denomination, coded.values)], coded.index)
