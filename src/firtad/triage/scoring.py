"""Score every row of a table with a saved model, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import polars as pl

from firtad.errors import TwoReadings
from firtad.features.rows import Rows
from firtad.kernels.threads import ahead
from firtad.memory.events import Events
from firtad.memory.spool import Lines, Spool
from firtad.model.fitted import Model
from firtad.progress import Progress, silent
from firtad.reasons.contributions import WEIGHED_ROWS, leading_column
from firtad.reasons.explainer import Explainer
from firtad.reasons.shares import percent
from firtad.tables.cells.hashes import mixed
from firtad.tables.cells.text import find_column, has_column, quoted
from firtad.tables.columns.naming import ROW, names_in_list
from firtad.tables.files.writing import write_table
from firtad.tables.reading import Table
from firtad.tables.sampling import Sample
from firtad.tables.schema import Schema
from firtad.tables.source import Source, Stored, held_rows
from firtad.triage.reason_columns import reason_columns

_DRIFT_CELLS = 2_000_000
MANY_TIMES, FEWEST_FLAGGED = 4, 10
"""When this many times the alert rate is flagged, the rows are not like those that set the p-values."""


class Scoring:
    """One table's scores. Afterwards it holds the counts and the notes."""

    def __init__(self, model: Model, *, id: str | None = None, reasons: bool = False, learns: bool = False) -> None:
        self._model, self._id, self._reasons, self._learns = model, id, reasons, learns
        self._start()

    def _start(self) -> None:
        self.rows = self.flagged = 0
        self.notes: list[str] = []
        schema = self._model.schema
        self._stream = schema.stream()
        self._learner = schema.stream() if self._learns and not self._stream.plan.time else None
        self._explainer: Explainer | None = None
        self._stray, self._flagged = False, Sample(WEIGHED_ROWS, Rows.concat)
        self._sample = Sample(max(1000, _DRIFT_CELLS // len(schema.features)), Rows.concat)

    def run(self, source: Source, out: Path, *, made_from: Sequence[Path] = (), progress: Progress = silent) -> None:
        """The first batch mostly shows how numbers and dates are written. If not, a pass over all of them does."""
        assert source.stored is not None
        table, schema, inputs = source.stored, self._model.schema, [*source.paths, *made_from]
        with suppress(TwoReadings):
            return self._run(table, schema.guessed_from, out, inputs, progress)
        self._start()
        surveyed = schema.surveyed(batch.frame for batch in table.batches())
        return self._run(table, lambda _: surveyed, out, inputs, progress)

    def _run(
        self, table: Stored, adapt: Callable[[pl.DataFrame], Schema], out: Path, inputs: list[Path], progress: Progress
    ) -> None:
        batches = _frames(table, self.notes)
        first = next(batches)
        schema, id = adapt(first), self._id_in(first)
        name = ROW if id is None else names_in_list([id])[id]
        self._explainer = Explainer(replace(self._model, schema=schema)) if self._reasons else None
        batches, history = self._with_history(schema, chain([first], batches), table.batches)

        def scored() -> Iterator[pl.DataFrame]:
            for frame, lines in zip(ahead(batches), history, strict=False):
                ids = pl.int_range(self.rows + 1, self.rows + len(frame) + 1, eager=True) if id is None else frame[id]
                yield pl.DataFrame([ids.alias(name), *self._score(schema, frame, lines)])
                progress("Scoring", self.rows, None)

        write_table(ahead(scored()), out, keep_text=[name], made_from=inputs)
        self.notes += schema.drift(self._sample.rows()) + self._too_many()

    def updated(self) -> Model:
        """The model, with the rows in its memory."""
        schema = self._model.schema
        memory = (self._learner or self._stream).memory() if schema.recalling.lines else schema.memory
        return replace(self._model, schema=replace(schema, memory=memory))

    def _with_history(
        self, schema: Schema, frames: Iterator[pl.DataFrame], again: Callable[[], Iterable[Table]]
    ) -> tuple[Iterator[pl.DataFrame], Iterable[Lines | None]]:
        """In time, the last row of a file may come before its first. So all are read before any is scored."""
        if not self._stream.plan.time:
            return frames, repeat(None)
        held, rows = list[pl.DataFrame](), 0

        def events() -> Iterator[Events]:
            nonlocal rows
            for frame in frames:
                held.append(frame)
                if (rows := rows + len(frame)) > held_rows(frame.width) // 4:
                    held.clear()
                yield schema.events(frame)

        history = Spool(self._stream, events(), schema.recalling.describe)
        return iter(held) if held else (batch.frame for batch in again()), history

    def _too_many(self) -> list[str]:
        expected = self._model.alert_rate * self.rows
        if self.flagged < max(FEWEST_FLAGGED, MANY_TIMES * expected):
            return []
        column, _ = leading_column(self._model, self._flagged.rows())
        return [
            f"{percent(self.flagged / self.rows)} of the rows are flagged, {self.flagged / expected:.0f} times the "
            "alert rate. These rows are not like those in training, so the p-values no longer hold. "
            f"Column {quoted(column)} raises the flagged rows most: check it, and fit again on recent rows."
        ]

    def _id_in(self, frame: pl.DataFrame) -> str | None:
        fitted = next((column.name for column in self._model.schema.columns if column.role == "id"), None)
        if self._id is None and fitted is not None and not has_column(fitted, frame.columns):
            self.notes.append(f"The table lacks the id column {quoted(fitted)}, so rows are numbered. See --id.")
            return None
        wanted = self._id or fitted
        return None if wanted is None else find_column(wanted, frame.columns)

    def _score(self, schema: Schema, frame: pl.DataFrame, history: Lines | None) -> list[pl.Series]:
        rows = schema.rows(frame, history=history)
        if self._learner and schema.recalling.lines:
            self._learner.learn(schema.events(frame))
        assessment = self._model.assess(rows)
        flagged = np.flatnonzero(assessment.flagged)
        self._note_stray(schema, frame, rows)
        draws = mixed(self.rows + np.arange(len(rows)))  # by position, which takes no memory
        self._sample.add(rows, draws)
        self._flagged.add(rows, draws, among=assessment.flagged)
        self.rows, self.flagged = self.rows + len(rows), self.flagged + len(flagged)
        columns = [pl.Series(name, getattr(assessment, name)) for name in ("score", "p_value", "flagged")]
        if self._explainer is None:
            return columns
        texts = self._explainer.reasons(rows[flagged], frame[flagged].to_dicts())
        reasons = dict(zip(flagged.tolist(), texts, strict=True))
        return columns + reason_columns([reasons.get(at, ()) for at in range(len(rows))])

    def _note_stray(self, schema: Schema, frame: pl.DataFrame, rows: Rows) -> None:
        gaps = np.flatnonzero(np.isnan(rows.numbers).any(0))
        if not self._stray and len(gaps) and (cells := schema.bad_cells(frame[gaps], 1)):
            self._stray, (at, column, value, role) = True, cells[0]
            self.notes.append(
                f"Cells that cannot be read count as empty. The first is {quoted(value)}, in row "
                f"{self.rows + gaps[at] + 1:,} of the {role} column {quoted(column)}."
            )


def _frames(table: Stored, notes: list[str]) -> Iterator[pl.DataFrame]:
    for batch in table.batches():
        notes += batch.notes
        yield batch.frame
