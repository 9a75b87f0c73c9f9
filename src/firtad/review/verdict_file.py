"""The file that a review keeps its verdicts in. Other reviews, and people, may write to it meanwhile."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl
from filelock import FileLock, Timeout

from firtad.errors import FirtadError, as_typed
from firtad.tables.cells.text import find_column, fold, has_column, spell
from firtad.tables.columns.ids import exact_key, id_keys
from firtad.tables.columns.naming import NOTE, VERDICT, names_in_list
from firtad.tables.files.formats import format_of
from firtad.tables.files.opening import sheets_of
from firtad.tables.files.writing import write_table
from firtad.triage.verdicts import WORDS, id_column, verdict_tables

LOCK_SECONDS = 3.0


class Entry(NamedTuple):
    """Where a verdict was written, so that it can be told from another review's on the same id."""

    id: str
    word: str
    lines: int  # that the id had before
    filled: bool  # those lines were filled in; otherwise one was added after them
    note: str = ""


class VerdictFile:
    """A new file gets two columns, and one for notes if need be. A list keeps its own, and is filled in."""

    def __init__(self, path: Path, id: str, made_from: Sequence[Path] = ()) -> None:
        self.path, self.id, self._made_from = path, id, made_from
        self._read()

    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def record(self, *ids: str, word: str, note: str = "") -> list[Entry]:
        """All or none. No verdict is overwritten: a second one on an id gets a line of its own, and the last counts."""
        with self._locked():
            frame, entries = self._read(), []
            for id in ids:
                (names, words), lines = self._columns(frame), self._lines(frame, id)
                if filled := bool(lines) and not any(lines.values()):
                    frame = frame.with_columns(words.scatter(list(lines), word))
                else:
                    frame = frame.with_columns(pl.Series(names.name, [spell(one) or None for one in names], pl.String))
                    frame = pl.concat(
                        [frame, pl.DataFrame({names.name: [id], words.name: [word]})], how="diagonal_relaxed"
                    )
                if note:
                    at = list(lines) if filled else [len(frame) - 1]
                    notes = _notes(frame)
                    frame = frame.with_columns(notes.scatter(at, [f"{notes[one] or ''} {note}".strip() for one in at]))
                entries.append(Entry(id, word, len(lines), filled, note))
            self._write(frame)
        return entries

    def take_back(self, *entries: Entry) -> str:
        """Removes those verdicts alone. Gives the one that then stands on the last id, or "" if there is none."""
        with self._locked():
            frame = before = self._read()
            for entry in entries:
                if (own := self._own_lines(frame, entry)) and not entry.filled:
                    frame = pl.concat([frame[: own[-1]], frame[own[-1] + 1 :]])
                elif own:
                    notes = _notes(frame)
                    left = [(notes[at] or "").removesuffix(entry.note).strip() or None for at in own]
                    frame = frame.with_columns(self._columns(frame)[1].scatter(own, None))
                    if entry.note:
                        frame = frame.with_columns(notes.scatter(own, pl.Series(left, dtype=pl.String)))
            if frame is not before:
                self._write(frame)
        return next(filter(None, reversed(self._lines(frame, entries[-1].id).values())), "")

    def _own_lines(self, frame: pl.DataFrame, entry: Entry) -> list[int]:
        """Later verdicts on the id come after the entry's place, and an added line has only its own cells."""
        lines = list(self._lines(frame, entry.id).items())[: entry.lines if entry.filled else entry.lines + 1]
        same, cells = [at for at, word in lines if word == entry.word], 2 + bool(entry.note)
        return [at for at in same if entry.filled or sum(bool(spell(cell)) for cell in frame.row(at)) == cells]

    def _lines(self, frame: pl.DataFrame, id: str) -> dict[int, str]:
        """The position and the verdict of each line with this id."""
        ids, words = self._columns(frame)
        return {at: fold(spell(words[at])) for at in (id_keys(ids) == exact_key(id)).arg_true()}

    def _columns(self, frame: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        words = frame[find_column(VERDICT, frame.columns)].cast(pl.String)
        return frame[id_column(frame, self.id, str(self.path))], words

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The lock is a file apart, since each write replaces the verdict file. Every link leads to the same lock."""
        target = Path(os.path.realpath(self.path))
        lock = FileLock(target.with_name(f".{target.name}.lock"), mode=0o666)  # reviews may run under other accounts
        try:
            target.parent.stat()  # filelock would make a folder that has gone, and the verdicts would start afresh
            lock.acquire(LOCK_SECONDS, poll_interval=0.01)
        except Timeout as error:
            raise FirtadError(
                f"Another review has kept {self.path} locked for {LOCK_SECONDS:g} seconds. Try again."
            ) from error
        except OSError as error:
            raise FirtadError(
                f"Cannot lock {self.path}: {error.strerror or error}. Check that its folder exists and can be written."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def _write(self, frame: pl.DataFrame) -> None:
        ids, words = self._columns(frame)
        write_table(
            frame,
            self.path,
            choices={words.name: list(WORDS)},
            keep_text=[ids.name, _notes(frame).name],
            made_from=self._made_from,
        )

    def _read(self) -> pl.DataFrame:
        kind = format_of(self.path)
        if not self.exists():
            return pl.DataFrame(schema={names_in_list([self.id])[self.id]: pl.String, VERDICT: pl.String})
        tables = [table for _, table in verdict_tables(self.path)]
        if not tables:
            raise FirtadError(f"{self.path} has no column 'verdict'. Name a new file for this review's verdicts.")
        frame = tables[0].frame
        if tables[0].notes or (
            kind == "xlsx" and (frame.width > 2 + has_column(NOTE, frame.columns) or len(sheets_of(self.path)) > 1)
        ):
            raise FirtadError(
                f"Review writes to the last --verdicts file, and would lose the layout of {self.path}. "
                f"Add a new file after it: --verdicts {as_typed(self.path)} --verdicts review.csv"
            )
        return frame


def _notes(frame: pl.DataFrame) -> pl.Series:
    if has_column(NOTE, frame.columns):
        return frame[find_column(NOTE, frame.columns)].cast(pl.String)
    return pl.repeat(None, len(frame), dtype=pl.String, eager=True).alias(NOTE)
