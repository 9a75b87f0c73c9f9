"""Ids: matching them whatever their letter case, spacing or type, and reading a file of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.frames import as_cells, as_coded
from firtad.tables.text import listed, normalise, spell


@dataclass(frozen=True)
class Matches:
    mask: NDArray[np.bool_]  # the rows whose id was asked for
    unmatched: list[str]  # ids that no row has, as the user spelled them
    notes: list[str]


def id_keys(ids: Any) -> pl.Series:
    """The normalised text of each id in a series, array or list; "" where there is none."""
    coded = as_coded(as_cells(ids))
    keys = pl.Series([normalise(value) for value in coded.values], dtype=pl.String)
    return keys.gather(coded.index.astype(np.int64))


def match_ids(ids: Any, wanted: Iterable[Any], what: str = "known") -> Matches:
    """Find the wanted ids in a table's id column. Refuses when none of them is there."""
    keys = id_keys(ids)
    spellings = {key: spell(value) for value in wanted if (key := normalise(value))}
    mask = keys.is_in(list(spellings)).to_numpy()
    found = set(keys.filter(mask))
    unmatched = [text for key, text in spellings.items() if key not in found]
    if unmatched and not found:
        raise FirtadError(f"None of the {what} ids matches a row: {listed(unmatched, 3)}. Check the id column.")
    notes = [f"{len(unmatched):,} {what} ids match no row: {listed(unmatched, 5)}."] if unmatched else []
    return Matches(mask, unmatched, notes)


def read_ids(path: str | Path, column: str, *, encoding: str | None = None) -> list[str]:
    """The ids in a file: one a line, or a table with the id column."""
    lines = Path(path).read_text(encoding or "utf-8-sig").splitlines()
    return [line for line in lines if line.strip() and normalise(line) != normalise(column)]
