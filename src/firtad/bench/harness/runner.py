"""Run a study's jobs, keep each result as it arrives, and write the raw rows and the report."""

import hashlib
import json
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import polars as pl
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from firtad.bench.harness.study import Job, Options, Study
from firtad.errors import FirtadError
from firtad.kernels.threads import threads
from firtad.tables.cells.text import listed, quoted
from firtad.tables.files.atomic import atomic_path, check_replaceable

STUDIES = (
    "comparison",
    "ablation",
    "robustness",
    "sensitivity",
    "labels",
    "exports",
    "search",
    "lists",
    "speed",
    "history",
    "loop",
    "trust",
    "serving",
    "cluster",
)
"""Each is a module of firtad.bench.studies that defines STUDY."""


def study_named(name: str) -> Study:
    if name not in STUDIES:
        raise FirtadError(f"There is no study {quoted(name)}. Choose one of {', '.join(STUDIES)}.")
    study: Study = import_module(f"firtad.bench.studies.{name}").STUDY
    return study


def run_study(
    study: Study,
    options: Options,
    out: Path,
    name: str,
    *,
    only: Sequence[str] = (),
    workers: int = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> str:
    """Writes NAME.csv, NAME.md and the figures into `out`, and returns the Markdown. Finished jobs are not rerun."""
    jobs = _chosen(list(study.jobs(options)), only)
    stored = {out / "jobs" / f"{name}-{_identity(job, options)}.json": job for job in jobs}
    waiting = {path: job for path, job in stored.items() if not path.exists()}
    ran_here = any((out / "jobs").glob(f"{name}-*.json"))
    for suffix in ("csv", "md", "png"):
        check_replaceable(out / f"{name}.{suffix}", "a result", lambda path: ran_here)
    try:
        (out / "jobs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FirtadError(f"Cannot make the folder {out}: {error.strerror}. Choose another --out.") from error
    progress(len(stored) - len(waiting), len(stored))
    pool = Parallel(1 if study.serial else workers, return_as="generator_unordered", batch_size=1)
    finished = pool(delayed(_run)(job, path, None if study.serial else 1) for path, job in waiting.items())
    for done, _ in enumerate(finished, len(stored) - len(waiting) + 1):
        progress(done, len(stored))
    rows = pl.DataFrame([row for path in stored for row in json.loads(path.read_bytes())], infer_schema_length=None)
    with atomic_path(out / f"{name}.csv") as temporary:
        rows.write_csv(temporary)
    markdown = study.report(rows, out)
    with atomic_path(out / f"{name}.md") as temporary:
        temporary.write_text(markdown, encoding="utf-8")
    return markdown


def _chosen(jobs: list[Job], only: Sequence[str]) -> list[Job]:
    """Values of one column are alternatives, and different columns must all match."""
    columns: dict[str, set[str]] = {}
    for job in jobs:
        for column, value in job.key.items():
            columns.setdefault(column, set()).add(str(value))
    offered = set().union(*columns.values())
    if unknown := [value for value in only if value not in offered]:
        choices = "; ".join(f"{column}: {', '.join(sorted(values))}" for column, values in columns.items())
        raise FirtadError(f"This study has no {listed(unknown)}. --only takes these values. {choices}.")
    narrowed = [column for column, values in columns.items() if values.intersection(only)]
    chosen = [job for job in jobs if all(str(job.key.get(column)) in only for column in narrowed)]
    if not chosen:
        raise FirtadError("The study has nothing to run. Check --data and --only.")
    return chosen


def _identity(job: Job, options: Options) -> str:
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in job.files]
    facts = [version("firtad"), options.size, options.label, options.anomaly, dict(job.key), stamps]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:20]


def _run(job: Job, path: Path, cores: int | None) -> None:
    with threads(cores), threadpool_limits(cores):
        rows = [{**job.key, **row} for row in job.run()]
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(rows), encoding="utf-8")
