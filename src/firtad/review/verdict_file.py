"""The file that a review keeps its verdicts in."""

from pathlib import Path

import polars as pl

from firtad.errors import FirtadError
from firtad.tables.cells.text import find_column, normalise, spell
from firtad.tables.columns.ids import id_keys
from firtad.tables.columns.naming import VERDICT, names_in_list
from firtad.tables.files.formats import format_of
from firtad.tables.files.writing import write_table
from firtad.triage.verdicts import WORDS, id_column, sheets_of, verdict_tables


class VerdictFile:
    """A new file gets two columns. A list that a scan wrote keeps its own, and has its verdicts filled in."""

    def __init__(self, path: Path, id: str) -> None:
        self.path, self._id = path, id
        self._read()

    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def record(self, id: str, word: str | None) -> None:
        """None takes the verdict back. The file is read afresh, so that edits made meanwhile are kept."""
        frame = self._read()
        ids, words = frame[id_column(frame, self._id, str(self.path))], frame[find_column(VERDICT, frame.columns)]
        mine = id_keys(ids) == normalise(id)
        if word is None and frame.width == 2:
            frame = frame.filter(~mine)
        elif mine.any():
            frame = frame.with_columns(words.cast(pl.String).set(mine, word))
        else:
            frame = frame.with_columns(pl.Series(ids.name, [spell(value) or None for value in ids], pl.String))
            frame = pl.concat([frame, pl.DataFrame({ids.name: [id], words.name: [word]})], how="diagonal_relaxed")
        write_table(frame, self.path, choices={words.name: list(WORDS)}, keep_text=[ids.name])

    def _read(self) -> pl.DataFrame:
        kind = format_of(self.path)
        if not self.exists():
            return pl.DataFrame(schema={names_in_list([self._id])[self._id]: pl.String, VERDICT: pl.String})
        tables = [table for _, table in verdict_tables(self.path)]
        if not tables:
            raise FirtadError(f"{self.path} has no column 'verdict'. Name a new file for this review's verdicts.")
        frame = tables[0].frame
        if tables[0].notes or (kind == "xlsx" and (frame.width > 2 or len(sheets_of(self.path)) > 1)):
            raise FirtadError(
                f"Review writes to the last --verdicts file, and would lose the layout of {self.path}. "
                f"Add a new file after it: --verdicts {self.path} --verdicts review.csv"
            )
        return frame
