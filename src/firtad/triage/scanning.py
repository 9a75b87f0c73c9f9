"""The main job: learn from the known anomalies, and list the rows to look at next."""

import os
from collections.abc import Sequence
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

from firtad.agent.surroundings import device_named
from firtad.errors import FirtadError
from firtad.fitting.fit import Fit
from firtad.kernels.threads import threads
from firtad.progress import Progress, silent
from firtad.settings import ALERT_RATE, TOP, checked_seed, settings_for
from firtad.tables.cells.text import has_column, quoted
from firtad.tables.columns.meanings import Wishes
from firtad.tables.earlier import WithEarlier
from firtad.tables.source import Source
from firtad.triage.entities import scan_entities
from firtad.triage.evidence import Evidence
from firtad.triage.job import Job
from firtad.triage.outputs import check_outputs
from firtad.triage.preparing import Roles
from firtad.triage.remembering import Remembered
from firtad.triage.result import ScanResult
from firtad.triage.sampling import survey

_SAMPLED = 3
"""Times the rows that training draws from. A larger sample would only take memory."""
_REMEMBERED = WeakKeyDictionary[Source, Remembered]()
"""For a caller that scans one Source again and again."""


def scan(
    data: Any = None,
    /,
    *,
    table: Any = None,
    query: str | None = None,
    id: str | None = None,
    per: str | None = None,
    known: Any = None,
    label: str | None = None,
    anomaly: Any = None,
    verdicts: Any = (),
    earlier: Any = (),
    ignore: Sequence[str] = (),
    category: Sequence[str] = (),
    keep: Sequence[str] = (),
    key: Sequence[str] = (),
    time: str | None = None,
    text: Sequence[str] = (),
    plain: bool = False,
    top: int | Literal["all"] = TOP,
    value: str | None = None,
    explore: float | None = None,
    rules: str | Path | None = None,
    seed: int = 0,
    preset: str = "default",
    effort: int = 1,
    alert_rate: float = ALERT_RATE,
    encoding: str | None = None,
    sheet: str | None = None,
    device: str = "cpu",
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> ScanResult:
    """What `firtad scan` does, under its options' names.

    The data is a frame, a path, a list of paths, or a database's URL with `query` or `table`. Without a URL, `table`
    may be the data itself. Each of `earlier` is a path or a frame.
    `known` is a path or the ids themselves. `verdicts` is a path, a frame, a dict from id to "anomaly" or "normal",
    or a list of those, oldest first.
    """
    _check_numbers(top, explore)
    settings, verdicts, seed = settings_for(preset, effort, alert_rate), _as_list(verdicts), checked_seed(seed)
    wishes = Wishes.of(_as_list(key), _as_list(text), time, plain=plain or settings.published)
    device_named(device)
    data, name = (table, None) if data is None else (data, table)
    source = data if isinstance(data, Source) else Source(data, encoding=encoding, sheet=sheet, query=query, name=name)
    source = with_earlier(source, earlier, id, per, label, encoding, sheet)
    files = (Path(item) for item in (known, *verdicts) if isinstance(item, str | os.PathLike))
    inputs = tuple(path.absolute() for path in (*source.paths, *files))
    check_outputs([] if rules is None else [(Path(rules), "rules")], inputs)
    progress("Reading", 0, None)
    evidence = Evidence.gather(source, id if per is None else per, known, label, anomaly, verdicts, per is not None)
    id = None if per is not None and has_column(per, [id or ""]) else id
    job = Job(
        evidence,
        survey(source, evidence, progress, _SAMPLED * settings.unlabelled),
        Roles(id, per, _as_list(ignore), _as_list(category), _as_list(keep), wishes),
        partial(Fit, settings=settings, seed=seed, device=device),
        progress,
        top,
        explore,
        value,
        inputs,
        _REMEMBERED.setdefault(source, Remembered(keeps=source is data)),
    )
    with threads(n_jobs):
        result = job.run() if per is None else scan_entities(job)
    if rules is not None:
        result.write_rules(rules)
    return result


def with_earlier(
    own: Source,
    earlier: Any,
    id: str | None,
    per: str | None,
    label: str | None,
    encoding: str | None,
    sheet: str | None,
) -> Source:
    others = [Source(one, encoding=encoding, sheet=sheet) for one in _as_list(earlier)]
    mine = {os.path.realpath(path) for path in own.paths} if others else set()
    for path in (path for other in others for path in other.paths if os.path.realpath(path) in mine):
        raise FirtadError(f"--earlier names {path}, which is the table itself. Name an earlier export.")
    return WithEarlier(own, others, id, per, label) if others else own


def _as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple | set) else [given]


def _check_numbers(top: Any, explore: Any) -> None:
    if top != "all" and not (isinstance(top, Integral) and int(top) > 0):
        raise FirtadError(f"--top takes a number of rows, such as 100, or 'all', not {quoted(top)}.")
    if explore is not None and not (isinstance(explore, Real) and 0 <= float(explore) <= 1):
        raise FirtadError(f"--explore takes a share from 0 to 1, such as 0.1 for a tenth, not {quoted(explore)}.")
