"""The largest tables that are accepted. Each limit lies well above what real exports need."""

from pathlib import Path

import polars as pl

from firtad.errors import FirtadError
from firtad.tables.cells.text import quoted

MOST_COLUMNS = 20_000
LONGEST_CELL = 1_000_000
LONGEST_LINE = 16_000_000
MOST_CELLS = 1_000_000_000
"""For a table that is read whole."""
MOST_SHEET_CELLS = 60_000_000
"""A sheet is held as a full rectangle, however few of its cells are filled."""
LARGEST_WORKBOOK = 2_000_000_000
MOST_PACKING = 200
"""How many times its own size a compressed file may unpack to, once that is more than SMALL_UNPACKED."""
SMALL_UNPACKED = 200_000_000


def check_width(columns: int, subject: object) -> None:
    if columns > MOST_COLUMNS:
        raise FirtadError(
            f"{subject} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep the columns that matter."
        )


def check_unpacked(unpacked: int, path: Path) -> None:
    if unpacked > max(SMALL_UNPACKED, MOST_PACKING * path.stat().st_size):
        raise FirtadError(
            f"{path} unpacks to more than {SMALL_UNPACKED // 10**6} MB and more than {MOST_PACKING} times its size, "
            "which is the limit. If it is a real table, save it as plain CSV."
        )


def check_size(cells: int, path: Path) -> None:
    if cells > MOST_CELLS:
        raise FirtadError(f"{path} has more than {MOST_CELLS:,} cells, the limit for a table read whole. Split it.")


def check_cells(frame: pl.DataFrame, path: Path) -> None:
    sizes = frame.select(pl.col(pl.String).str.len_bytes().max())
    for name, size in sizes.row(0, named=True).items() if sizes.width else ():
        if (size or 0) > LONGEST_CELL and (frame[name].alias("").str.len_chars() > LONGEST_CELL).any():
            raise long_cell(f"column {quoted(name)} of {path}")


def long_cell(place: str) -> FirtadError:
    return FirtadError(
        f"A cell in {place} is longer than the limit of {LONGEST_CELL:,} characters. Shorten it, or look for a "
        "quotation mark that is never closed."
    )
