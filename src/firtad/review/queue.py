"""A review: one suspect at a time, each verdict saved at once, and the rest ranked again in the background."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from polars.exceptions import PanicException

from firtad.errors import FirtadError
from firtad.progress import Progress, silent
from firtad.review.ledger import Ledger
from firtad.review.suspects import Case, Suspect, first_places, suspects_of
from firtad.review.verdict_file import Entry, VerdictFile
from firtad.tables.cells.text import one_line, plural
from firtad.tables.columns.ids import exact_key
from firtad.tables.columns.naming import GROUP
from firtad.tables.source import Source
from firtad.triage.exploring import Exploring
from firtad.triage.result import ScanResult
from firtad.triage.scanning import scan

AHEAD = 40
"""Suspects that each ranking prepares, besides those that were skipped."""
TOGETHER = 10
"""The rows of a group that are shown at once."""
SKIP = "skip"
_RECENT = 8


class Step(NamedTuple):
    ids: list[str]
    answer: str
    entries: list[Entry]  # a skip writes nothing
    cases: list[Case]  # none where an earlier verdict was changed


class Review:
    """Verdicts go to `file`, and count after those in the `older` files. `options` are those of `scan`."""

    def __init__(
        self, source: Source, file: VerdictFile, older: Sequence[Path], progress: Progress = silent, **options: Any
    ) -> None:
        self._source, self._file, self.ledger, self._options = source, file, Ledger(file, older), options
        self._history: list[Step] = []
        self._undone: list[Case] = []  # the last ranking may lack them
        self._offered: dict[str, Suspect] = {}  # when the groups were last shown
        self._shown: Case | None = None
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._stale, self._problem = False, ""
        self._depth = AHEAD  # rows to list, besides the skipped
        ranking = self._rank([], progress)
        with self._lock:
            self._adopt(*ranking)

    def state(self) -> dict[str, Any]:
        """The suspect on show stays until it is answered, whatever a new ranking makes of it."""
        with self._lock:
            waiting = self._shown or self._next()
            shown = self._shown = waiting.case() if isinstance(waiting, Suspect) else waiting
            skipped = [step.ids[0] for step in self._skips()]
            recent = self._history[: -_RECENT - 1 : -1]
            return {
                "title": self.result.title,
                "noun": self.result.noun,
                "suspect": shown and shown.as_of(self.ledger.standing),
                "finished": shown is None and self._lists_all,
                "counts": self.ledger.counts() | {SKIP: len(skipped)},
                "given": sum(len(step.entries) for step in self._history),
                "skipped": skipped,
                "path": str(self._file.path.absolute()),
                "recent": [{"id": step.ids[0], "answer": step.answer, "more": len(step.ids) - 1} for step in recent],
                "trust": self.result.trust.sentences(),
                "warning": self.result.trust.warning,
                "ranking": self._worker is not None,
                "problem": self._problem,
            }

    def groups(self) -> list[dict[str, Any]]:
        """Each group of the last ranking, with its first rows that wait."""
        with self._lock:
            result, done, groups, self._offered = self.result, self._done(), [], {}
            columns = {group.label: group.columns for group in result.groups}
            for label, counts in result.group_counts().items():
                waiting = [one for one in self._queue if one.listed[GROUP] == label and one.key not in done]
                self._offered |= {one.key: one for one in waiting[:TOGETHER]}
                rows = [one.brief(columns.get(label, [])) for one in waiting[:TOGETHER]]
                groups.append({"label": label, "counts": counts, "columns": columns.get(label, []), "rows": rows})
            return groups

    def answer(self, id: str, answer: str, note: str = "") -> str:
        """For the suspect on show. Gives a sentence that says what was done, as `judge` and `undo` do."""
        with self._lock:
            if (case := self._shown) is None or case.id != id:
                raise FirtadError("That row is no longer the one under review, perhaps because of another tab.")
            return self._take([id], answer, note, [case])

    def judge(self, ids: Sequence[str], answer: str, note: str = "") -> str:
        """For rows that `groups` has offered, or to change a verdict that stands."""
        with self._lock:
            keys = {exact_key(id): id for id in ids}
            if len(keys) == 1 and keys.keys() <= self.ledger.standing.keys():
                return self._take([*keys.values()], answer, note, [])
            if not keys.keys() <= self._offered.keys() - self.ledger.standing.keys():
                raise FirtadError("Some of those rows are no longer waiting, perhaps because of another tab.")
            return self._take([*keys.values()], answer, note, [self._offered[key].case() for key in keys])

    def undo(self, id: str, answer: str) -> str:
        """The caller names the answer that it takes for the last, since another tab may have given one since."""
        with self._lock:
            if not self._history:
                raise FirtadError("There is nothing to undo.")
            last, standing = self._history[-1], ""
            if (last.ids[0], last.answer) != (id, answer):
                raise FirtadError(
                    f"Another tab has changed this review, and its last answer is now {last.answer} on "
                    f"{self._named(last.ids)}. Undo again to take that back."
                )
            if last.entries:
                standing = self._file.take_back(*last.entries)
                self.ledger.read()
                self._rank_again()
            self._history.pop()
            self._undone += reversed(last.cases)
            self._shown = last.cases[0] if last.cases else self._shown
        stays = f" Another verdict on it stays in the file: {standing}." * bool(standing and len(last.ids) == 1)
        return f"Took back {self._named(last.ids)}.{stays}"

    def unskip(self) -> None:
        """The skipped rows come next."""
        with self._lock:
            self._undone += [step.cases[0] for step in reversed(self._skips())]
            self._history, self._shown = [step for step in self._history if step.answer != SKIP], None

    def retry(self) -> None:
        """After a ranking that failed."""
        with self._lock:
            self._rank_again()

    def wait(self) -> None:
        """Until no ranking is under way."""
        if worker := self._worker:
            worker.join()

    def _take(self, ids: list[str], answer: str, note: str, cases: list[Case]) -> str:
        entries = [] if answer == SKIP else self._file.record(*ids, word=answer, note=one_line(note))
        self._history.append(Step(ids, answer, entries, cases))
        self._shown = None if self._shown and self._shown.key in self._done() else self._shown
        if entries:
            self.ledger.read()
        if entries or self._has_run_out():
            self._rank_again()
        rows = sum(case.row_count for case in cases)
        count = f", for all {'their' if len(ids) > 1 else 'its'} {rows:,} rows" if rows > len(ids) else ""
        saved = f"Saved {self._named(ids)} as {answer} in {self._file.path.name}{count}."
        return saved if entries else f"Skipped {ids[0]}."

    def _named(self, ids: list[str]) -> str:
        return ids[0] if len(ids) == 1 else f"{len(ids)} {plural(self.result.noun)}"

    def _done(self) -> set[str]:
        return {exact_key(id) for step in self._history for id in step.ids}

    def _skips(self) -> list[Step]:
        """Those that no verdict has followed."""
        return [step for step in self._history if step.answer == SKIP and step.cases[0].key not in self.ledger.standing]

    def _next(self) -> Case | Suspect | None:
        """Each new list starts again from its top, so the places kept for unusual rows are counted here."""
        done, unusual = self._done(), [one.is_unusual for step in self._history for one in step.cases]
        waiting: list[Case | Suspect] = [*reversed(self._undone), *self._queue]
        waiting = [one for one in waiting if one.key not in done]
        if Exploring(self.result.exploring.share).keeps([*reversed(unusual), True].index(True), 0):
            waiting.sort(key=lambda suspect: not suspect.is_unusual)
        return waiting[0] if waiting else None

    def _has_run_out(self) -> bool:
        return self._next() is None and not self._lists_all

    def _rank(self, history: list[Step], progress: Progress = silent) -> tuple[ScanResult, list[Suspect]]:
        top = self._depth + sum(step.answer == SKIP for step in history)
        result = scan(self._source, verdicts=self.ledger.paths, top=top, progress=progress, **self._options)
        return result, suspects_of(result, self._source, AHEAD + len(history))

    def _adopt(self, result: ScanResult, queue: list[Suspect]) -> None:
        self.result, self._queue, self._problem = result, queue, ""
        self._lists_all = len(result.frame) >= result.counts.unknown and len(queue) == len(first_places(result))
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
