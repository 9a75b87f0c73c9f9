"""Ids: matching them whatever their spacing or type, and reading a file of them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from firtad.errors import FirtadError
from firtad.tables.cells.series import as_cells, as_coded
from firtad.tables.cells.text import find_column, has_column, listed, normalise, quoted, spell
from firtad.tables.files.formats import readable_as
from firtad.tables.files.formulas import unguard
from firtad.tables.files.layout import HEAD_ROWS
from firtad.tables.files.opening import file_batches, readable
from firtad.tables.files.textfile import open_text, split_lines

_SIMPLE = r"^[-_/#:A-Za-z0-9]*$"


@dataclass(frozen=True)
class Matches:
    found: list[str | None]  # for each wanted id, the exact key of the rows that it names
    notes: list[str]


def exact_key(value: Any) -> str:
    """An id whatever its type and spacing, but in its own letter case: in Salesforce, aB1 and Ab1 are two records."""
    folded = normalise(value)
    return folded if folded == folded.upper() else " ".join(unicodedata.normalize("NFC", spell(value)).split())


def id_keys(ids: Any, *, folded: bool = False) -> pl.Series:
    """The exact key of each id in a series, array or list, or its normalised text; "" where there is none."""
    cells = as_cells(ids)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
        return pl.Series(cells).cast(pl.String)
    if isinstance(cells, pl.Series) and cells.str.contains(_SIMPLE).all():
        return (cells.str.to_lowercase() if folded else cells).fill_null("").alias("")
    coded = as_coded(cells)
    keys = pl.Series(list(map(normalise if folded else exact_key, coded.values)), dtype=pl.String)
    return keys.gather(coded.index.astype(np.int64))


def loose_keys(ids: Any) -> pl.Series:
    """A spreadsheet shows 4 as 0000004 where the cell's format says so, and drops the zeros where it does not."""
    return id_keys(ids, folded=True).str.replace(r"^0+([0-9]+)$", "${1}")


def _zeros_count(keys: pl.Series) -> bool:
    """They do where some ids have them, and yet the ids differ in length."""
    padded = keys.str.contains(r"^0[0-9]+$").any()
    return padded and keys.filter(keys != "").str.len_bytes().n_unique() > 1


def match_ids(
    ids: Any, wanted: Sequence[Any], what: str = "known", claimed: Collection[str] = (), *, repeats: bool = False
) -> Matches:
    """Find the wanted ids in a table's id column. Refuses when not one of them is there.

    An exact match wins. Otherwise letter case and leading zeros are passed over, unless that fits several of the
    table's ids, or one of the `claimed` keys, which the user has named exactly elsewhere. With `repeats`, the ids are
    meant to recur.
    """
    keys = id_keys(ids)
    loosen = partial(id_keys, folded=True) if _zeros_count(keys) else loose_keys
    folded, asked_as = loosen(ids), loosen([*wanted])
    near, rows = folded.is_in(asked_as.implode()) & (folded != ""), Counter[str]()
    spellings = defaultdict[str, set[str]](set)
    for key, plain in zip(keys.filter(near), folded.filter(near), strict=True):
        rows[key] += 1
        spellings[plain].add(key)
    found = [_match(value, spellings[key], what, claimed) for value, key in zip(wanted, asked_as, strict=True)]
    asked = [(key, spell(value)) for key, value in zip(found, wanted, strict=True) if normalise(value)]
    unmatched, names = list(dict.fromkeys(text for key, text in asked if key is None)), dict(reversed(asked))
    counts, notes = Counter(key for key, _ in asked if key is not None), []
    if unmatched:
        total = len(unmatched) + len(counts)
        problem = f"{len(unmatched):,} of the {total:,} {what} ids match no row: {listed(unmatched, 5)}."
        notes.append(problem + _spoiled(keys, unmatched))
        if not counts:
            raise FirtadError(
                f"{notes[0]} Check the id column, whose values look like {listed(keys[:3].to_list())}. "
                "If they are from an earlier export, name it in --earlier."
            )
    if again := [names[key] for key, count in counts.items() if count > 1]:
        notes.append(f"Some {what} ids are repeated, and each counts once: {listed(again, 5)}.")
    if shared := [names[key] for key in counts if rows[key] > 1 and not repeats]:
        notes.append(f"Some {what} ids are repeated in the table, and mark all of their rows: {listed(shared, 5)}.")
    return Matches(found, notes)


def _match(value: Any, spellings: set[str], what: str, claimed: Collection[str]) -> str | None:
    if (key := exact_key(value)) in spellings:
        return key
    if len(spellings) > 1:
        raise FirtadError(
            f"The {what} id {quoted(value)} could be any of the table's {listed(sorted(spellings))}, which differ "
            "only in letter case. Write it exactly as the table does."
        )
    return next((spelling for spelling in spellings if spelling not in claimed), None)


def _spoiled(keys: pl.Series, unmatched: list[str]) -> str:
    """A hint at the two ways in which spreadsheets damage ids."""
    if any(re.fullmatch(r"\d[.,]\d+e\+\d+", normalise(text)) for text in unmatched):
        return " A spreadsheet seems to have rounded long ids: store them as text."
    bare = [normalise(text).lstrip("0") for text in unmatched]
    if len(close := keys.filter(keys.str.strip_chars_start("0").is_in(bare))):
        return f" The table has {quoted(close[0])}: leading zeros count, and a spreadsheet may have dropped them."
    return ""


def read_ids(path: str | Path, column: str, *, encoding: str | None = None) -> pl.DataFrame:
    """From a file with one id a line, or a table with the id column. The ids come first, then its other columns."""
    path = Path(path)
    if readable_as(path) not in ("parquet", "xlsx", "jsonl", "json"):
        lines = _lines(path, encoding)
        rows = [re.split(r'"?[,;\t|] ?"?', line.strip('"')) for line in lines[:HEAD_ROWS]]
        has_header = any(len(row) > 1 and has_column(column, row) for row in rows)
        is_table = has_header or (len(rows) > 1 and min(map(len, rows)) > 1 and '"' not in lines[0][:1] + lines[0][-1:])
        if not is_table or (path.suffix.lower() == ".txt" and not has_header):
            return _listed_ids([_unquoted(line) for line in lines], column)
    frame = pl.concat(table.frame for table in file_batches(path, encoding, None, whole=True))
    if frame.width == 1 and not has_column(column, frame.columns):
        # Without the column's name on top, the first cell may well be an id.
        top = frame.columns if readable_as(path) == "xlsx" and frame.columns != ["column_1"] else []
        return _listed_ids([*top, *map(spell, frame.to_series())], column)
    try:
        name = find_column(column, frame.columns)
    except FirtadError as error:
        raise FirtadError(f"{path}: {error}") from error
    ids = pl.Series(name, [unguard(spell(cell)) for cell in frame[name]], pl.String)
    return pl.DataFrame([ids, *(other for other in frame if other.name != name)])


def _lines(path: Path, encoding: str | None) -> list[str]:
    with readable(path), open_text(path, encoding, []) as file:
        lines = [line.strip("\ufeff").strip() for block in iter(file.block, "") for line in split_lines(block)]
    return [bare for line in lines if (bare := line.rstrip(",;"))]


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if len(line) > 1 and line[0] == line[-1] == '"' else line


def _listed_ids(texts: list[str], column: str) -> pl.DataFrame:
    texts = [unguard(text) for text in texts if text.strip()]
    return pl.Series(column, texts[1:] if texts and has_column(column, texts[:1]) else texts, pl.String).to_frame()
