"""Reading one sheet of an xlsx workbook."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal
from xml.parsers.expat import ExpatError

import fastexcel
import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.cells.numbers import only_doubtful_points
from firtad.tables.cells.text import fold, listed, quoted, unique_names
from firtad.tables.files import layout
from firtad.tables.files.limits import check_cells
from firtad.tables.files.xlsx_size import WorkbookSize

_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?$"  # as the reader spells a number, unlike 00501 or 1.10
_DAMAGED = zipfile.BadZipFile, ExpatError, fastexcel.FastExcelError
_MOMENT = "%Y-%m-%d %H:%M:%S%.f"


def read_workbook(path: Path, sheet: str | None, notes: list[str]) -> pl.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            size = WorkbookSize(archive, path)
            book = fastexcel.read_excel(path)
            candidates = _candidates(book.sheet_names, size.visible, path, sheet)
            size.check(candidates)
        name, grid = _choose_sheet(book, list(candidates.values()), path, sheet, notes)
        return _table(book, name, grid, path, notes)
    except _DAMAGED as error:
        raise FirtadError(
            f"{path} cannot be read as an xlsx workbook. It is damaged, locked with a password, or of another format: "
            "save it again as .xlsx or CSV."
        ) from error


def sheet_names(path: Path) -> list[str | None]:
    with suppress(OSError, *_DAMAGED), zipfile.ZipFile(path) as archive:  # reading the table names the fault
        if len(WorkbookSize(archive, path).visible) > 1:
            return list(fastexcel.read_excel(path).sheet_names)
    return [None]


def _candidates(names: list[str], visible: list[bool], path: Path, wanted: str | None) -> dict[int, str]:
    """The sheets to load, by position."""
    if len(set(names)) != len(visible):
        raise zipfile.BadZipFile("the list of sheets is unclear")
    if wanted is None:
        return {at: name for at, name in enumerate(names) if visible[at]}
    if found := {at: name for at, name in enumerate(names) if fold(name) == fold(wanted)}:
        return found
    raise FirtadError(f"{path} has no sheet {quoted(wanted)}. Its sheets are {listed(names, 20)}.")


def _choose_sheet(
    book: fastexcel.ExcelReader, names: list[str], path: Path, wanted: str | None, notes: list[str]
) -> tuple[str, pl.DataFrame]:
    loaded = ((name, _load(book, name, "string")) for name in names)
    grids = {name: grid.select(pl.all().replace("", None)) for name, grid in loaded if grid.width}
    sizes = {name: int((~layout.empty_rows(grid)).sum()) for name, grid in grids.items()}
    if not any(sizes.values()):
        raise EmptyTable(f"{path} is empty." if wanted is None else f"Sheet {quoted(wanted)} of {path} is empty.")
    best = max(sizes, key=lambda name: sizes[name] * grids[name].width)
    # A few lines of notes or a short summary is no rival for the table; next month's rows are.
    rivals = [
        name
        for name, grid in grids.items()
        if sizes[name] > 1
        and grid.width > 1
        and (sizes[name] > min(20, sizes[best] / 4) or grid.width >= grids[best].width)
    ]
    if set(rivals) - {best}:
        raise FirtadError(f"{path} has several sheets with tables: {listed(rivals, 20)}. Choose one with --sheet.")
    if wanted is None and len(book.sheet_names) > 1:
        notes.append(f"Read sheet {quoted(best)} of {listed(book.sheet_names)}. Choose another with --sheet.")
    return best, grids[best]


def _table(book: fastexcel.ExcelReader, sheet: str, grid: pl.DataFrame, path: Path, notes: list[str]) -> pl.DataFrame:
    filled = np.flatnonzero(~layout.empty_rows(grid).to_numpy())
    used = [at for at, column in enumerate(grid) if column.null_count() < len(grid)]
    found = layout.find_layout(grid[filled[: layout.HEAD_ROWS], used].fill_null("").rows())
    rows = filled[found.start :]
    repeated = layout.header_rows(grid[rows, used], found.header).to_numpy()
    empty = int(rows[-1] - rows[0]) + 1 - len(rows) if len(rows) else 0
    rows = rows[~repeated]
    footer, footer_notes = layout.find_footer(grid[rows, used])
    rows = rows[: len(rows) - footer]
    notes += found.notes + layout.skipped_notes(empty, int(repeated.sum())) + footer_notes
    given = dict(zip(used, found.header or [""] * len(used), strict=True))
    given = {at: name for at, name in given.items() if name.strip() or grid[rows, at].null_count() < len(rows)}
    check_cells(grid, path)
    columns = _typed(book, sheet, grid, rows, list(given))
    return pl.DataFrame(dict(zip(unique_names(given.values()), columns, strict=True)))


def _typed(
    book: fastexcel.ExcelReader, sheet: str, grid: pl.DataFrame, rows: NDArray[np.intp], wanted: list[int]
) -> Iterator[pl.Series]:
    """Columns of numbers or of dates get their type. Numbers are read again: their text has only nine decimals."""
    floats = _load(book, sheet, "float")
    stored = cache(lambda: _load(book, sheet, "boolean"))  # null wherever a cell is stored as text
    for at in wanted:
        text, numbers = grid[rows, at], floats[rows, at]
        exact = text.str.contains(_NUMBER).fill_null(False)
        if exact.sum() != text.count() or not exact.any():
            rounded = exact & (text.cast(pl.Float64, strict=False) != numbers)
            yield _dates(numbers.cast(pl.String).zip_with(rounded, text))
        elif only_doubtful_points(text) and stored()[rows, at].count() < text.count():
            yield text
        else:
            yield numbers.cast(pl.Int64) if (numbers == numbers.floor()).all() else numbers


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))


def _dates(text: pl.Series) -> pl.Series:
    text = text.str.strip_prefix("1899-12-31 ")  # a time of day
    moments = text.str.to_datetime(_MOMENT, time_unit="us", strict=False)
    if not moments.null_count() == text.null_count() < len(text):
        return text
    moments = moments.dt.round("1s")  # Excel's fraction of a day can put 15:00 at 14:59:59.999
    return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
