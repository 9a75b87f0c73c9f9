"""Writing an xlsx sheet that is ready to work in, and in which no text is ever a formula or a link."""

import math
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from firtad.errors import FirtadError
from firtad.tables.cells.numbers import only_doubtful_points
from firtad.tables.cells.text import quoted

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL = 1_048_575, 16_384, 32_767  # Excel's own limits, less the header row
_INSTEAD = "Write CSV or Parquet instead."
_FORMATS = {
    "text": {"num_format": "@"},
    "header": {"num_format": "@", "bold": True, "bottom": 1, "bg_color": "#EEF1F5"},
    "date": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "long": {"num_format": "0"},  # not 1.23457E+11
}


def write_sheet(
    names: list[str],
    batches: Iterable[pl.DataFrame],
    path: Path,
    choices: Mapping[str, Sequence[str]],
    keep_text: Collection[str],
) -> None:
    frame = _within_limits(names, batches)
    frame = frame.with_columns(_typed(c) for name, c in zip(names, frame, strict=True) if name not in keep_text)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True})
        book.use_zip64()
        sheet = book.add_worksheet()
        cleanup.callback(sheet.row_data_fh.close)  # XlsxWriter leaves it open when the disk is full
        formats = {name: book.add_format(options) for name, options in _FORMATS.items()}
        for at, (name, column) in enumerate(zip(names, frame, strict=True)):
            longest = max((len(str(value)) for value in column.head(200).drop_nulls()), default=8)
            sheet.set_column(at, at, min(60, max(len(name) + 4, longest + 2)))
            _write_text(sheet, 0, at, name, formats["header"])
            if name in choices:
                rule = {"validate": "list", "source": list(choices[name])}
                sheet.data_validation(1, at, max(1, len(frame)), at, rule)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(frame), frame.width - 1)
        for row, values in enumerate(frame.iter_rows(), 1):
            for at, value in enumerate(values):
                if value is not None and value == value and value != "":
                    _write_cell(sheet, row, at, value, formats)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error


def _within_limits(names: list[str], batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    frames, height = [], 0
    for frame in batches:
        if (height := height + len(frame)) > MOST_ROWS or frame.width > MOST_COLUMNS:
            raise FirtadError(
                f"An xlsx sheet holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. {_INSTEAD}"
            )
        for name, column in zip(names, frame, strict=True):
            long: Iterable[str] = (
                column.filter(column.str.len_bytes() > LONGEST_CELL) if column.dtype == pl.String else []
            )
            if any(len(text.encode("utf-16-le")) > 2 * LONGEST_CELL for text in (name, *long)):
                raise FirtadError(
                    f"Column {quoted(name)} has a cell of more than {LONGEST_CELL:,} characters, which xlsx "
                    f"cannot hold. {_INSTEAD}"
                )
        frames.append(frame)
    return pl.concat(frames)


def _typed(column: pl.Series) -> pl.Series:
    """A text column of nothing but bare numbers, as read from CSV, becomes numbers so that it sorts and sums."""
    if column.dtype == pl.Float32:
        return column.cast(pl.String).cast(pl.Float64)  # 0.1, not 0.10000000149
    if column.dtype != pl.String:
        return column
    bare = column.str.contains(r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$") & (column.str.count_matches("[0-9]") <= 15)
    if not bare.all() or only_doubtful_points(column):
        return column
    numbers = column.cast(pl.Float64)
    return numbers if numbers.n_unique() == column.n_unique() else column


def _write_cell(sheet: Any, row: int, at: int, value: Any, formats: dict[str, Any]) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, at, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < 10**15):
        sheet.write_number(row, at, value, formats["long"] if 1e10 < abs(value) < 1e15 and value % 1 == 0 else None)
    elif isinstance(value, date) and value.year > 1900:
        sheet.write_datetime(row, at, value, formats["moment" if isinstance(value, datetime) else "date"])
    else:
        _write_text(sheet, row, at, str(value), formats["text"])


def _write_text(sheet: Any, row: int, at: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as raw XML
        sheet.write_rich_string(row, at, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, at, text, style)
