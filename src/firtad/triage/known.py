"""The cases that a user gives as known: ids, or a table of them that may also say which were found normal."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firtad.errors import FirtadError
from firtad.tables.cells.text import FLAGS, find_column, has_column, listed, normalise, quoted, spell
from firtad.tables.columns.ids import read_ids
from firtad.tables.columns.naming import VERDICT, names_in_list
from firtad.tables.source import Source
from firtad.triage.verdicts import WORDS, verdicts_in

_BAD = r"anomal\w*|fraud\w*|outlier|malicious|attack|spam|confirmed|substantiated|true[ _-]positive|tp|bad|defect\w*"
_GOOD = (
    r"normal|legit\w*|genuine|benign|clean|cleared|ham|ok|good|valid|inlier|dismissed|unfounded|unsubstantiated"
    rf"|false[ _-](positive|alarm)|fp|(not?|non)[ _-]?(an? )?({_BAD})"
)
_LABEL_NAME = re.compile(
    rf"((is|was)[ _]?)?(label|class|target|y|outcome|verdict|result|decision|disposition|known|{_BAD})([ _]?flag|\?)?"
)


class KnownCases(NamedTuple):
    anomalies: list[Any]
    cleared: list[Any]
    notes: list[str]
    listed: pl.DataFrame | None = None  # a list that a scan wrote, whose verdicts count as those of a review


def read_known(known: Any, id: str) -> KnownCases:
    place = "The table of known cases"
    if isinstance(known, str | os.PathLike):
        place, known = os.fspath(known), read_ids(os.fspath(known), id)
    elif isinstance(known, Mapping) and not has_column(id, map(spell, known)):
        known = pl.DataFrame({id: [*map(spell, known)], VERDICT: [*map(spell, known.values())]})
    if hasattr(known, "columns") or isinstance(known, Mapping):
        return _from_table(pl.concat(Source(known).batches()), id, place)
    if not isinstance(known, Iterable):
        raise FirtadError(f"`known` must be a list of ids or the path of a file, not {quoted(known)}.")
    ids = known.to_pylist() if hasattr(known, "to_pylist") else list(known)
    if any(isinstance(value, bool | np.bool_) for value in ids):
        raise FirtadError("`known` takes ids, not a mask. Give the ids, or name a column of labels with `label`.")
    return KnownCases(ids, [], [])


def _from_table(frame: pl.DataFrame, id: str, place: str) -> KnownCases:
    ids = frame[find_column(id, frame.columns)]
    words = {column.name: set(map(normalise, column)) - {""} for column in frame if column.name != ids.name}
    verdict = find_column(VERDICT, words) if has_column(VERDICT, words) else None
    if verdict is not None and (not words[verdict] or words[verdict] & WORDS.keys()):
        return _from_verdicts(frame.rename({ids.name: names_in_list([id])[id]}), id, place)
    for name, said in words.items():
        if _clears_some(normalise(name), said):
            raise FirtadError(
                f"{place} has a column {quoted(name)} with {listed(sorted(said), 5)}, so not all of its rows seem to "
                "be anomalies. Keep only those that are, or give a column 'verdict' with 'anomaly' and 'normal'."
            )
    return KnownCases([value for value in ids.to_list() if normalise(value)], [], [])


def _from_verdicts(frame: pl.DataFrame, id: str, place: str) -> KnownCases:
    verdicts = list(verdicts_in(frame, id, place))
    if not verdicts and len(frame):
        raise FirtadError(f"{place} has a column 'verdict' with nothing in it. Fill it in, or remove the column.")
    if has_column("p_value", frame.columns):
        return KnownCases([], [], [f"{place} is a list that firtad wrote, so it is read as --verdicts."], frame)
    anomalies, cleared = ([one.id for one in verdicts if one.anomaly == wanted] for wanted in (True, False))
    note = (
        f"{place} has verdicts: {len(anomalies):,} count as known anomalies, {len(cleared):,} as cleared, and "
        f"{len(frame) - len(verdicts):,} without one as unknown."
    )
    return KnownCases(anomalies, cleared, [note] if len(anomalies) < len(frame) else [])


def _clears_some(name: str, words: set[str]) -> bool:
    """Whether a column tells anomalies from rows that were found normal, by its words or by its name."""
    good = any(re.fullmatch(_GOOD, word) for word in words)
    if not _LABEL_NAME.fullmatch(name):
        return good and len(words) <= 10 and any(re.fullmatch(f"(confirmed[ _-])?({_BAD})", word) for word in words)
    yes_or_no = {FLAGS.get(word, {"1": 1.0, "0": 0.0, "-1": -1.0}.get(word)) for word in words}
    return good or (None not in yes_or_no and (len(yes_or_no) > 1 or yes_or_no == {0}))
