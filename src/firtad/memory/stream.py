"""A model's memory, and a working copy of it that rows pass through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firtad.memory.events import Events, Plan
from firtad.memory.store import Run, Store
from firtad.memory.tally import Past, Visit, visit, width

MOST_VALUES = 4_000_000
"""Of each key. Beyond that, those that have been silent longest are forgotten."""
RECENT_ROWS = 200_000
"""With an event time, the memory knows at most this many of its latest rows by their prints. It takes any older row
for one that it has met. Without an event time, it knows every row."""


@dataclass(frozen=True)
class Memory:
    keys: tuple[Run, ...] = ()  # the states of each key's values
    prints: Run | None = None
    since: float = -np.inf  # the time from which `prints` is complete
    rows: int = 0  # that it has counted
    fitted: int = 0  # of them at the fit

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        runs = {} if self.prints is None else dict(enumerate([self.prints, *self.keys]))
        arrays = {f"{at}.{name}": array for at, run in runs.items() for name, array in run._asdict().items()}
        return arrays | {"counts": np.array([self.since, self.rows, self.fitted])} if arrays else {}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        if not arrays:
            return cls()
        prints, *keys = (Run(arrays[f"{at}.hashes"], arrays[f"{at}.lines"]) for at in range(len(arrays) // 2))
        since, rows, fitted = arrays["counts"].tolist()
        return cls(tuple(keys), prints, since, int(rows), int(fitted))


def joined(plan: Plan, parts: Sequence[Sequence[Memory]]) -> Memory:
    """For each key, the memories of streams that each followed it alone, through a share of its values."""

    def whole(runs: Sequence[Run], most: float) -> Store:
        store = Store(runs[0].lines.shape[1], most if plan.time else np.inf)
        for run in runs:
            store.put(run)
        return store

    keys = tuple(whole([part.keys[0] for part in some], MOST_VALUES).whole() for some in parts)
    prints, rows = (
        whole([part.prints for part in parts[0] if part.prints], RECENT_ROWS),
        sum(part.rows for part in parts[0]),
    )
    return Memory(keys, prints.whole(), max(prints.forgotten, *(part.since for part in parts[0])), rows, rows)


class Stream:
    """It leaves the memory that it starts from as it is. `keys` chooses some of the plan's keys to follow."""

    def __init__(self, plan: Plan, memory: Memory, most: int = MOST_VALUES, keys: Sequence[int] | None = None) -> None:
        self.plan, self._start, self._rows, self._most = plan, memory, memory.rows, most
        self._stores = {
            at: Store(width(len(plan.fades), len(key.amounts)), most if plan.time else np.inf, memory.keys[at : at + 1])
            for at, key in enumerate(plan.keys)
            if keys is None or at in keys
        }
        prints = [] if memory.prints is None else [memory.prints]
        self._prints = Store(1, RECENT_ROWS, prints) if plan.time else Store(0, np.inf, prints)
        self._before = Store(self._prints.width, np.inf, prints)
        self._again: Stream | None = None

    def recall(self, events: Events) -> dict[int, Past]:
        """What came before each row, for each key. Rows with a time are then counted, and must come in its order.

        When old rows come again, from a value's first row on, each sees just what it saw the first time.
        """
        if not self.plan.time:
            growth = self._rows / (self._start.fitted or self._rows) if self._rows else 1.0
            pasts = self._visit(events, np.zeros(len(events), bool), self._prints.get(events.prints)[1])[0]
            return {at: past._replace(growth=growth) for at, past in pasts.items()}
        pasts, late = self._count(events)
        if len(old := np.flatnonzero(np.any([*late.values()], axis=0))):
            self._again = self._again or Stream(self.plan, Memory(), self._most, [*self._stores])
            for at, again in self._again._count(events[old])[0].items():
                from_start = late[at][old] & (again.first >= pasts[at].first[old])
                pasts[at].lines[:, old[from_start]] = again.lines[:, from_start]
        return pasts

    def learn(self, events: Events) -> None:
        """Count rows of a table that has no event time. Copies each count, unless the first memory held one of them."""
        adds = ~self._before.get(events.prints)[1]
        self._visit(events, adds, ~adds)
        prints = np.unique(events.prints[adds])
        self._prints.put(Run(prints, np.zeros((len(prints), 0))))
        self._rows += int(adds.sum())

    def memory(self) -> Memory:
        keys = tuple(store.whole() for store in self._stores.values())
        return Memory(keys, self._prints.whole(), self._since, self._rows, self._start.fitted or self._rows)

    @property
    def _since(self) -> float:
        return max(self._start.since, self._prints.forgotten)

    def _count(self, events: Events) -> tuple[dict[int, Past], dict[int, NDArray[np.bool_]]]:
        prints, first = np.unique(events.prints, return_index=True)
        new = ~self._prints.get(prints)[1] & (events.times[first] >= self._since)
        adds = np.zeros(len(events), bool)
        adds[first[new]] = True
        self._prints.put(Run(prints[new], events.times[first[new], None]))
        self._rows += int(new.sum())
        return self._visit(events, adds, ~adds)

    def _visit(
        self, events: Events, adds: NDArray[np.bool_], held: NDArray[np.bool_]
    ) -> tuple[dict[int, Past], dict[int, NDArray[np.bool_]]]:
        plan, pasts, late = self.plan, {}, {}
        times, fades = events.times + plan.zone if plan.time else np.zeros(len(events)), np.array(plan.fades, float)
        for at, store in self._stores.items():
            amounts = {amount: events.amounts[plan.amounts.index(amount)] for amount in plan.keys[at].amounts}
            rows = Visit(events.keys[at], times, amounts, adds, held)
            pasts[at], late[at] = visit(store, rows, fades, whole=not plan.time)
        return pasts, late
