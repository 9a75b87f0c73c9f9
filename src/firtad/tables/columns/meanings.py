"""Which columns are keys, free text and the event time. No label is looked at."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from firtad.errors import FirtadError
from firtad.tables.cells.column import Column
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.text import quoted
from firtad.tables.columns.event_time import find_event_time
from firtad.tables.columns.examined import Examined, Spread
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.keys import MANY, SEVERAL, Counted, Repeats, is_free_text
from firtad.tables.columns.levels import MOST_LEVELS, Levels
from firtad.tables.columns.names import named_like_code, named_like_key

MOST_KEYS, MOST_TEXTS = 6, 4
"""Hundreds of weak features would drown a few labels."""
COVERED = 0.8
"""A key stays a category too if its listed values hold this share of its rows, and are not many ids."""
MORE_THAN_DEGREES = 400
"""Bytes and angles fill their range as evenly as ids do."""
SURELY_IDS = 500
"""A key of whole numbers stays a number too if it has fewer values, since it might be a measurement."""


@dataclass(frozen=True)
class Wishes:
    """The user's word on roles. The others are found from the data."""

    keys: Any = ()
    texts: Any = ()
    time: Any = None
    finds_time: bool = True

    @classmethod
    def of(cls, key: Any, text: Any, time: Any, *, plain: bool, finds_time: bool = True) -> Self | None:
        if plain and (len(key) or len(text) or time is not None):
            raise FirtadError(
                "--plain and the paper preset use no keys, event time or text. Leave out --key, --time and --text."
            )
        return None if plain else cls(key, text, time, finds_time)

    def checked(self, find: Callable[[Any], set[str]], aside: Mapping[str, Column]) -> Self:
        """With the table's own names for the columns."""
        keys, texts, times = map(find, (self.keys, self.texts, [] if self.time is None else [self.time]))
        for option, names in {"--key": keys, "--text": texts, "--time": times}.items():
            for name in sorted(names & aside.keys()):
                raise FirtadError(f"{option} names {quoted(name)}, which is {aside[name].why}. Choose one role for it.")
        for name in times & (keys | texts):
            raise FirtadError(
                f"{quoted(name)} cannot be both the event time and a key or text. Choose one role for it."
            )
        return type(self)(keys, texts, next(iter(times), None), self.finds_time)


class Hints(NamedTuple):
    """What matters here of an examined column, whose sorted values are too large to keep."""

    open: bool = False  # whether it might be a key or text
    keeps_role: bool = False  # even if it is
    codes: Counted | None = None  # its values, if they are whole numbers that stand for categories

    @classmethod
    def of(cls, examined: Examined) -> Self:
        name, values = examined.column.name, examined.values
        if isinstance(values, Levels):
            many = len(values.keys) >= SEVERAL or values.other > 0.05
            numbered = sum(any(map(str.isdigit, key)) for key in values.keys) > len(values.keys) / 2
            are_ids = len(values.keys) >= MANY and (numbered or named_like_key(name))
            return cls(many, values.other <= (1 - COVERED) * (1 - values.missing) and not are_ids)
        if not isinstance(values, Spread) or examined.column.role != "number":
            return cls(examined.varied)
        if not (counted := Counted.of(name, values.ordered)):
            return cls()
        are_codes = counted.are_codes(name)
        if counted.are_keys(name) and not (are_codes and named_like_code(name)):
            return cls(True, len(counted.values) < SURELY_IDS)
        return cls(False, True, counted if are_codes else None)


class Meanings(NamedTuple):
    time: str  # "" if there is none
    keys: dict[str, Repeats]  # the likeliest first
    texts: list[str]


def find_meanings(columns: Mapping[str, Column], hints: Mapping[str, Hints], forms: Forms, wishes: Wishes) -> Meanings:
    """Ties go by the order of `columns`. One that has no hints gets a role only by a wish."""
    time, keys, texts = _time(columns, forms, wishes), dict[str, Repeats](), list[str]()
    is_log = bool(time) and bool(np.nanstd(forms.values(time) % DAY) > 3600)
    for name, column in columns.items():
        wished = name in wishes.keys or name in wishes.texts
        if name == time or not (wished or hints.get(name, Hints()).open):
            continue
        repeats = Repeats.of(forms.hashes(name), forms.stands_for)
        if wished:
            is_key, is_text = name in wishes.keys, name in wishes.texts
        else:
            is_key = repeats.make_a_key(forms.height, few_suffice=is_log or named_like_key(name))
            if column.role == "number" and not (time or named_like_key(name)):
                is_key &= repeats.values >= MORE_THAN_DEGREES
            is_listed = column.role == "number" or (hints[name].keeps_role and repeats.values <= MOST_LEVELS)
            is_text = not is_listed and is_free_text(forms.cells(name), forms.hashes(name))
        keys |= {name: repeats} if is_key else {}
        texts += [name] * is_text
    texts = _best(texts, lambda name: name not in keys, wishes.texts, MOST_TEXTS)

    def merit(name: str) -> tuple[Any, ...]:
        return (
            named_like_key(name) - named_like_code(name),
            name not in texts,
            np.log1p(keys[name].values) * keys[name].sharing,
        )

    return Meanings(time, {name: keys[name] for name in _best(keys, merit, wishes.keys, MOST_KEYS)}, texts)


def _best(names: Collection[str], merit: Callable[[str], Any], wished: Collection[str], most: int) -> list[str]:
    return sorted(names, key=lambda name: (name in wished, merit(name)), reverse=True)[: max(most, len(wished))]


def _time(columns: Mapping[str, Column], forms: Forms, wishes: Wishes) -> str:
    if wishes.time is None:
        dates = [name for name, column in columns.items() if column.role == "date" and wishes.finds_time]
        free = (name for name in dates if name not in wishes.keys and name not in wishes.texts)
        return find_event_time({name: forms.values(name) for name in free}) or ""
    if (column := columns[wishes.time]).role not in ("date", "number"):
        raise FirtadError(
            f"--time needs dates, or a number of seconds, and {quoted(column.name)} is read as "
            f"{column.why or column.role}. Write its cells like 2024-01-31 09:30:00."
        )
    return column.name
