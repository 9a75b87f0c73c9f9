"""A review: one suspect at a time, each verdict saved at once, and the rest ranked again in the background."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from polars.exceptions import PanicException

from firtad.errors import FirtadError
from firtad.progress import Progress, silent
from firtad.review.suspects import Suspect, first_places, suspects_of
from firtad.review.verdict_file import Entry, VerdictFile
from firtad.settings import EXPLORE
from firtad.tables.source import Source
from firtad.triage.ranking import place_is_kept
from firtad.triage.result import ScanResult
from firtad.triage.scanning import scan

AHEAD = 40
"""Suspects that each ranking prepares, besides those that were skipped."""
SKIP = "skip"
_RECENT = 8


class Step(NamedTuple):
    suspect: Suspect
    answer: str
    entry: Entry | None  # a skip writes nothing


class Review:
    """Verdicts go to `file`, and count after those in the `earlier` files. `options` are those of `scan`."""

    def __init__(
        self, source: Source, file: VerdictFile, earlier: Sequence[Path], progress: Progress = silent, **options: Any
    ) -> None:
        self._source, self._file, self._earlier, self._options = source, file, earlier, options
        self._history: list[Step] = []
        self._undone: list[Suspect] = []  # the last ranking may lack them
        self._shown: Suspect | None = None
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._stale, self._rankings, self._problem = False, 0, ""
        self._depth = AHEAD  # rows to list, besides the skipped
        ranking = self._rank([], progress)
        with self._lock:
            self._adopt(*ranking)

    def state(self) -> dict[str, Any]:
        """The suspect on show stays until it is answered, whatever a new ranking makes of it."""
        with self._lock:
            shown = self._shown = self._shown or self._next()
            answers = [step.answer for step in self._history]
            recent = self._history[: -_RECENT - 1 : -1]
            return {
                "title": self.result.title,
                "suspect": shown and shown.as_json(),
                "finished": shown is None and self._lists_all,
                "counts": {answer: answers.count(answer) for answer in ("anomaly", "normal", SKIP)},
                "recent": [{"id": step.suspect.id, "answer": step.answer} for step in recent],
                "trust": self.result.trust.sentences(),
                "ranking": self._worker is not None,
                "rankings": self._rankings,
                "problem": self._problem,
            }

    def answer(self, id: str, answer: str) -> str:
        """Gives a sentence that says what was done, as `undo` does."""
        with self._lock:
            if (suspect := self._shown) is None or suspect.id != id:
                raise FirtadError("That row is no longer the one under review, perhaps because of another tab.")
            self._history.append(Step(suspect, answer, None if answer == SKIP else self._file.record(id, answer)))
            self._shown = None
            if answer != SKIP or self._has_run_out():
                self._rank_again()
        rows = f", for all its {suspect.row_count:,} rows" if suspect.row_count > 1 else ""
        return f"Skipped {id}." if answer == SKIP else f"Saved {id} as {answer} in {self._file.path.name}{rows}."

    def undo(self, id: str, answer: str) -> str:
        """The caller names the answer that it takes for the last, since another tab may have given one since."""
        with self._lock:
            if not self._history:
                raise FirtadError("There is nothing to undo.")
            last, standing = self._history[-1], ""
            if (last.suspect.id, last.answer) != (id, answer):
                raise FirtadError(
                    f"Another tab has changed this review, and its last answer is now {last.answer} on "
                    f"{last.suspect.id}. Undo again to take that back."
                )
            if last.entry:
                standing = self._file.take_back(last.entry)
                self._rank_again()
            self._history.pop()
            self._undone.append(last.suspect)
            self._shown = last.suspect
        return f"Took back {id}." + (f" Another verdict on it stays in the file: {standing}." if standing else "")

    def retry(self) -> None:
        """After a ranking that failed."""
        with self._lock:
            self._rank_again()

    def wait(self) -> None:
        """Until no ranking is under way."""
        if worker := self._worker:
            worker.join()

    def _next(self) -> Suspect | None:
        """Each new list starts again from its top, so the places kept for unusual rows are counted here."""
        done = {step.suspect.key for step in self._history}
        waiting = [suspect for suspect in (*reversed(self._undone), *self._queue) if suspect.key not in done]
        unusual = sum(step.suspect.kind == "unusual" for step in self._history)
        if place_is_kept(len(self._history), unusual, self._options.get("explore", EXPLORE)):
            waiting.sort(key=lambda suspect: suspect.kind != "unusual")
        return waiting[0] if waiting else None

    def _has_run_out(self) -> bool:
        return self._next() is None and not self._lists_all

    def _rank(self, history: list[Step], progress: Progress = silent) -> tuple[ScanResult, list[Suspect]]:
        verdicts = [*self._earlier, *([self._file.path] if self._file.exists() else [])]
        top = self._depth + sum(step.answer == SKIP for step in history)
        result = scan(self._source, verdicts=verdicts, top=top, progress=progress, **self._options)
        return result, suspects_of(result, self._source, AHEAD + len(history))

    def _adopt(self, result: ScanResult, queue: list[Suspect]) -> None:
        self.result, self._queue, self._problem = result, queue, ""
        self._lists_all = len(result.frame) >= result.counts.unknown and len(queue) == len(first_places(result))
        self._rankings += 1
        if self._has_run_out() and not self._stale:  # rows without an id, or those of a skipped one, fill the list
            self._depth *= 4
            self._rank_again()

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
                self._stale, history = False, self._history.copy()
            try:
                ranking = self._rank(history)
            except (Exception, PanicException) as error:  # the review goes on, and the page says why
                self._problem = f"The rows could not be ranked again, so the last ranking stands. {error}"
                continue
            with self._lock:
                self._adopt(*ranking)
