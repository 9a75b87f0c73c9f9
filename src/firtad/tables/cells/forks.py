"""Polars' threads do not survive a fork, and work that is handed to them afterwards waits for ever."""

import os
import sys
import threading
from functools import cache

import polars as pl

from firtad.errors import FirtadError

_IMPORTED_BY = os.getpid()
_PATIENCE = 5.0


def maybe_forked() -> bool:
    """Whether Polars may have been at work in a parent, before this process split off."""
    workers = sys.modules.get("multiprocessing")
    is_worker = workers and workers.parent_process() and workers.get_start_method(allow_none=True) in ("fork", None)
    return os.getpid() != _IMPORTED_BY or bool(is_worker)


def check_polars_runs() -> None:
    """For work that cannot do without Polars."""
    if maybe_forked() and not _answers(os.getpid()):
        raise FirtadError(
            "Polars, which reads and ranks tables here, cannot run in a process forked from one that has used it. "
            "Start workers with multiprocessing.get_context('spawn'). Detector works in either kind."
        )


@cache
def _answers(process: int) -> bool:
    def work() -> None:
        texts = pl.Series(["b", "a"] * 200).sort().str.contains("a")
        texts.to_frame().lazy().collect()  # with a single thread, only a query waits for another

    probe = threading.Thread(target=work, daemon=True)
    probe.start()
    probe.join(_PATIENCE)
    return not probe.is_alive()
