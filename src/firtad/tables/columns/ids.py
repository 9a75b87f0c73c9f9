"""Ids: matching them whatever their letter case, spacing or type, and reading a file of them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.cells.frames import as_cells, as_coded
from firtad.tables.cells.text import find_column, has_column, listed, normalise, quoted, spell
from firtad.tables.files.formats import known_format
from firtad.tables.files.formulas import unguard
from firtad.tables.files.layout import HEAD_ROWS
from firtad.tables.files.textfile import open_text, split_lines
from firtad.tables.reading import read_table, readable


@dataclass(frozen=True)
class Matches:
    mask: NDArray[np.bool_]  # the rows whose id was asked for
    unmatched: list[str]  # ids that no row has, as the user spelled them
    notes: list[str]


def id_keys(ids: Any) -> pl.Series:
    """The normalised text of each id in a series, array or list; "" where there is none."""
    cells = as_cells(ids)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
        return pl.Series(cells).cast(pl.String)
    if isinstance(cells, pl.Series) and cells.str.contains(r"^[-_/#:A-Za-z0-9]*$").all():
        return cells.str.to_lowercase().fill_null("").alias("")
    coded = as_coded(cells)
    keys = pl.Series([normalise(value) for value in coded.values], dtype=pl.String)
    return keys.gather(coded.index.astype(np.int64))


def match_ids(ids: Any, wanted: Iterable[Any], what: str = "known") -> Matches:
    """Find the wanted ids in a table's id column. Refuses when not one of them is there."""
    keys = id_keys(ids)
    asked = [(key, spell(value)) for value in wanted if (key := normalise(value))]
    spellings = dict(reversed(asked))
    mask = keys.is_in(list(spellings)).to_numpy()
    found = Counter(keys.filter(mask))
    counts = Counter(key for key, _ in asked)
    unmatched = [spellings[key] for key in counts if key not in found]
    notes = []
    if unmatched:
        problem = f"{len(unmatched):,} of the {len(counts):,} {what} ids match no row: {listed(unmatched, 5)}."
        notes.append(problem + _spoiled(keys, unmatched))
        if not found:
            raise FirtadError(f"{notes[0]} Check the id column, whose values look like {listed(keys[:3].to_list())}.")
    if again := [spellings[key] for key, count in counts.items() if count > 1]:
        notes.append(f"Some {what} ids are repeated, and each counts once: {listed(again, 5)}.")
    if shared := [spellings[key] for key, count in found.items() if count > 1]:
        notes.append(f"Some {what} ids are repeated in the table, and mark all of their rows: {listed(shared, 5)}.")
    return Matches(mask, unmatched, notes)


def _spoiled(keys: pl.Series, unmatched: list[str]) -> str:
    """A hint at the two ways in which spreadsheets damage ids."""
    if any(re.fullmatch(r"\d[.,]\d+e\+\d+", normalise(text)) for text in unmatched):
        return " A spreadsheet seems to have rounded long ids: store them as text."
    bare = [normalise(text).lstrip("0") for text in unmatched]
    if len(close := keys.filter(keys.str.strip_chars_start("0").is_in(bare))):
        return f" The table has {quoted(close[0])}: leading zeros count, and a spreadsheet may have dropped them."
    return ""


def read_ids(path: str | Path, column: str, *, encoding: str | None = None) -> list[str]:
    """The ids in a file: one a line, or a table with the id column."""
    path = Path(path)
    if known_format(path) not in ("parquet", "xlsx", "jsonl"):
        lines = _lines(path, encoding)
        rows = [re.split(r'"?[,;\t|] ?"?', line.strip('"')) for line in lines[:HEAD_ROWS]]
        has_header = any(len(row) > 1 and has_column(column, row) for row in rows)
        is_table = has_header or (len(rows) > 1 and min(map(len, rows)) > 1 and '"' not in lines[0][:1] + lines[0][-1:])
        if not is_table or (path.suffix.lower() == ".txt" and not has_header):
            return _listed_ids([_unquoted(line) for line in lines], column)
    frame = read_table(path, encoding=encoding).frame
    if frame.width == 1 and not has_column(column, frame.columns):
        # Without the column's name on top, the first cell may well be an id.
        top = frame.columns if known_format(path) == "xlsx" and frame.columns != ["column_1"] else []
        return _listed_ids([*top, *map(spell, frame.to_series())], column)
    try:
        cells = frame[find_column(column, frame.columns)]
    except FirtadError as error:
        raise FirtadError(f"{path}: {error}") from error
    return _listed_ids(list(map(spell, cells)), column)


def _lines(path: Path, encoding: str | None) -> list[str]:
    with readable(path), open_text(path, encoding, []) as file:
        lines = [line.strip("\ufeff").strip() for block in iter(file.block, "") for line in split_lines(block)]
    return [bare for line in lines if (bare := line.rstrip(",;"))]


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if len(line) > 1 and line[0] == line[-1] == '"' else line


def _listed_ids(texts: list[str], column: str) -> list[str]:
    texts = [unguard(text) for text in texts if text.strip()]
    return texts[1:] if texts and has_column(column, texts[:1]) else texts
