"""How much likelier a row is to be an anomaly for sharing a key's value, or a moment, with judged rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.features.clues import Cases, Clue, unpacked
from firtad.features.durations import duration
from firtad.kernels.compiling import kernel
from firtad.tables.cells.hashes import Hashes
from firtad.tables.cells.text import counted, short
from firtad.tables.columns.forms import Forms

Floats = NDArray[np.float64]


class Nearby:
    """For a row, the sums of the weights of the sources that have its hash, each fading with the time between them."""

    def __init__(self, hashes: Hashes, times: Floats, weights: Floats, fades: Floats) -> None:
        """`weights` is [fades, sources]. Sources and rows with a hash of 0, or without a time, count for nothing."""
        order = np.lexsort((times, hashes))
        order = order[(hashes[order] != 0) & ~np.isnan(times[order])]
        self._sources = hashes[order], times[order], np.array(fades, float)
        self._sums = _running(*self._sources, np.ascontiguousarray(weights[:, order].T, float))

    def at(self, hashes: Hashes, times: Floats) -> Floats:
        """[fades, rows]"""
        return _look_up(*self._sources, self._sums, np.array(hashes), np.array(times, float)).T


@dataclass(frozen=True)
class Link(Clue):
    kind = "link"

    time: str = ""
    twin: str = ""  # another column with ids of the same kind, in which the judged rows held the value
    fades: tuple[float, ...] = ()  # seconds; a table with no event time has one, which does nothing
    base: float = 0.0  # the share of anomalies that this link accounts for
    # The judged rows: the hash of each, its time, and its weights for each fade, then as a cleared row.
    hashes: str = field(default="", repr=False)
    times: str = field(default="", repr=False)
    weights: str = field(default="", repr=False)

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.column, self.twin, self.time)))

    def values(self, forms: Forms) -> Hashes:
        return forms.hashes(self.column)

    def sources(self, forms: Forms) -> Hashes:
        return forms.hashes(self.twin) if self.twin else self.values(forms)

    def compute(self, *columns: Any) -> Any:
        forms = columns[0]
        if not self.hashes:
            return np.zeros(forms.height)
        sums = self._nearby.at(self.values(forms), forms.instants(self.time))
        return lifted(sums[:-1].sum(0), self.base, sums[-1])

    def evidence(self, row: Forms, record: Mapping[str, Any], cases: Cases | None) -> str:
        if cases is None:
            hashes, times, weights = self._table
            hashes = np.where(weights[:-1].any(0), hashes, 0)
        else:
            hashes, times = self.sources(cases.forms), cases.forms.instants(self.time)
        apart = np.abs(times - row.instants(self.time)[0])
        linked = np.flatnonzero((hashes == self.values(row)[0]) & (apart <= self.reach))
        if not len(linked):
            return self.unlinked
        nearest = linked[apart[linked].argmin()]
        named = f"known case {short(cases.names[nearest])}" if cases else "a known case"
        if len(linked) > 1:
            named = f"{named} and {counted(len(linked) - 1, 'other')}" if cases else f"{len(linked):,} known cases"
        return self.sentence(named, float(apart[linked].max()))

    @property
    def reach(self) -> float:
        return np.inf

    @property
    def unlinked(self) -> str:
        return f"{short(self.column)} is shared with no cleared row"

    def sentence(self, cases: str, apart: float) -> str:
        if self.twin:
            return f"{short(self.column)} is the {short(self.twin)} of {cases}"
        return f"same {short(self.column)} as {cases}"

    @cached_property
    def _table(self) -> tuple[Hashes, Floats, Floats]:
        weights = unpacked(self.weights, "<f4").reshape(len(self.fades) + 1, -1)
        return unpacked(self.hashes, "<u8"), unpacked(self.times, "<f8"), weights

    @cached_property
    def _nearby(self) -> Nearby:
        return Nearby(*self._table, np.array([*self.fades, self.fades[-1]]))


@dataclass(frozen=True)
class Moment(Link):
    kind = "moment"

    def values(self, forms: Forms) -> Hashes:
        return np.ones(forms.height, np.uint64)

    @property
    def reach(self) -> float:
        return 3 * self.fades[int(self._table[2][:-1].sum(1).argmax())]

    @property
    def unlinked(self) -> str:
        return f"{short(self.column)} is near that of known cases"

    def sentence(self, cases: str, apart: float) -> str:
        return f"{short(self.column)} is {f'within {duration(apart)} of' if apart else 'the same as'} that of {cases}"


def lifted(linked: Floats, base: float, cleared: Floats | float) -> Floats:
    """The log of the odds against those of a row with no link."""
    return np.asarray(np.log1p(linked.clip(0) / (1 - base)) - np.log1p(cleared))


@kernel
def _running(hashes: Hashes, times: Floats, fades: Floats, weights: Floats) -> Floats:
    """[2, sources, fades]: at each source, the faded sum of it and those before it; and of it and those after it."""
    sums = np.empty((2, len(times), len(fades)))
    for side in range(2):
        for step in range(len(times)):
            at, last = (step, step - 1) if side == 0 else (len(times) - 1 - step, len(times) - step)
            for fade in range(len(fades)):
                sums[side, at, fade] = weights[at, fade]
                if step and hashes[last] == hashes[at]:
                    sums[side, at, fade] += sums[side, last, fade] * np.exp(-abs(times[at] - times[last]) / fades[fade])
    return sums


@kernel
def _look_up(hashes: Hashes, times: Floats, fades: Floats, sums: Floats, wanted: Hashes, moments: Floats) -> Floats:
    found = np.zeros((len(wanted), len(fades)))
    for row in range(len(wanted)):
        low, high, value, time = 0, len(hashes), wanted[row], moments[row]
        while low < high:
            middle = (low + high) // 2
            if hashes[middle] < value or (hashes[middle] == value and times[middle] <= time):
                low = middle + 1
            else:
                high = middle
        for side in range(2):
            at = low - 1 + side
            if 0 <= at < len(hashes) and hashes[at] == value and not np.isnan(time):
                for fade in range(len(fades)):
                    found[row, fade] += sums[side, at, fade] * np.exp(-abs(time - times[at]) / fades[fade])
    return found
