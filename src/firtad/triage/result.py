"""What a scan gives back."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.groups.splitting import OTHER, Group
from firtad.model.fitted import Model
from firtad.model.storage import save_model
from firtad.reasons.explainer import Explainer
from firtad.tables.cells.text import counted
from firtad.tables.columns.naming import GROUP, NEAREST, TOP_ROWS, VERDICT
from firtad.tables.files.atomic import atomic_path
from firtad.tables.files.writing import write_table
from firtad.tables.schema import Schema
from firtad.triage.exploring import Exploring
from firtad.triage.outputs import check_outputs
from firtad.triage.trust import Trust
from firtad.triage.verdicts import WORDS

NO_MODEL = "A scan with --per saves no model, since a saved model scores rows. Scan the next export with --earlier."


class Counts(NamedTuple):
    """Of rows, or of entities."""

    rows: int  # of the table itself
    known: int  # with the anomalies that verdicts confirmed, and those of earlier exports
    cleared: int
    flagged: int  # of the unknown ones
    unknown: int  # that may be listed
    earlier: int = 0  # in earlier exports


class Entities(NamedTuple):
    column: str
    rows: int
    schema: Schema  # of the rows
    suspicious: list[list[int]]  # the numbers of each listed entity's most suspicious rows


@dataclass(frozen=True, repr=False)
class ScanResult:
    frame: pl.DataFrame  # the list, as `firtad scan --out` writes it
    id: str  # the name of the list's id column
    names: dict[str, str]  # the name in the list of each of the table's columns
    title: str  # the table's file name, or "the table"
    noun: str  # what is listed
    counts: Counts
    trust: Trust
    notes: tuple[str, ...]  # on reading, columns, labels and the model
    groups: tuple[Group, ...]
    rules: str  # the groups in SQL
    sampled: bool  # the groups' rows are then estimated
    exploring: Exploring
    model: Model
    explainer: Explainer
    rows: Rows  # the listed rows as the model reads them
    numbers: NDArray[np.int64]  # and their numbers in the table, from 1
    judged: dict[int, bool]  # by row number: whether it is known or cleared
    nearest: pl.DataFrame  # the nearest known case of each of the first rows, if any is known
    scores: NDArray[np.float64]  # of a random sample of the unknown rows
    known_scores: NDArray[np.float64]  # by the model that trained on them, so they flatter it
    inputs: tuple[Path, ...]  # the files that were read, which no output replaces or is more open than
    entities: Entities | None = None
    made: datetime = field(default_factory=lambda: datetime.now().astimezone())

    @property
    def schema(self) -> Schema:
        """Of the table's own columns."""
        return self.entities.schema if self.entities else self.model.schema

    @property
    def own(self) -> pl.DataFrame:
        """The listed rows, under the table's own names."""
        return pl.DataFrame({column: self.frame[name] for column, name in self.names.items()})

    def summary(self) -> list[str]:
        counts, unusual, size = (
            self.counts,
            int((self.frame["kind"] == "unusual").sum()),
            counted(self.counts.rows, self.noun),
        )
        size += f" ({self.entities.column}) in {counted(self.entities.rows, 'row')}" if self.entities else ""
        size += f", and {counts.earlier:,} in earlier exports" if counts.earlier else ""
        return [
            f"{size}: {counts.known:,} known as anomalous, {counts.cleared:,} cleared and {counts.unknown:,} "
            f"{'new and ' * bool(counts.earlier)}unknown, "
            f"with {counts.flagged:,} of those flagged (p <= {self.model.alert_rate:.2g}).",
            f"{len(self.frame):,} listed: {len(self.frame) - unusual:,} like known and {unusual:,} unusual.",
        ]

    def group_counts(self) -> dict[str, str]:
        """In words, under each value of the list's `group` column."""
        counts = {}
        for group in self.groups:
            cleared = f", {group.cleared:,} cleared" * bool(group.cleared)
            rows = f"{'about ' * self.sampled}{counted(group.rows, self.noun)} in the table"
            counts[group.label] = f"{group.listed:,} listed, {group.known:,} known{cleared}, {rows}"
        others = int((self.frame[GROUP] == OTHER).sum())
        return counts | {OTHER: f"{others:,} listed"} if others else counts

    def roles(self) -> dict[str, list[str]]:
        """The columns of each role. Those left out come last, under the reason."""
        roles: dict[str, list[str]] = {}
        for column in sorted(self.schema.columns, key=lambda column: not column.used):
            for role in [f"left out ({column.why})"] if column.why else column.roles:
                roles.setdefault(role, []).append(column.name)
        return roles

    def write(self, path: str | Path) -> None:
        """The list, in the format of the path's extension."""
        check_outputs([(Path(path), "list")], self.inputs)
        texts = [self.id, NEAREST, TOP_ROWS]
        write_table(self.frame, path, choices={VERDICT: list(WORDS)}, keep_text=texts, made_from=self.inputs)

    def write_report(self, path: str | Path) -> None:
        from firtad.report.page import write_report  # Jinja is imported only when it is needed

        check_outputs([(Path(path), "report")], self.inputs)
        write_report(self, path)

    def write_rules(self, path: str | Path) -> None:
        check_outputs([(Path(path), "rules")], self.inputs)
        with atomic_path(path, self.inputs) as temporary:
            temporary.write_bytes(self.rules.encode())

    def save_model(self, path: str | Path) -> None:
        if self.entities:
            raise FirtadError(NO_MODEL)
        check_outputs([(Path(path), "model")], self.inputs)
        save_model(self.model, path, self.inputs)

    def __repr__(self) -> str:
        groups = (f"{label} ({counts})" for label, counts in self.group_counts().items())
        return "\n".join(
            [
                *filter(None, [self.trust.warning]),
                str(self.frame),
                *self.summary(),
                *groups,
                *self.trust.sentences(),
                *self.notes,
            ]
        )
