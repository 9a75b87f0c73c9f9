"""Take a table's rows through the memory in time order, whatever their order and number."""

from collections.abc import Callable, Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Any
from weakref import finalize

import numpy as np
from numpy.typing import NDArray

from firtad.memory.events import Events
from firtad.memory.stream import Stream
from firtad.memory.tally import Past

AT_ONCE = 125_000
"""About so many rows are held at a time."""
_MARKS, _HELD_BYTES = 250, 64_000_000

Lines = NDArray[np.float32]
"""[history features, rows]"""
Describe = Callable[[dict[int, Past]], Lines]


def recalled(stream: Stream, events: Events, describe: Describe) -> Lines:
    """For rows that are all in memory."""
    order = np.argsort(events.times, kind="stable")
    lines = _in_order(stream, events[order], describe)
    return np.take(lines, _inverse(order), axis=1)


class Spool:
    """An external merge sort. It keeps hashes, times and results in a temporary file that has no name.

    Each batch is sorted and put away. Then each range of times is gathered from all the batches, and sent back to them.
    With `learn`, the rows of a table that has no event time are all counted before any is judged.
    """

    def __init__(self, stream: Stream, batches: Iterable[Events], describe: Describe, *, learn: bool = False) -> None:
        self._file = SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115
        finalize(self, self._file.close)
        self._events, self._orders, self._results = list[_Array](), list[_Array](), list[list[_Array]]()
        marks, keys = [np.zeros(0)], len(stream.plan.keys)
        for events in batches:
            order = np.argsort(events.times, kind="stable")
            self._events.append(_Array(self._file, events.packed[order]))
            self._orders.append(_Array(self._file, _inverse(order).astype(np.uint32)))
            self._results.append([])
            marks.append(events.times[order[:: AT_ONCE // _MARKS]])
            if learn and not stream.plan.time:
                stream.learn(events)
        edges = np.unique(np.sort(np.concatenate(marks))[_MARKS::_MARKS])
        cuts = [_cuts(Events(some.read(), keys).times, edges) for some in self._events]
        for part in range(2 * len(edges) + 1):
            ranges = [(at, cut[part], cut[part + 1]) for at, cut in enumerate(cuts) if cut[part] < cut[part + 1]]
            # Every other range is a single moment. It may be very many rows, but their order does not matter.
            for group in filter(None, [[one] for one in ranges] if part % 2 else [ranges]):
                packed = np.concatenate([self._events[at].read(start, end) for at, start, end in group])
                lines = recalled(stream, Events(packed, keys), describe).T
                ends = np.cumsum([end - start for _, start, end in group])
                for (at, _, _), piece in zip(group, np.split(lines, ends[:-1]), strict=True):
                    self._results[at].append(_Array(self._file, piece))

    def __iter__(self) -> Iterator[Lines]:
        """For each batch, in its own order."""
        for order, pieces in zip(self._orders, self._results, strict=True):
            yield (
                np.concatenate([piece.read() for piece in pieces])[order.read()].T if pieces else np.zeros((1, 0), "f")
            )

    def of_rows(self, positions: NDArray[Any]) -> Lines:
        """For some rows, counted from 0 through all the batches."""
        order, parts, start = positions.argsort(), [], 0
        rising = positions[order]
        for lines in self:
            first, last = rising.searchsorted([start, start + lines.shape[1]])
            parts += [lines[:, rising[first:last] - start]] if first < last else []
            start += lines.shape[1]
        return np.take(np.hstack(parts), _inverse(order), axis=1)


class _Array:
    """An array that has been put away."""

    def __init__(self, file: Any, array: NDArray[Any]) -> None:
        self._file, self._start, self._dtype, self._shape = file, file.seek(0, 2), array.dtype, array.shape[1:]
        self.rows, self._step = len(array), array[:1].nbytes
        file.write(array.tobytes())

    def read(self, start: int = 0, end: int | None = None) -> NDArray[Any]:
        count = (self.rows if end is None else end) - start
        self._file.seek(self._start + start * self._step)
        return np.frombuffer(self._file.read(count * self._step), self._dtype).reshape(count, *self._shape)


def _cuts(times: NDArray[np.float64], edges: NDArray[np.float64]) -> list[int]:
    return [0, *np.c_[times.searchsorted(edges), times.searchsorted(edges, "right")].ravel().tolist(), len(times)]


def _in_order(stream: Stream, events: Events, describe: Describe) -> Lines:
    starts = range(0, max(len(events), 1), AT_ONCE)
    return np.hstack([describe(stream.recall(events[start : start + AT_ONCE])) for start in starts])


def _inverse(order: NDArray[np.intp]) -> NDArray[np.intp]:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
