"""The largest tables that are accepted. Each limit lies well above what real exports need."""

from pathlib import Path

import polars as pl

from firtad.errors import FirtadError
from firtad.tables.cells.text import quoted

MOST_COLUMNS = 20_000
LONGEST_CELL = 1_000_000
LONGEST_LINE = 16_000_000
LONGEST_JSON = 128_000_000
"""Characters in one object, which may hold all the rows."""
MOST_CELLS = 1_000_000_000
"""For a table that is read whole."""
SMALL_HELD = 300_000_000
"""Bytes that the rows held at once may take, however small their file."""
SMALL_WHOLE = 1_000_000_000
"""The same for a Parquet file read whole: a real one can hold millions of rows in a few kilobytes."""
CELL_BYTES = 16
"""What a cell of text takes beside its text, even if it is empty."""
FIRST_ROWS = 8_000
"""So many rows are held at once even when a table is read in batches."""
MOST_SHEET_CELLS = 60_000_000
"""A sheet is held as a full rectangle, however few of its cells are filled."""
MOST_SPARSE = 20
"""Cells for each filled one, once a table has more than SMALL_SPARSE or a workbook more than SMALL_SHEETS."""
SMALL_SPARSE = 12_000_000
SMALL_SHEETS = 4_000_000
LARGEST_WORKBOOK = 2_000_000_000
MOST_PACKING = 200
"""How many times its own size a compressed file may unpack to, once that is more than SMALL_UNPACKED."""
SMALL_UNPACKED = 200_000_000


def check_width(columns: int, subject: object) -> None:
    if columns > MOST_COLUMNS:
        raise FirtadError(
            f"{subject} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep the columns that matter."
        )


def most_unpacked(path: Path) -> int:
    return max(SMALL_UNPACKED, MOST_PACKING * path.stat().st_size)


def check_unpacked(unpacked: int, path: Path) -> None:
    if unpacked > most_unpacked(path):
        raise FirtadError(
            f"{path} unpacks to more than {SMALL_UNPACKED // 10**6} MB and more than {MOST_PACKING} times its size, "
            "which is the limit. If it is a real table, save it as plain CSV."
        )


def check_repeats(unpacked: int, path: Path) -> None:
    if unpacked > most_unpacked(path):
        raise FirtadError(
            f"{path} unpacks to more than {SMALL_UNPACKED // 10**6} MB and more than {MOST_PACKING} times its size "
            "once its repeated values are written out, which is the limit. Leave out columns of long text or lists."
        )


def check_workbook(unpacked: int, path: Path) -> None:
    check_unpacked(unpacked, path)
    if unpacked > LARGEST_WORKBOOK:
        raise FirtadError(f"{path} unpacks to more than the limit of {LARGEST_WORKBOOK // 10**9} GB. Use CSV.")


def check_rectangle(cells: int, filled: int, path: Path, sheet: str, corner: str) -> None:
    if cells > (most := min(MOST_SHEET_CELLS, max(SMALL_SHEETS, MOST_SPARSE * filled))):
        raise FirtadError(
            f"Sheet {quoted(sheet)} of {path} reaches to {corner}, which takes the workbook past the limit of {most:,} "
            f"cells for its {filled:,} values. Clear stray cells far from the table, or use CSV."
        )


def check_padding(missing: int, characters: int, line: int, path: Path) -> None:
    if missing > max(SMALL_SPARSE, 2 * characters):
        raise FirtadError(
            f"By line {line:,}, the short lines of {path} lack more than the limit of {SMALL_SPARSE:,} cells. "
            "Remove the lines that are not rows of the table."
        )


def check_held(size: int, rows: int, path: Path, small: int) -> None:
    if size > max(small, most_unpacked(path)):
        raise FirtadError(
            f"{rows:,} rows of {path} take more than {small // 10**6:,} MB of memory and more than {MOST_PACKING} "
            "times the file's size, which is the limit. Split it, or keep fewer columns."
        )


class RunningSize:
    """What a file's batches add up to. Most formats spend nothing on an empty cell, but a frame does."""

    def __init__(self, path: Path, *, whole: bool) -> None:
        self._path, self._whole = path, whole
        self._rows = self._filled = 0

    def add(self, frame: pl.DataFrame) -> None:
        held = self._whole or self._rows < FIRST_ROWS
        self._rows += len(frame)
        self._filled += sum(len(column) - column.null_count() for column in frame)
        rows, filled, cells = self._rows, self._filled, self._rows * frame.width
        if self._whole:
            check_size(cells, self._path)
        # A real table of rare features still has a few values in each row.
        if cells > max(SMALL_SPARSE, MOST_SPARSE * filled) and filled < 3 * rows:
            raise FirtadError(
                f"{self._path} is nearly all empty cells: {rows:,} rows of {frame.width:,} columns hold {filled:,} "
                "values. Remove the rows that are not records, or the columns that are empty."
            )
        if held and cells > 4 * filled:
            check_held(CELL_BYTES * cells, rows, self._path, SMALL_HELD)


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
