"""A review: one suspect at a time, each verdict saved at once, and the rest ranked again in the background."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from firtad.errors import FirtadError
from firtad.progress import Progress, silent
from firtad.review.keys import key_of
from firtad.review.verdict_file import Entry, VerdictFile
from firtad.settings import EXPLORE
from firtad.tables.cells.text import normalise, spell
from firtad.tables.columns.naming import NEAREST, REASONS
from firtad.tables.source import Source
from firtad.triage.ranking import place_is_kept
from firtad.triage.result import ScanResult
from firtad.triage.scanning import scan

AHEAD = 40
"""Suspects that each ranking prepares, besides those that were skipped."""
SKIP = "skip"
_RECENT = 8


class Cell(NamedTuple):
    column: str
    value: str
    typical: str
    weight: float  # the column's contribution to the score


class Suspect(NamedTuple):
    id: str
    score: float
    p_value: float
    flagged: bool
    kind: str
    reasons: list[str]
    nearest: str
    cells: list[Cell]  # the weightiest first

    @property
    def key(self) -> str:
        return key_of(self.id)


class Review:
    """Verdicts go to `file`, and count after those in the `earlier` files. `options` are those of `scan`."""

    def __init__(
        self, source: Source, file: VerdictFile, earlier: Sequence[Path], progress: Progress = silent, **options: Any
    ) -> None:
        self._source, self._file, self._earlier, self._options = source, file, earlier, options
        self.result = self._scan(AHEAD, progress)
        self._queue = _suspects(self.result)
        self._history: list[tuple[Suspect, str]] = []
        self._entries: list[Entry] = []
        self._shown: Suspect | None = None
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._stale, self._rankings, self._problem = False, 1, ""

    def state(self) -> dict[str, Any]:
        """The suspect on show stays until it is answered, whatever a new ranking makes of it."""
        with self._lock:
            shown = self._shown = self._shown or self._next()
            answers = [answer for _, answer in self._history]
            return {
                "title": self.result.title,
                "file": self._file.path.name,
                "suspect": shown and shown._asdict() | {"cells": [cell._asdict() for cell in shown.cells]},
                "counts": {answer: answers.count(answer) for answer in ("anomaly", "normal", SKIP)},
                "recent": [
                    {"id": suspect.id, "answer": answer} for suspect, answer in self._history[: -_RECENT - 1 : -1]
                ],
                "trust": self.result.trust.sentences(),
                "ranking": self._worker is not None,
                "rankings": self._rankings,
                "problem": self._problem,
            }

    def answer(self, id: str, answer: str) -> None:
        with self._lock:
            if self._shown is None or self._shown.id != id:
                raise FirtadError("That row is no longer the one under review, perhaps because of another tab.")
            if answer != SKIP:
                self._entries.append(self._file.record(id, answer))
            self._history.append((self._shown, answer))
            self._shown = None
            if answer != SKIP or self._next() is None:
                self._rank_again()

    def undo(self) -> None:
        with self._lock:
            if not self._history:
                raise FirtadError("There is nothing to undo.")
            suspect, answer = self._history[-1]
            if answer != SKIP:
                self._file.take_back(self._entries[-1])
                self._entries.pop()
                self._rank_again()
            self._history.pop()
            self._shown = suspect

    def wait(self) -> None:
        """Until no ranking is under way."""
        if worker := self._worker:
            worker.join()

    def _scan(self, top: int, progress: Progress = silent) -> ScanResult:
        verdicts = [*self._earlier, *([self._file.path] if self._file.exists() else [])]
        return scan(self._source, verdicts=verdicts, top=top, progress=progress, **self._options)

    def _next(self) -> Suspect | None:
        """Each new list starts again from its top, so the places kept for unusual rows are counted here."""
        done = {suspect.key for suspect, _ in self._history}
        waiting = [suspect for suspect in self._queue if suspect.key not in done]
        unusual = sum(suspect.kind == "unusual" for suspect, _ in self._history)
        if place_is_kept(len(self._history), unusual, self._options.get("explore", EXPLORE)):
            waiting.sort(key=lambda suspect: suspect.kind != "unusual")
        return waiting[0] if waiting else None

    def _rank_again(self) -> None:
        self._stale = True
        if self._worker is None:
            self._worker = threading.Thread(target=self._work, daemon=False)  # PyTorch aborts if cut off at exit
            self._worker.start()

    def _work(self) -> None:
        """Verdicts that arrive during one ranking are all taken up by the next."""
        while True:
            with self._lock:
                if not self._stale:
                    self._worker = None
                    return
                self._stale, skipped = False, sum(answer == SKIP for _, answer in self._history)
            try:
                result = self._scan(AHEAD + skipped)
                queue = _suspects(result)
            except Exception as error:  # the review goes on with the last ranking, and the page says why
                self._problem = f"The rows could not be ranked again, so the last ranking stands. {error}"
                continue
            with self._lock:
                self.result, self._queue, self._problem = result, queue, ""
                self._rankings += 1


def _suspects(result: ScanResult) -> list[Suspect]:
    """Rows without an id are left out, since a verdict could not name them."""
    weights = result.explainer.contributions.by_column(result.rows)
    typical, suspects = result.explainer.typical(), []
    for row, shares in zip(result.frame.iter_rows(named=True), weights.tolist(), strict=True):
        cells = [
            Cell(column, spell(row[name]), typical.get(column, ""), share)
            for (column, name), share in zip(result.names.items(), shares, strict=True)
            if name != result.id
        ]
        cells.sort(key=lambda cell: -max(round(cell.weight, 2), 0))
        reasons = [row[name] for name in REASONS if row[name]]
        facts = row["score"], row["p_value"], row["flagged"], row["kind"]
        suspects.append(Suspect(spell(row[result.id]), *facts, reasons, spell(row.get(NEAREST)), cells))
    return [suspect for suspect in suspects if normalise(suspect.id)]
