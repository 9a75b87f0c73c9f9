"""What a scan gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.model.storage import save_model
from firtad.reasons.explainer import Explainer
from firtad.tables.columns.naming import NEAREST, VERDICT
from firtad.tables.files.writing import write_table
from firtad.triage.outputs import check_outputs
from firtad.triage.trust import Trust
from firtad.triage.verdicts import WORDS


class Counts(NamedTuple):
    rows: int
    known: int  # with the anomalies that verdicts confirmed
    cleared: int
    flagged: int  # of the unknown rows

    @property
    def unknown(self) -> int:
        return self.rows - self.known - self.cleared


@dataclass(frozen=True, repr=False)
class ScanResult:
    frame: pl.DataFrame  # the list, as `firtad scan --out` writes it
    id: str  # the name of the list's id column
    names: dict[str, str]  # the name in the list of each of the table's columns
    title: str  # the table's file name, or "the table"
    counts: Counts
    trust: Trust
    notes: tuple[str, ...]  # on reading, columns, labels and the model
    model: Model
    explainer: Explainer
    rows: Rows  # the listed rows as the model reads them
    scores: NDArray[np.float64]  # of a random sample of the unknown rows
    known_scores: NDArray[np.float64]  # by the model that trained on them, so they flatter it
    inputs: tuple[Path, ...]  # the files that were read, which no output replaces or is more open than

    def summary(self) -> list[str]:
        counts, unusual = self.counts, int((self.frame["kind"] == "unusual").sum())
        return [
            f"{counts.rows:,} rows: {counts.known:,} known as anomalies, {counts.cleared:,} cleared and "
            f"{counts.unknown:,} unknown, of which {counts.flagged:,} are flagged (p <= {self.model.alert_rate:.2g}).",
            f"{len(self.frame):,} listed: {len(self.frame) - unusual:,} like known cases and {unusual:,} unusual.",
        ]

    def roles(self) -> dict[str, list[str]]:
        """The columns of each role. Those left out come last, under the reason."""
        roles: dict[str, list[str]] = {}
        for column in sorted(self.model.schema.columns, key=lambda column: not column.used):
            for role in [f"left out ({column.why})"] if column.why else column.roles:
                roles.setdefault(role, []).append(column.name)
        return roles

    def write(self, path: str | Path) -> None:
        """The list, in the format of the path's extension."""
        check_outputs([(Path(path), "list")], self.inputs)
        write_table(
            self.frame, path, choices={VERDICT: list(WORDS)}, keep_text=[self.id, NEAREST], made_from=self.inputs
        )

    def write_report(self, path: str | Path) -> None:
        from firtad.report.page import write_report  # Jinja is imported only when it is needed

        check_outputs([(Path(path), "report")], self.inputs)
        write_report(self, path, self.inputs)

    def save_model(self, path: str | Path) -> None:
        check_outputs([(Path(path), "model")], self.inputs)
        save_model(self.model, path, self.inputs)

    def __repr__(self) -> str:
        return "\n".join([str(self.frame), *self.summary(), *self.trust.sentences(), *self.notes])
