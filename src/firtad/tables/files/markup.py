"""What web applications save as .xls: a page with a table, or Excel 2003's XML."""

from html.parser import HTMLParser
from itertools import zip_longest
from pathlib import Path

import polars as pl

from firtad.errors import FirtadError
from firtad.tables.files import limits
from firtad.tables.files.sheets import Grid, candidates, choose_sheet, sheet_table
from firtad.tables.files.textfile import BLOCK, open_text


def read_markup(path: Path, encoding: str | None, sheet: str | None, notes: list[str]) -> pl.DataFrame:
    limits.check_workbook(path.stat().st_size, path)
    page = _Page(path)
    with open_text(path, encoding, notes) as file:
        while text := file.read(BLOCK):
            page.feed(text)
    page.close()
    if not (names := [*page.tables]):
        raise FirtadError(f"{path} is a web page or XML without a table in it. Save it as an xlsx workbook or CSV.")
    grids = {name: page.grid(name) for name in candidates(names, [True] * len(names), path, sheet).values()}
    return sheet_table(grids[choose_sheet(grids, names, path, sheet, notes)], path, notes)


class _Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.tables: dict[str, list[list[str]]] = {}
        self._path, self._name, self._rows = path, "", list[list[str]]()
        self._cell: list[str] | None = None
        self._merged: dict[int, tuple[int, int]] = {}  # for a column: the first and last row of a cell that spans rows
        self._skip = self._widest = self._height = self._filled = 0

    def grid(self, name: str) -> Grid:
        columns = zip_longest(*self.tables[name], fillvalue="")
        cells = [pl.Series(str(at), texts, pl.String).replace("", None) for at, texts in enumerate(columns)]
        return Grid(pl.DataFrame(cells), None)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag, given = tag.rpartition(":")[2], {key.rpartition(":")[2]: value or "" for key, value in attrs}
        if tag in ("table", "tr", "row", "td", "th", "cell"):
            self._end_cell()
        if tag == "worksheet":
            self._name = given.get("name", "")
        elif tag == "table":
            self._rows, self._merged = [], {}
            self.tables[self._name or f"Table {len(self.tables) + 1}"], self._name = self._rows, ""
        elif tag in ("tr", "row"):
            self._rows.append([])
            self._height += 1
        elif tag in ("td", "th", "cell") and self._rows:
            self._start_cell({key: int(value[:9]) for key, value in given.items() if value.isdecimal()})
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag.rpartition(":")[2] in ("table", "tr", "row", "td", "th", "cell", "data"):
            self._end_cell()

    def handle_data(self, data: str) -> None:
        if self._cell is not None:
            self._cell.append(data)

    def _start_cell(self, given: dict[str, int]) -> None:
        row, at = self._rows[-1], len(self._rows) - 1
        self._fill_row(given.get("index", 0) - 1)
        if down := given.get("mergedown", given.get("rowspan", 1) - 1):
            self._merged[len(row)] = at, at + down
        self._cell, self._skip = [], given.get("mergeacross", given.get("colspan", 1) - 1)
        self._widest, self._filled = max(self._widest, len(row) + 1 + self._skip), self._filled + 1
        limits.check_rectangle(self._widest * self._height, self._filled, self._path, "1", "a far column")

    def _fill_row(self, place: int) -> None:
        """Up to that place, and on over the cells that rows above reach into."""
        limits.check_width(place, self._path)
        row, at = self._rows[-1], len(self._rows) - 1
        while (span := self._merged.get(len(row), (0, -1)))[1] >= at or len(row) < place:
            row.append(self._rows[span[0]][len(row)] if span[1] >= at else "")

    def _end_cell(self) -> None:
        if self._cell is not None:
            self._rows[-1].append(" ".join("".join(self._cell).split()))
            self._cell = None
            self._fill_row(len(self._rows[-1]) + self._skip)
