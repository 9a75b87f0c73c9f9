"""What the memory follows, and rows in the form in which it takes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.hashes import Hashes, mixed

STEPS = 16
"""The memory knows an amount to this fraction of its log, or 6%. So its sums are exact, and tell no row's amount."""


class Amount(NamedTuple):
    columns: tuple[str, ...]  # one, or the two of a ratio
    units: tuple[float, ...]  # for each, a size below which the log gives way to a straight line
    centre: float = 0.0  # the usual log

    def logs(self, values: Mapping[str, Any]) -> NDArray[np.float64]:
        pairs = zip(self.columns, self.units, strict=True)
        first, *second = (np.arcsinh(_sane(values[name].astype(float), unit) / unit) for name, unit in pairs)
        return np.asarray(first - sum(second) - self.centre)

    def value(self, logs: Any) -> Any:
        if len(self.columns) == 1:
            return np.sinh(logs + self.centre) * self.units[0]
        return np.exp(logs + self.centre) * self.units[0] / self.units[1]


class Key(NamedTuple):
    columns: tuple[str, ...]  # one, or a pair
    amounts: tuple[Amount, ...] = ()  # those whose usual size is remembered for each value


@dataclass(frozen=True)
class Plan:
    keys: tuple[Key, ...] = ()
    amounts: tuple[Amount, ...] = ()
    time: str | None = None  # the column of the event time
    fades: tuple[float, ...] = ()  # seconds in which a row's weight in a count falls to 1 / e, shortest first
    zone: float = 0.0  # seconds from midnight in UTC back to the midnight at which the table's days begin

    @property
    def width(self) -> int:
        """Of Events."""
        return 2 + len(self.keys) + len(self.amounts)

    def events(
        self, times: NDArray[Any], prints: Hashes, values: Mapping[str, Any], hashes: Mapping[str, Any]
    ) -> Events:
        """`values` holds the amounts' columns, and `hashes` those of the keys."""
        events = Events(np.empty((len(times), self.width), np.uint64), len(self.keys))
        events.times[:], events.prints[:] = times, mixed(prints + _bits(times))
        for line, key in zip(events.keys, self.keys, strict=True):
            first, *second = (hashes[name] for name in key.columns)
            line[:] = np.where((first != 0) & (second[0] != 0), mixed(first) + second[0], 0) if second else first
            events.prints[:] = mixed(events.prints) + line
        for logs, amount in zip(events.amounts, self.amounts, strict=True):
            logs[:] = np.round(amount.logs(values) * STEPS) / STEPS
            events.prints[:] = mixed(events.prints) + _bits(logs)
        return events


@dataclass(frozen=True)
class Events:
    """One array, so that it can be cut, spooled and sent as a whole."""

    packed: NDArray[np.uint64]  # [rows, 2 + keys + amounts]
    key_count: int

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, index: slice | NDArray[Any]) -> Self:
        return type(self)(self.packed[index], self.key_count)

    @property
    def times(self) -> NDArray[np.float64]:
        """Seconds since 1970 in UTC; NaN if there is none."""
        return self.packed.view(np.float64)[:, 0]

    @property
    def prints(self) -> Hashes:
        """What tells a row that was met before: a hash of its time, its keys and its other cells, rounded."""
        return self.packed[:, 1]

    @property
    def keys(self) -> Hashes:
        """[keys, rows]; 0 is an empty cell."""
        return self.packed.T[2 : 2 + self.key_count]

    @property
    def amounts(self) -> NDArray[np.float64]:
        """[amounts, rows], as logs."""
        return self.packed.view(np.float64).T[2 + self.key_count :]


def _sane(amounts: NDArray[np.float64], unit: float) -> NDArray[np.float64]:
    """One absurd cell would spoil its key's usual amount for good."""
    return np.where(np.abs(amounts) < 1e12 * unit, amounts, np.nan)


def _bits(values: NDArray[Any]) -> Hashes:
    return np.asarray((np.fmax(values, -np.inf) + 0.0).view(np.uint64))
