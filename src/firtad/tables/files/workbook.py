"""The cells of a workbook's sheets, as text: xlsx and its kin, xlsb, xls and ods."""

import subprocess
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, time, timedelta
from io import BytesIO
from itertools import batched
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from firtad.errors import FirtadError
from firtad.tables.cells.numbers import DOUBTFUL
from firtad.tables.cells.text import listed, quoted
from firtad.tables.files import limits
from firtad.tables.files.sheets import Grid, candidates, choose_sheet, sheet_table
from firtad.tables.files.xlsx_size import WorkbookSize

_DAMAGED = zipfile.BadZipFile, ExpatError, CalamineError
_BATCH_CELLS = 500_000
_HALF_SECOND = timedelta(seconds=0.5)
# Only xlsx tells its size beforehand. A loader that runs out of memory ends its process, so it gets one to try in.
_TRIAL = """
import contextlib, io, sys, python_calamine
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
try:
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for name in book.sheet_names:
        book.get_sheet_by_name(name, load_merged_cells=False)
except python_calamine.CalamineError as error:
    sys.exit("limit" in str(error))
"""


def read_workbook(path: Path, sheet: str | None, notes: list[str]) -> pl.DataFrame:
    try:
        with _opened(path) as (book, size):
            chosen = candidates(book.sheet_names, _visible(book), path, sheet)
            if size:
                size.check(chosen)
            grids = {name: _grid(_load(book, at), path) for at, name in chosen.items()}
            name = choose_sheet(grids, book.sheet_names, path, sheet, notes)
            if size:
                unsaved = size.unsaved_formulas(book.sheet_names.index(name))
                _check_formulas(unsaved, len(grids[name].cells), f"Sheet {quoted(name)} of {path}", notes)
        return sheet_table(grids[name], path, notes)
    except _DAMAGED as error:
        raise FirtadError(
            f"{path} cannot be read as a workbook. It is damaged, locked with a password, or of another format: "
            "save it again as an xlsx workbook or CSV."
        ) from error


def sheet_names(path: Path) -> list[str | None]:
    with suppress(OSError, *_DAMAGED), _opened(path) as (book, _):  # reading the table names the fault
        if len(book.sheet_names) > 1:
            return [*book.sheet_names]
    return [None]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[CalamineWorkbook, WorkbookSize | None]]:
    """The format goes by the content, since an xlsx file is often named .xls."""
    limits.check_workbook(path.stat().st_size, path)
    content, size = path.read_bytes(), None
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(BytesIO(content))
        limits.check_workbook(sum(member.file_size for member in archive.infolist()), path)
        if not {"xl/workbook.bin", "content.xml"}.intersection(archive.namelist()):
            size = WorkbookSize(archive, path)
    if size is None:
        room = max(limits.SMALL_HELD, limits.most_unpacked(path))
        trial = [sys.executable, "-P", "-c", _TRIAL, str(room)]
        if subprocess.run(trial, input=content, capture_output=True, check=False).returncode:
            raise FirtadError(
                f"{path} is damaged, or needs more than the limit of {room // 10**6:,} MB of memory. Clear stray cells "
                "far from the table, or use CSV."
            )
    with CalamineWorkbook.from_filelike(BytesIO(content)) as book:
        if size and len(set(book.sheet_names)) != size.sheets:
            raise zipfile.BadZipFile("the list of sheets is unclear")
        yield book, size


def _visible(book: CalamineWorkbook) -> list[bool]:
    usual = SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet
    return [(sheet.visible, sheet.typ) == usual for sheet in book.sheets_metadata]


def _load(book: CalamineWorkbook, at: int) -> tuple[CalamineSheet, list[Any]]:
    """With its merged ranges, where the format tells them."""
    with suppress(CalamineError):
        sheet = book.get_sheet_by_index(at, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    return book.get_sheet_by_index(at, load_merged_cells=False), []


def _grid(loaded: tuple[CalamineSheet, list[Any]], path: Path) -> Grid:
    (sheet, merges), parts, as_text = loaded, list[pl.DataFrame](), defaultdict[int, set[str]](set)
    if sheet.start is None:
        return Grid(pl.DataFrame(), {})
    limits.check_width(sheet.width, path)
    for rows in batched(sheet.iter_rows(empty_as_none=True), _BATCH_CELLS // sheet.width + 1, strict=False):
        parts.append(pl.DataFrame({str(at): _texts(cells) for at, cells in enumerate(zip(*rows, strict=True))}))
        for at, texts in enumerate(parts[-1]):
            cells = (rows[row][at] for row in texts.str.contains(DOUBTFUL).arg_true())
            as_text[at].update(cell for cell in cells if isinstance(cell, str))
    return Grid(_filled_down(pl.concat(parts), merges, sheet.start[1]), as_text)


def _texts(cells: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String).replace("", None)
    numbers = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    texts = numbers.cast(pl.String).str.strip_suffix(".0")
    if kinds == {float}:
        return texts
    others = [None if cell is None or type(cell) is float else _text(cell) for cell in cells]
    return texts.fill_null(pl.Series(others, dtype=pl.String)).replace("", None)


def _text(cell: Any) -> str:
    """Times are rounded, as Excel's fraction of a day can put 15:00 at 14:59:59.999."""
    if isinstance(cell, datetime) and cell.year < 9999:
        return (cell + _HALF_SECOND).isoformat(" ", "seconds")
    if isinstance(cell, time):
        return _text(datetime.combine(datetime.min, cell))[11:]
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds():.15g}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _filled_down(cells: pl.DataFrame, merges: list[Any], first_column: int) -> pl.DataFrame:
    """A cell that is merged down several rows belongs to each of them."""
    spans, rows = defaultdict[int, list[tuple[int, int]]](list), np.arange(len(cells))
    for (top, left), (bottom, _) in merges:
        if top < min(bottom, len(cells)) and 0 <= left - first_column < cells.width:
            spans[left - first_column].append((top, bottom))
    for at, pairs in spans.items():
        tops, bottoms = np.array([(-1, -1), *sorted(pairs)]).T
        within = tops.searchsorted(rows, "right") - 1
        cells.replace_column(at, cells[:, at].gather(np.where(rows <= bottoms[within], tops[within], rows)))
    return cells


def _check_formulas(unsaved: dict[str, int], rows: int, place: str, notes: list[str]) -> None:
    """A few are totals. A column of them would pass for an empty one."""
    problem = f"{place} has formulas without saved values, in column {listed(sorted(unsaved))}."
    if max(unsaved.values(), default=0) > rows / 2:
        raise FirtadError(f"{problem} Open it in a spreadsheet program and save it, so that they are worked out.")
    if unsaved:
        notes.append(f"{problem} To have them worked out, open it in a spreadsheet program and save it.")
