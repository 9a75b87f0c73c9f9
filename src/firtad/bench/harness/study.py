"""What a study is: jobs that each give raw rows, and a report made from those rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

Row = Mapping[str, str | int | float | None]
Size = Literal["quick", "capped", "full"]
"""A smoke test; the size of the documented runs, which suits two cores; and no cap on any method."""


@dataclass(frozen=True)
class Options:
    data: Path
    size: Size = "capped"
    seeds: Sequence[int] = (0, 1, 2)
    label: str = "is_anomaly"  # the column that holds the truth, in a folder of tables
    anomaly: str | None = None  # the value in it that marks an anomaly, if that is text

    @property
    def quick(self) -> bool:
        return self.size == "quick"


@dataclass(frozen=True)
class Job:
    key: Row  # the leading columns of its rows, such as table, method and seed; no other job of the study has it
    run: partial[Sequence[Row]]  # of a module-level function, so that it can travel to another process
    files: Sequence[Path] = ()  # that it reads; when one changes, the job runs again


@dataclass(frozen=True)
class Study:
    jobs: Callable[[Options], Iterable[Job]]
    report: Callable[[pl.DataFrame, Path], str]  # from the raw rows to Markdown; figures go into the folder
    serial: bool = False  # one job at a time on all cores, for wall-clock timings; otherwise each has one thread
