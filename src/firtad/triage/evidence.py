"""Whether each row is a known anomaly, cleared or unknown, from ids, a label column and verdicts."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.text import listed, normalise, quoted
from firtad.tables.columns.ids import id_keys, match_ids, read_ids
from firtad.tables.columns.labels import known_mask
from firtad.tables.source import Source, column_named
from firtad.triage.trust import Share
from firtad.triage.verdicts import Verdict, read_verdicts


@dataclass(frozen=True)
class Evidence:
    """All that the user has said about the rows."""

    id: str | None
    label: str | None
    known_ids: list[Any]
    known_labels: pl.Series  # the values of the label column that mark an anomaly
    verdicts: dict[str, Verdict]
    notes: list[str]

    @classmethod
    def gather(
        cls, source: Source, id: str | None, known: Any, label: str | None, anomaly: Any, verdicts: list[Any]
    ) -> Self:
        _check_together(id, known, label, anomaly, verdicts)
        ids = _known_ids(known, id) if id is not None and known is not None else []
        judged, notes = read_verdicts(verdicts, id) if id is not None else ({}, [])
        notes += ["The list of known ids is empty."] if known is not None and not ids else []
        labels = pl.Series()
        if label is not None:
            labels = pl.concat(column_named(batch, label).unique() for batch in source.batches()).unique()
            labels = labels.filter(known_mask(labels, anomaly))
        return cls(id, label, ids, labels, judged, notes)

    def marks(self, frame: pl.DataFrame) -> pl.DataFrame:
        """For each row: its id's `key`, and whether it was `given` as known, is `known` now, or is `cleared`."""
        keys = pl.repeat("", len(frame), eager=True) if self.id is None else id_keys(column_named(frame, self.id))
        given = _among(keys, map(normalise, self.known_ids))
        if self.label is not None:
            given = column_named(frame, self.label).is_in(self.known_labels.implode()).fill_null(False).to_numpy()
        confirmed = _among(keys, (key for key, verdict in self.verdicts.items() if verdict.anomaly))
        cleared = _among(keys, (key for key, verdict in self.verdicts.items() if not verdict.anomaly))
        return pl.DataFrame({"key": keys, "given": given, "known": given & ~cleared | confirmed, "cleared": cleared})

    def remarks(self, frame: pl.DataFrame, marks: pl.DataFrame) -> list[str]:
        """`frame` holds every known and reviewed row, and some or all of the others."""
        if self.id is None:
            return self.notes
        ids, notes = column_named(frame, self.id), self.notes.copy()
        notes += match_ids(ids, self.known_ids).notes
        notes += match_ids(ids, [verdict.id for verdict in self.verdicts.values()], "reviewed").notes
        if len(overruled := ids.filter(marks["given"] & marks["cleared"])):
            notes.append(f"A verdict of 'normal' overrules the known anomalies {listed(overruled.to_list(), 5)}.")
        blank = marks["key"] == ""
        if blank.any():
            notes.append(f"Some rows have no {quoted(self.id)}, so no verdict can be given on them.")
        if len(repeated := ids.filter(marks["key"].is_duplicated() & ~blank)):
            notes.append(
                f"Some values of {quoted(self.id)} are repeated, such as {quoted(repeated[0])}. "
                "A verdict counts for every row with its id."
            )
        return notes

    def observed(self, marks: pl.DataFrame) -> Share | None:
        """Anomalies among the reviewed ids. Those that were known beforehand were never listed, and do not count."""
        reviewed = marks.filter(~pl.col("given"), pl.col("known") | pl.col("cleared")).unique("key")
        return Share(int(reviewed["known"].sum()), len(reviewed)) if len(reviewed) else None


def _check_together(id: str | None, known: Any, label: str | None, anomaly: Any, verdicts: list[Any]) -> None:
    if known is not None and label is not None:
        raise FirtadError("--known and --label both name the known anomalies. Give one of them.")
    if anomaly is not None and label is None:
        raise FirtadError("--anomaly names a value of the label column. Name that column with --label.")
    if id is None and (known is not None or verdicts):
        raise FirtadError(
            f"{'--verdicts' if known is None else '--known'} needs --id, since row numbers change between exports. "
            "Name the table's id column with --id."
        )


def _known_ids(known: Any, id: str) -> list[Any]:
    if isinstance(known, str | os.PathLike):
        return read_ids(os.fspath(known), id)
    if hasattr(known, "columns"):
        known = column_named(pl.concat(Source(known).batches()), id)
    if not isinstance(known, Iterable):
        raise FirtadError(f"`known` must be a list of ids or the path of a file, not {quoted(known)}.")
    ids = known.to_pylist() if hasattr(known, "to_pylist") else list(known)
    if any(isinstance(value, bool | np.bool_) for value in ids):
        raise FirtadError("`known` takes ids, not a mask. Give the ids, or name a column of labels with `label`.")
    return ids


def _among(keys: pl.Series, wanted: Iterable[str]) -> NDArray[np.bool_]:
    return keys.is_in(pl.Series([key for key in wanted if key], dtype=pl.String).implode()).to_numpy()
