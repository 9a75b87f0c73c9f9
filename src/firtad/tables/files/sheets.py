"""From the sheets of a workbook, each a grid of text, to the one table that is read."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.cells.numbers import only_doubtful_points
from firtad.tables.cells.text import fold, listed, quoted, unique_names
from firtad.tables.files import layout
from firtad.tables.files.limits import check_cells
from firtad.tables.files.records import Records

_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?(e-?[0-9]+)?$"  # as a stored number is spelled, unlike 00501 or 1.10
_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}( [0-9:]{8})?$"


class Grid(NamedTuple):
    cells: pl.DataFrame  # its columns are named by their position
    as_text: (
        Mapping[int, Collection[str]] | None
    )  # cells such as 1.234 that are no stored numbers; None if all are text


def candidates(names: list[str], visible: list[bool], path: Path, wanted: str | None) -> dict[int, str]:
    """The sheets to load, by position."""
    if wanted is None:
        return {at: name for at, name in enumerate(names) if visible[at]}
    if found := {at: name for at, name in enumerate(names) if fold(name) == fold(wanted)}:
        return found
    raise FirtadError(f"{path} has no sheet {quoted(wanted)}. Its sheets are {listed(names, 20)}.")


def choose_sheet(grids: dict[str, Grid], names: list[str], path: Path, wanted: str | None, notes: list[str]) -> str:
    shapes = {name: (int((~layout.empty_rows(cells)).sum()), cells.width) for name, (cells, _) in grids.items()}
    if not any(rows for rows, _ in shapes.values()):
        raise EmptyTable(f"{path} is empty." if wanted is None else f"Sheet {quoted(wanted)} of {path} is empty.")
    best = max(shapes, key=lambda name: shapes[name][0] * shapes[name][1])
    # A few lines of notes or a short summary is no rival for the table; next month's rows are.
    rivals = [
        name
        for name, (rows, width) in shapes.items()
        if rows > 1 and width > 1 and (rows > min(20, shapes[best][0] / 4) or width >= shapes[best][1])
    ]
    if set(rivals) - {best}:
        raise FirtadError(f"{path} has several sheets with tables: {listed(rivals, 20)}. Choose one with --sheet.")
    if wanted is None and len(names) > 1:
        notes.append(f"Read sheet {quoted(best)} of {listed(names)}. Choose another with --sheet.")
    return best


def sheet_table(grid: Grid, path: Path, notes: list[str]) -> pl.DataFrame:
    cells = pl.DataFrame([column for column in grid.cells if column.count()])
    check_cells(cells, path)
    filled = (~layout.empty_rows(cells)).arg_true()
    found = layout.find_layout(cells[filled[: layout.HEAD_ROWS]].fill_null("").rows())
    notes += found.notes
    body = cells[filled[found.start] : filled[-1] + 1] if found.start < len(filled) else cells.clear()
    body = pl.concat(Records(lambda _: iter([body]), found.header).batches(notes))
    given = zip(body, found.header or [""] * body.width, strict=True)
    kept = {column.name: name for column, name in given if name.strip() or column.count()}
    columns = (body[at] if grid.as_text is None else _typed(body[at], grid.as_text.get(int(at), ())) for at in kept)
    return pl.DataFrame(dict(zip(unique_names(kept.values()), columns, strict=True)))


def _typed(text: pl.Series, as_text: Collection[str]) -> pl.Series:
    """Columns of numbers or of dates get their type."""
    if not text.count():
        return text
    if text.str.contains(_NUMBER).all() and not (only_doubtful_points(text) and text.is_in([*as_text]).any()):
        numbers = text.cast(pl.Float64)
        return numbers.cast(pl.Int64) if ((numbers == numbers.floor()) & (numbers.abs() < 1e15)).all() else numbers
    if not text.str.contains(_MOMENT).all():
        return text
    moments = (text + " 00:00:00").str.head(19).str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    if moments.count() < text.count():
        return text
    return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
