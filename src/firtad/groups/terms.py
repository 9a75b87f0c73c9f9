"""What a rule can say of a row. Each term has its words, its SQL and its values, which must all agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.groups.sql import Step
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.text import counted

Floats = NDArray[np.float64]

_SPANS = {DAY: "day", 3600: "hour", 60: "minute", 1: "second"}
SPAN = tuple(_SPANS)


def plain_number(value: float) -> str:
    return f"{value:,.12g}"


def spelled_span(seconds: float) -> str:
    """Exactly, in the largest unit that allows it."""
    unit = next((unit for unit in SPAN if seconds and seconds % unit == 0), 1)
    return counted(seconds / unit, _SPANS[unit])


@dataclass(frozen=True)
class Term:
    subject: str
    sql: str
    values: Callable[[], NDArray[Any]]  # for every row; made again each time, as a table may be wide
    columns: tuple[str, ...]
    steps: tuple[Step, ...] = ()
    worth: float = field(default=1.0, kw_only=True)  # the share of its merit that a rule keeps if it uses this


@dataclass(frozen=True)
class Measure(Term):
    """A number to set limits on. It is NaN where SQL has NULL."""

    spell: Callable[[float], str] = plain_number
    exact: bool = True  # a database gets the same last digit
    units: Sequence[float] = (1,)  # in any of which a limit may be round


@dataclass(frozen=True)
class Choice(Term):
    """Its values are positions in `names`, or -1. Without `literals` it has one name, and its SQL is the whole test."""

    names: Sequence[str] = ()
    literals: Callable[[int], Sequence[str]] | None = None  # every spelling of a name
    most: int = 1  # names in one rule
    name_cost: float = 4.0  # the members that each further name must bring
    link: str = "is"


class Limit(NamedTuple):
    term: Measure
    sign: int  # 1 for over, and -1 for under
    value: float

    @property
    def edge(self) -> float:
        """A hair beyond the value, where a row at the value might be rounded to either side."""
        return self.value if self.term.exact else float(f"{self.value + self.sign * abs(self.value) * 1e-9:.12g}")

    def holds(self, values: Floats) -> NDArray[np.bool_]:
        return np.asarray(self.sign * values > self.sign * self.edge)

    def words(self) -> str:
        return f"{self.term.subject} is {'over' if self.sign > 0 else 'under'} {self.term.spell(self.value)}"

    def sql(self) -> str:
        return f"{self.term.sql} {'>' if self.sign > 0 else '<'} {repr(self.edge).removesuffix('.0')}"


class OneOf(NamedTuple):
    term: Choice
    picks: tuple[int, ...]

    def holds(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        return np.isin(values, self.picks)

    def words(self) -> str:
        names = [self.term.names[at] for at in self.picks]
        *first, last = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} others"]
        return f"{self.term.subject} {self.term.link} {', '.join(first)}{' or ' * bool(first)}{last}"

    def sql(self) -> str:
        if not (literals := self.term.literals):
            return self.term.sql
        return f"{self.term.sql} IN ({', '.join(one for at in self.picks for one in literals(at))})"


Condition = Limit | OneOf
