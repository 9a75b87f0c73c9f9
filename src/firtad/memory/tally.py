"""The state of one value of a key, and the one loop that reads and advances it.

A row sees the rows before it, and never those of the same moment. So the order of rows that tie cannot matter.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.kernels.compiling import kernel
from firtad.memory.events import Amount
from firtad.memory.store import Run, Store
from firtad.tables.cells.dates import DAY
from firtad.tables.cells.hashes import Hashes

# A state is these, then a fading count for each fade. All of them leave out the rows of the LAST moment, which are
# FRESH. Then come the count, sum and sum of squares of each amount, and the same again for the fresh rows.
LAST, FIRST, FRESH, GAP, TODAY, ROWS, FADING = range(7)


class Past(NamedTuple):
    """What came before each row with its value of one key. All but `amounts` are NaN where that is not known."""

    lines: NDArray[np.float64]  # [width of a state, rows]
    fades: list[float]
    amounts: dict[Amount, NDArray[np.float64]]  # the rows' own
    growth: float = 1.0  # of a memory without times, since the fit

    @property
    def first(self) -> NDArray[np.float64]:
        """Seconds since the first row."""
        return np.asarray(self.lines[FIRST])

    def fading(self, fade: float) -> NDArray[np.float64]:
        return np.asarray(self.lines[FADING + self.fades.index(fade)])

    def of(self, amount: Amount) -> list[NDArray[np.float64]]:
        """Each row's own, and the count, sum and sum of squares of the others."""
        start = FADING + len(self.fades) + 3 * list(self.amounts).index(amount)
        return [self.amounts[amount], *self.lines[start : start + 3]]


def width(fades: int, amounts: int) -> int:
    return FADING + fades + 6 * amounts


class Visit(NamedTuple):
    """Rows in time order, as one key sees them."""

    hashes: Hashes
    times: NDArray[np.float64]  # on the table's own clock; all 0 if it has none
    amounts: dict[Amount, NDArray[np.float64]]  # those of this key
    adds: NDArray[np.bool_]  # the rows to count
    held: NDArray[np.bool_]  # the rows that were counted before


def visit(store: Store, rows: Visit, fades: NDArray[np.float64], whole: bool) -> tuple[Past, NDArray[np.bool_]]:
    """Also gives the rows that came late. They see the `whole` memory but for themselves, as rows without times do."""
    hashes, slots = np.unique(rows.hashes, return_inverse=True)
    states = store.get(hashes)[0]
    seen, late = np.empty((len(slots), FADING + len(fades) + 3 * len(rows.amounts))), np.zeros(len(slots), bool)
    slots[rows.hashes == 0] = -1
    amounts = np.array([*rows.amounts.values()], float).reshape(len(rows.amounts), len(slots)).T.copy()
    _walk(states, slots, rows.times, amounts, rows.adds, rows.held, fades, whole, seen, late)
    if rows.adds.any():
        used = states[:, FRESH] > 0
        store.put(Run(hashes[used], states[used]))
    return Past(seen.T, fades.tolist(), rows.amounts), late


Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@kernel
def _walk(
    states: Floats, slots: NDArray[np.intp], times: Floats, amounts: Floats, adds: Flags, held: Flags, fades: Floats,
    whole: bool, seen: Floats, late: Flags,
) -> None:  # fmt: skip
    sums, size = FADING + len(fades), 3 * amounts.shape[1]
    for row in range(len(slots)):
        view, time = seen[row], times[row]
        if slots[row] < 0 or np.isnan(time):
            view[:] = np.nan
            continue
        state = states[slots[row]]
        if state[FRESH] == 0:
            state[LAST], state[FIRST], state[GAP] = time, time, np.inf
        for at in range(len(view)):
            view[at] = state[at]
        late[row] = time < state[LAST]
        if whole or time != state[LAST]:
            _settle(view, state, time, fades, size)
        if late[row]:
            view[GAP] = view[TODAY] = np.nan
        if held[row] and (whole or late[row]):
            for at in range(ROWS, sums):
                view[at] = max(view[at] - 1, 0)
            _add(view[sums:], amounts[row], -1.0)
        if adds[row] and late[row]:
            state[FIRST] = min(state[FIRST], time)
            state[ROWS] += 1
            state[TODAY] += time // DAY == state[LAST] // DAY
            for at in range(len(fades)):
                state[FADING + at] += np.exp((time - state[LAST]) / fades[at])
            _add(state[sums:], amounts[row], 1.0)
        elif adds[row]:
            if time > state[LAST]:
                for at in range(GAP, len(state)):
                    state[at] = view[at] if at < len(view) else 0
                state[LAST], state[FRESH] = time, 0
            state[FRESH] += 1
            _add(state[sums + size :], amounts[row], 1.0)
        view[FIRST] = time - state[FIRST]


@kernel
def _settle(view: Floats, state: Floats, time: float, fades: Floats, size: int) -> None:
    """The state as it looks at a later time, when the fresh rows count too."""
    view[GAP], sums = max(time - state[LAST], 0), FADING + len(fades)
    view[TODAY] = state[TODAY] + state[FRESH] if time // DAY == state[LAST] // DAY else 0
    view[ROWS] += state[FRESH]
    for at in range(len(fades)):
        view[FADING + at] = (state[FADING + at] + state[FRESH]) * np.exp(-view[GAP] / fades[at])
    for at in range(sums, sums + size):
        view[at] += state[at + size]


@kernel
def _add(sums: Floats, amounts: Floats, sign: float) -> None:
    for at in range(len(amounts)):
        if not np.isnan(amounts[at]):
            sums[3 * at] += sign
            sums[3 * at + 1] += sign * amounts[at]
            sums[3 * at + 2] += sign * amounts[at] ** 2
