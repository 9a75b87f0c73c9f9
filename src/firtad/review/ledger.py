"""Every verdict that stands in a review's files, whichever run gave it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from firtad.errors import FirtadError
from firtad.review.verdict_file import VerdictFile
from firtad.tables.cells.text import fold
from firtad.triage.verdicts import WORDS, read_verdicts

SHOWN = 100
_WORDS = {anomaly: word for word, anomaly in WORDS.items()}


class Ledger:
    def __init__(self, file: VerdictFile, older: Sequence[Path]) -> None:
        self.file, self._older, self._before = file, older, read_verdicts(older, file.id)[0]
        self.standing = self._before
        self.read()

    @property
    def paths(self) -> list[Path]:
        return [*self._older, *([self.file.path] if self.file.exists() else [])]

    def read(self) -> None:
        with suppress(FirtadError):  # the next ranking meets the same fault, and says so
            own = read_verdicts(self.paths[len(self._older) :], self.file.id)[0]
            self.standing = {key: verdict for key, verdict in self._before.items() if key not in own} | own

    def counts(self) -> dict[str, int]:
        return {word: sum(one.anomaly == anomaly for one in self.standing.values()) for word, anomaly in WORDS.items()}

    def found(self, search: str) -> dict[str, Any]:
        """The latest first. Each word that is sought must be in the id, the verdict, the note or the file's name."""
        self.read()
        lines = (
            {"id": one.id, "answer": _WORDS[one.anomaly], "note": one.note, "file": Path(one.place).name}
            for one in reversed(self.standing.values())
        )
        found = [line for line in lines if all(word in fold(" ".join(line.values())) for word in fold(search).split())]
        return {"count": len(found), "verdicts": found[:SHOWN]}
