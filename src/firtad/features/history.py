"""What the memory says of a row's key: how busy it is, when it was last seen, and what is usual for it.

Counts fade and spans are capped, so that none of them grows just because time passes.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from firtad.features.durations import duration, multiple, ordinal
from firtad.features.number import NumberFeature
from firtad.memory.events import STEPS, Amount
from firtad.memory.tally import GAP, ROWS, TODAY, Past
from firtad.tables.cells.text import counted, short

PRIOR_ROWS = 3
"""A value's own spread counts for as much as the table's once it has so many rows."""


@dataclass(frozen=True)
class History(NumberFeature):
    source = "memory"

    partner: str = ""  # with it, the key is the pair of both columns' values
    time: str = ""  # the event time's column, if there is one

    @property
    def key(self) -> tuple[str, ...]:
        return (self.column, self.partner) if self.partner else (self.column,)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.key

    @property
    def needs(self) -> tuple[str, ...]:
        return (*self.columns, self.time) if self.time else self.columns

    @property
    def topics(self) -> tuple[Any, ...]:
        return (("history", *self.columns),)

    @property
    def this(self) -> str:
        return f"this {' and '.join(map(short, self.key))}"

    def compute(self, *columns: Any) -> Any:
        return self.recall(columns[0])

    def plain(self, cells: Any) -> Any:
        return np.expm1(cells)

    @abstractmethod
    def recall(self, past: Past) -> Any: ...

    @abstractmethod
    def sentence(self, cell: float) -> str:
        """For a cell that is not empty."""

    def statement(self, cell: float, ranked: bool) -> str:
        return f"{self.subject} is not known" if self.is_empty(cell) else self.sentence(cell)


@dataclass(frozen=True)
class Count(History):
    """The key's other rows or, with a `fade`, its earlier ones."""

    kind = "count"

    fade: float = 0.0

    def recall(self, past: Past) -> Any:
        """To a tenth. Else what is left of long-faded rows would set the scale, and one recent row be far beyond it."""
        return np.log1p(np.round(past.fading(self.fade) if self.fade else past.lines[ROWS] / past.growth, 1))

    @property
    def subject(self) -> str:
        return f"rows with {self.this} in about {duration(self.fade)}" if self.fade else f"other rows with {self.this}"

    def spell(self, cell: float) -> str:
        return f"{round(float(self.plain(cell)), 1 if self.fade and cell < 1.3 else 0):,.10g}"

    def sentence(self, cell: float) -> str:
        count = round(float(np.expm1(cell)))
        if not self.fade:
            return f"{counted(count, 'other row') if count else 'no other row'} with {self.this}"
        rows = f"about {counted(max(count, 1), 'earlier row')}" if cell else "no earlier row"
        return f"{rows} with {self.this} in the last {duration(self.fade).removeprefix('1 ')} or so"


@dataclass(frozen=True)
class Today(History):
    kind = "today"

    zone: float = 0.0  # see Plan

    def recall(self, past: Past) -> Any:
        return np.log1p(past.lines[TODAY])

    @property
    def subject(self) -> str:
        return f"the place among the day's rows with {self.this}"

    def plain(self, cells: Any) -> Any:
        return np.exp(cells)

    def spell(self, cell: float) -> str:
        return ordinal(int(self.plain(cell) + 1e-3))

    def sentence(self, cell: float) -> str:
        return f"{self.spell(cell)} row with {self.this} that day"


@dataclass(frozen=True)
class _Span(History):
    rising, falling = ("longer than", "longest"), ("shorter than", "shortest")
    in_seconds = True

    unit: float = 1.0  # seconds, below which spans differ little
    cap: float = 0.0  # in units of the cell

    def capped(self, seconds: Any) -> Any:
        return np.minimum(np.log1p(seconds / self.unit), self.cap)

    def plain(self, cells: Any) -> Any:
        return np.expm1(cells) * self.unit

    def spell(self, cell: float) -> str:
        return f"{duration(self.plain(cell))}{' or more' * (cell >= self.cap)}"


