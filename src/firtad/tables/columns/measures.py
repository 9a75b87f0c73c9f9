"""What the signs and letters beside a column's numbers mean. `words` are its normalised texts and counts."""

import re
from collections import Counter
from collections.abc import Iterator
from math import isnan

import numpy as np

from firtad.tables.cells.column import Column
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.numbers import read_number
from firtad.tables.cells.units import (
    ANY,
    BOUNDS,
    BYTES,
    CURRENCY,
    FAMILIES,
    SCALE,
    SECONDS,
    SIGN,
    read_duration,
    split_unit,
)
from firtad.tables.columns.names import named_like_amount, named_like_duration, named_like_key, named_like_moment

MOST_UNITS, _GLANCE = 20, 200
_CENTS = re.compile(r"[.,]\d\d\D*$")
_DECIMALS = re.compile(r"[.,]\d")
_DIGIT = re.compile(r"\d")
_TWO_PARTS = re.compile(r"\d:\d|\d ?[a-z]+,? ?\d|^pt?\d")


def ways_to_read(name: str, words: dict[str, int], *, capital_m: bool) -> Iterator[Column]:
    """The likeliest first. `capital_m` tells whether a cell is written with one: 5 M is a million, and 5 m a length."""
    if len(words) > _GLANCE and not any(map(_has_a_number, sorted(words)[:: len(words) // _GLANCE])):
        yield Column(name, "date")
        return
    limits = sum(word[0] in BOUNDS for word in words)
    bounded = 0 < limits < len(words) / 2  # but <5 and >5 alone are two answers
    found = _Units({word.lstrip(BOUNDS + " ") if bounded else word: count for word, count in words.items()})
    if unit := found.family(name, capital_m):
        yield Column(name, "number", unit=unit, bounded=bounded)
    if _are_durations(name, words):
        yield Column(name, "number", unit=SECONDS, bounded=bounded)
    if found.are_denominations():
        yield Column(name, "number", unit=ANY, bounded=bounded)
    yield Column(name, "number", bounded=bounded)
    yield Column(name, "date")
    if len(found.units) == 1 and len(found.numbers) > 2:
        yield Column(name, "number", unit=next(iter(found.units)), bounded=bounded)


def _has_a_number(word: str) -> bool:
    number = split_unit(word.lstrip(BOUNDS + " "))[0]
    return not np.isnan([*read_number(word), *read_number(number), read_duration(word)]).all()


class _Units:
    def __init__(self, words: dict[str, int]) -> None:
        self.units, self.numbers, self._marked, self._bare = Counter[str](), list[str](), list[str](), list[str]()
        for word, count in words.items():
            number, unit = split_unit(word) if _DIGIT.search(word) and not word.isdecimal() else (word, "")
            if not unit:
                self._bare.append(word)
            elif all(map(isnan, read_number(word))):
                self.units[unit] += count
                self.numbers.append(number)
                self._marked.append(word)

    def family(self, name: str, capital_m: bool) -> str:
        """The unit that all can be converted to; "" if there is none, or no need for one."""
        if not self.units:
            return ""
        covered = {
            base: [unit for unit in self.units if unit in sizes]
            for base, sizes in FAMILIES.items()
            if sum(count for unit, count in self.units.items() if unit in sizes) >= 0.9 * self.units.total()
        }
        if not covered:
            return ""
        bare = _sizes(self._bare)
        signs = covered.get(SIGN, []) if self._have_cents() and not named_like_duration(name) else []
        if len(signs) > 1 or (signs and (len(bare) or named_like_amount(name))):
            return SIGN
        for base, units in covered.items():
            if len(units) > 1 and base != SIGN:
                return base
        # One unit beside bare numbers is left off them, unless they are far larger: 1.2 M beside 950000.
        usual = np.quantile(bare, 0.9) if len(bare) else 0
        marked = np.median(sizes) if len(sizes := _sizes(self.numbers)) else 0
        larger = usual >= 10 * marked > 0
        for unit in covered.get(SCALE, ()):
            is_word = len(unit) > 1 and unit != "mm"
            is_money = unit in ("k", "m") and named_like_amount(name)
            is_everywhere = not len(bare) and (unit == "k" or (unit == "m" and capital_m))
            if is_word or is_money or is_everywhere or (larger and 1e4 * usual >= marked * FAMILIES[SCALE][unit]):
                return SCALE
        return BYTES if BYTES in covered and larger else ""

    def are_denominations(self) -> bool:
        """Such as 12.50 AED or 3 boxes; but not seat 12A, nor postcode 1234 AB."""
        worded = all(len(unit) > 1 for unit in self.units) and all(" " in word for word in self._marked)
        worded |= len(self._bare) > len(self._marked) and all(map(_DECIMALS.search, self.numbers))  # flags, as in 1.5*
        varied = self._have_cents() or len(set(map(len, self.numbers))) > 1
        if self.units and worded and varied and any(map(CURRENCY.search, self._bare)):
            return True
        return 1 < len(self.units) <= MOST_UNITS < len(set(self.numbers)) and worded and varied

    def _have_cents(self) -> bool:
        return sum(bool(_CENTS.search(number)) for number in self.numbers) > 0.8 * len(self.numbers)


def _sizes(texts: list[str]) -> np.ndarray:
    sizes = np.abs(np.fmax.reduce(np.array([*map(read_number, texts)]).reshape(-1, 2), axis=1))
    return np.asarray(sizes[np.isfinite(sizes)])


def _are_durations(name: str, words: dict[str, int]) -> bool:
    """Times of day stay under 24 hours and spread over the day. Durations pile up near zero."""
    spans = {word: read_duration(word) for word in words if _TWO_PARTS.search(word)}
    if not (spans := {word: span for word, span in spans.items() if span == span}):
        return False
    on_clock = [span * (60 if word.count(":") == 1 else 1) if ":" in word else -1 for word, span in spans.items()]
    seconds = np.repeat(on_clock, [min(words[word], 1000) for word in spans])
    if named_like_duration(name) or ((seconds < 0) | (seconds > DAY)).mean() > 0.02:
        return True
    return bool(np.median(seconds) < 3 * 3600) and not (named_like_moment(name) and np.median(seconds) > 3600)


def are_padded_amounts(name: str, words: dict[str, int]) -> bool:
    """Codes with leading zeros come in runs. Amounts thin out towards their largest values, and may have a sign."""
    if named_like_key(name):
        return False
    if named_like_amount(name) or sum(word[0] in "+-" or word[-1] in "+-" for word in words) > len(words) / 100:
        return True
    gaps = np.diff(np.unique(_sizes([*words])))
    if len(gaps) < 100:
        return False
    return bool(np.median(gaps[-len(gaps) // 10 :]) > 4 * np.median(gaps) and np.median(gaps) > 1)
