"""How many threads a call may use. They last for that call alone, so a fork leaves none behind."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

from firtad.errors import FirtadError

_LIMIT = ContextVar[int | None]("firtad_threads", default=None)


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """None, or a negative count, changes nothing."""
    if count == 0:
        raise FirtadError("The number of threads cannot be 0. Give 1 or more, or leave it out.")
    before = _LIMIT.set(_LIMIT.get() if count is None or count < 0 else count)
    try:
        yield
    finally:
        _LIMIT.reset(before)


def workers() -> int:
    """Without a limit of our own: OMP_NUM_THREADS, which pools of processes set, or else every core."""
    usual = os.environ.get("OMP_NUM_THREADS", "")
    return _LIMIT.get() or (usual.isdecimal() and int(usual)) or os.process_cpu_count() or 1


def shared_out[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Each job's result, in order. A job that shares out work of its own does it alone."""
    if len(jobs) < 2 or (count := workers()) < 2:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(count, initializer=_LIMIT.set, initargs=(1,)) as pool:
        return list(pool.map(work, jobs))


def beside[Job, Result](own: Callable[[], Job], jobs: Sequence[Callable[[], Result]]) -> tuple[Job, list[Result]]:
    """The caller does its `own` while other threads start on the jobs, and then helps them from the far end."""
    if workers() < 2:
        return own(), [job() for job in jobs]
    with ThreadPoolExecutor(workers() - 1, initializer=_LIMIT.set, initargs=(1,)) as pool:
        futures, mine = [pool.submit(job) for job in jobs], own()
        helped = {at: jobs[at]() for at in reversed(range(len(jobs))) if futures[at].cancel()}
        return mine, [helped[at] if at in helped else future.result() for at, future in enumerate(futures)]


def ahead[Result](results: Iterator[Result]) -> Iterator[Result]:
    """The same results. Each is made on another thread while the caller deals with the one before."""
    if workers() < 2:
        yield from results
        return
    with ThreadPoolExecutor(1, initializer=_LIMIT.set, initargs=(_LIMIT.get(),)) as pool:
        coming = pool.submit(next, results, None)
        while (result := coming.result()) is not None:
            coming = pool.submit(next, results, None)
            yield result