@dataclass(frozen=True)
class Silence(_Span):
    kind = "silence"

    def recall(self, past: Past) -> Any:
        return self.capped(past.lines[GAP])

    @property
    def subject(self) -> str:
        return f"the time since the last row with {self.this}"

    def sentence(self, cell: float) -> str:
        if cell >= self.cap:
            return f"{self.this} is new, or was not seen for {self.spell(cell)}"
        return f"{self.spell(cell)} since the last row with {self.this}"


@dataclass(frozen=True)
class Age(_Span):
    kind = "age"
    rising, falling = ("older than", "oldest"), ("newer than", "newest")

    def recall(self, past: Past) -> Any:
        return self.capped(np.maximum(past.first, 0))

    @property
    def subject(self) -> str:
        return f"the time since the first row with {self.this}"

    def sentence(self, cell: float) -> str:
        return f"{self.this} was first seen {self.spell(cell)} before" if cell else f"{self.this} is new"


@dataclass(frozen=True)
class OfAmount(History):
    """Where the key has no other amount, it is taken to be like the table's."""

    names: tuple[str, ...] = ()  # see Amount
    units: tuple[float, ...] = ()
    centre: float = 0.0

    @property
    def amount(self) -> Amount:
        return Amount(self.names, self.units, self.centre)

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.key, *self.names

    @property
    def what(self) -> str:
        return " / ".join(map(short, self.names))

    def departure(self, past: Past) -> tuple[Any, Any, Any]:
        """From the mean of the others; their count; and their squared departures."""
        own, count, total, squares = past.of(self.amount)
        mean = total / np.maximum(count, 1)
        return (own - mean) * (count > 0), count, np.maximum(squares - total * mean, 0)


@dataclass(frozen=True)
class Usual(OfAmount):
    kind = "usual"

    def recall(self, past: Past) -> Any:
        _, count, total, _ = past.of(self.amount)
        return total / np.maximum(count, 1)

    @property
    def topics(self) -> tuple[Any, ...]:
        return (("usual", *self.columns),)

    @property
    def subject(self) -> str:
        return f"the usual {self.what} for {self.this}"

    def plain(self, cells: Any) -> Any:
        return self.amount.value(cells)

    def spell(self, cell: float) -> str:
        return multiple(self.plain(cell))

    def sentence(self, cell: float) -> str:
        return (
            f"{self.subject} is about {self.spell(cell)}"
            if cell
            else f"{self.this} has no usual {self.what} of its own"
        )


@dataclass(frozen=True)
class TimesUsual(OfAmount):
    kind = "times usual"

    def recall(self, past: Past) -> Any:
        return self.departure(past)[0]

    @property
    def subject(self) -> str:
        return f"{self.what}, against the usual for {self.this},"

    def plain(self, cells: Any) -> Any:
        return np.exp(cells)

    def spell(self, cell: float) -> str:
        return f"{multiple(self.plain(cell))} times"

    def sentence(self, cell: float) -> str:
        return f"{self.what} is {self.spell(cell)} the usual for {self.this}"


@dataclass(frozen=True)
class Surprise(OfAmount):
    """The size of the departure, against how much the key's amounts vary."""

    kind = "surprise"

    variance: float = 1.0  # within a key's value, over the table
    plainly: str = ""  # the name of its TimesUsual

    def recall(self, past: Past) -> Any:
        departure, count, squares = self.departure(past)
        variance = (squares + PRIOR_ROWS * (self.variance + STEPS**-2)) / (np.maximum(count - 1, 0) + PRIOR_ROWS)
        return np.log1p(np.abs(departure) / np.sqrt(variance * (1 + 1 / np.maximum(count, 1))))

    @property
    def spokesman(self) -> str:
        return self.plainly

    @property
    def subject(self) -> str:
        return f"the distance of {self.what} from the usual for {self.this}"

    def spell(self, cell: float) -> str:
        return f"{multiple(self.plain(cell))} standard deviations"

    def sentence(self, cell: float) -> str:
        return f"{self.what} is {self.spell(cell)} from the usual for {self.this}"
