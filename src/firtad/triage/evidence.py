"""Whether each row is a known anomaly, cleared or unknown, from ids, a label column and verdicts."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.text import listed
from firtad.tables.columns.ids import exact_key, id_keys, loose_keys, match_ids
from firtad.tables.columns.labels import known_mask
from firtad.tables.source import Source, column_named
from firtad.triage.known import KnownCases, read_known
from firtad.triage.verdicts import Verdict, read_verdicts


@dataclass(frozen=True)
class Evidence:
    """All that the user has said about the rows. Its ids count once they are `matched` with the table's."""

    id: str | None
    label: str | None
    cases: KnownCases
    known_labels: pl.Series  # the values of the label column that mark an anomaly
    verdicts: dict[str, Verdict]
    notes: list[str]
    given: dict[str, bool] = field(default_factory=dict)  # for the table's ids in `cases`: whether it is an anomaly
    judged: dict[str, bool] = field(default_factory=dict)  # the same for those with a verdict, oldest first
    repeats: bool = False  # the ids name entities, which are meant to have many rows

    @classmethod
    def gather(
        cls,
        source: Source,
        id: str | None,
        known: Any,
        label: str | None,
        anomaly: Any,
        verdicts: list[Any],
        repeats: bool = False,
    ) -> Self:
        _check_together(id, known, label, anomaly, verdicts)
        cases = read_known(known, id) if id is not None and known is not None else KnownCases([], [], [])
        verdicts = verdicts if cases.listed is None else [cases.listed, *verdicts]
        judged, notes = read_verdicts(verdicts, id) if id is not None else ({}, [])
        is_empty = known is not None and not cases.anomalies and not cases.notes
        notes += ["The list of known ids is empty."] if is_empty else cases.notes
        labels = pl.Series()
        if label is not None:
            counts = pl.concat(column_named(batch, label).alias("label").value_counts() for batch in source.batches())
            labels, rows = counts.group_by("label").sum()
            labels = labels.filter(known_mask(labels, anomaly, rows.to_numpy().astype(int)))
        return cls(id, label, cases, labels, judged, notes, repeats=repeats)

    def may_concern(self, frame: pl.DataFrame) -> NDArray[np.bool_]:
        """The rows that the evidence names, and those that it would name but for letter case or leading zeros."""
        named = [*self.cases.anomalies, *self.cases.cleared, *self.verdicts]
        if self.id is None or not named:
            return self._labelled(frame)
        return self._labelled(frame) | _among(loose_keys(column_named(frame, self.id)), loose_keys(named))

    def matched(self, frame: pl.DataFrame) -> Self:
        """`frame` holds every row that it may concern, and some or all of the others."""
        if self.id is None:
            return self
        ids, cases, verdicts = column_named(frame, self.id), self.cases, list(self.verdicts.values())
        named = [*cases.anomalies, *cases.cleared]
        first = match_ids(ids, named, claimed=set(map(exact_key, named)) if cases.cleared else (), repeats=self.repeats)
        later = match_ids(ids, [verdict.id for verdict in verdicts], "reviewed", self.verdicts, repeats=self.repeats)
        given = {key: at < len(cases.anomalies) for at, key in enumerate(first.found) if key}
        judged = {key: verdict.anomaly for key, verdict in zip(later.found, verdicts, strict=True) if key}
        evidence = replace(self, given=given, judged=judged, notes=[*self.notes, *first.notes, *later.notes])
        marks = evidence.marks(frame)
        if overruled := sorted(marks.filter("given", "cleared")["key"]):
            evidence.notes.append(f"A verdict of 'normal' overrules the known anomalies {listed(overruled, 5)}.")
        return evidence

    def keys(self, frame: pl.DataFrame) -> pl.Series:
        return pl.repeat("", len(frame), eager=True) if self.id is None else id_keys(column_named(frame, self.id))

    def marks(self, frame: pl.DataFrame) -> pl.DataFrame:
        """For each row: its id's `key`, and whether it was `given` as known, is `known` now, or is `cleared`."""
        keys, latest = self.keys(frame), self.given | self.judged
        given = self._labelled(frame) | _among(keys, (key for key, anomaly in self.given.items() if anomaly))
        confirmed = _among(keys, (key for key, anomaly in latest.items() if anomaly))
        cleared = _among(keys, (key for key, anomaly in latest.items() if not anomaly))
        return pl.DataFrame({"key": keys, "given": given, "known": given & ~cleared | confirmed, "cleared": cleared})

    def reviewed(self, marks: pl.DataFrame) -> NDArray[np.intp]:
        """A row of each reviewed id, oldest verdict first. Ids that were known beforehand were never listed."""
        order = pl.DataFrame({"key": [*self.judged]}, {"key": pl.String})
        rows = marks.with_row_index("position").filter(~pl.col("given"), _among(marks["key"], self.judged))
        rows = rows.sort("earlier", "export", maintain_order=True).unique("key", keep="first")
        return order.join(rows, on="key", maintain_order="left")["position"].to_numpy().astype(np.intp)

    def _labelled(self, frame: pl.DataFrame) -> NDArray[np.bool_]:
        if self.label is None:
            return np.zeros(len(frame), bool)
        return column_named(frame, self.label).is_in(self.known_labels.implode()).fill_null(False).to_numpy()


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


def _among(keys: pl.Series, wanted: Iterable[str]) -> NDArray[np.bool_]:
    return keys.is_in(pl.Series([key for key in wanted if key], dtype=pl.String).implode()).to_numpy()
