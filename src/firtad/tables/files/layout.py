"""Where the table lies among the rows of a text file or a sheet: its header and its body."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

import polars as pl

from firtad.tables.cells.dates import read_date
from firtad.tables.cells.numbers import read_number
from firtad.tables.cells.text import NO_VALUE, fold, listed

HEAD_ROWS = 100
"""The header is looked for in this many rows."""

_DIGIT = re.compile(r"\d")
RULE = r"^[-=_+|:*~ \t]*[-=_]{3}[-=_+|:*~ \t]*$"


@dataclass(frozen=True)
class Layout:
    header: list[str] | None  # as written
    start: int  # the first row of the body
    notes: list[str]


def find_layout(rows: Sequence[Sequence[str]]) -> Layout:
    """`rows` are a file's first rows, of which at least one is not empty."""
    rows = [() if is_rule(row) else row for row in rows]
    grid = [{at: fold(cell) for at, cell in enumerate(row[:200]) if cell.strip()} for row in rows]
    usual = mode(len(row) for row in reversed(rows) if row) if any(rows) else 0
    for at in (at for at, row in enumerate(rows) if len(row) > usual and row[0].startswith("# ")):
        grid[at] = {}  # a comment that has the separator in it
    values = [{at for at, cell in row.items() if is_value(cell)} for row in grid]
    said = Counter(at for row in grid for at, cell in row.items() if cell not in NO_VALUE)
    valued = {at for at, count in Counter(at for row in values for at in row).items() if 2 * count >= said[at]}
    header, start = _header_and_start(grid, values, valued)
    above = [" ".join(rows[at]).strip() for at in range(start if header is None else header) if any(rows[at])]
    notes = [f"Skipped above the table: {listed(above, 3)}."] if any(above) else []
    if header is None:
        return Layout(None, start, [*notes, "The first row looks like data, so columns are named column_1 and so on."])
    if start < len(grid) and _is_units(grid[start], valued):
        notes.append(f"Skipped a row of units below the header: {listed([c for c in rows[start] if c.strip()], 5)}.")
        start += 1
    return Layout(list(rows[header]), start, notes)


def is_rule(row: Sequence[str]) -> bool:
    return bool(re.match(RULE, "".join(row)[:1000]))


def is_number(cell: str) -> bool:
    return bool(_DIGIT.search(cell)) and any(x == x for x in read_number(cell))


def is_value(cell: str) -> bool:
    return is_number(cell) or (bool(_DIGIT.search(cell)) and any(x == x for x in read_date(cell)))


def _header_and_start(grid: list[dict[int, str]], values: list[set[int]], valued: set[int]) -> tuple[int | None, int]:
    width = max(map(len, grid))
    full = [at for at, row in enumerate(grid) if 2 * len(row) > width and not _is_remark(row, width)] or [0]
    # Words over every number column, set off from what is above: export details there may hold values too.
    top = next((at for at in full if len(grid[at]) == width and not values[at]), 0)
    set_off = top and (not grid[top - 1] or max(map(len, grid[:top])) <= min(2, width - 1))
    if set_off and valued and all(grid[top].get(at, "") not in NO_VALUE for at in valued):
        return top, top + 1
    data = next((at for at in full if 2 * len(values[at] & valued) > len(valued)), None)
    if data is None:  # nothing but text: the first full row is the header, unless its cells come again below it
        top = full[0]
        return (None, top) if 2 * _again(grid[top], grid[top + 1 :]) > len(grid[top]) else (top, top + 1)
    above = [at for at in range(data) if grid[at] and not _is_remark(grid[at], width)]
    best = max(above, key=lambda at: len(set(grid[at].values()) - NO_VALUE) - len(values[at]) / 2, default=None)
    if best is not None and best in full:
        blanks = all(grid[best].get(at, "") in NO_VALUE for at in valued)
        if blanks and _again(grid[best], grid[best + 1 :]):  # a data row whose numbers are missing
            return None, best
        best += best + 1 in above and _is_second_header(grid[best + 1], grid[best + 2 :], valued, width)
        return best, best + 1
    if _is_numbered_header(grid[data], values[data], valued):
        return data, data + 1
    if best == data - 1 and not values[best] and (list(grid[best]) != [0] or width <= 2):  # a header with many blanks
        return best, data
    # Without a header, a row with gaps above the first full one is data too.
    while data and values[data - 1] & valued and not _is_remark(grid[data - 1], width):
        data -= 1
    return None, data


def _again(row: dict[int, str], below: list[dict[int, str]]) -> int:
    """How many of a row's cells come again in their own column."""
    return sum(any(other.get(at) == cell and other != row for other in below) for at, cell in row.items())


def _is_second_header(row: dict[int, str], below: list[dict[int, str]], valued: set[int], width: int) -> bool:
    """Column names under a full row of group names."""
    words = len(row) == width and all(cell not in NO_VALUE and not _DIGIT.search(cell) for cell in row.values())
    return words and not _is_units(row, valued) and not _again(row, below)


def _is_remark(row: dict[int, str], width: int) -> bool:
    """Such as "Exported:, 2024-01-31", or a comment."""
    first = next(iter(row.values()), "")
    return (first.endswith(":") and len(row) <= 2) or (first.startswith(("# ", "//", "```")) and len(row) < width)


def _is_numbered_header(row: dict[int, str], values: set[int], valued: set[int]) -> bool:
    """Names such as 0, 1, 2 or "id, 2022, 2023"."""
    cells = [row[at] for at in sorted(values)]
    if len(cells) < 2:
        return False
    word = any(row.get(at, "") not in NO_VALUE for at in valued - values)
    if all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        steps = {int(after) - int(before) for before, after in pairwise(cells)}
        years = 1900 < int(cells[0]) < 2100
        return (steps == {1} and (years or (cells[0] == "0" and len(cells) > 2))) or (word and min(steps) > 0)
    days = [read_date(cell)[0] for cell in cells]
    return (word or len(cells) > 3) and all(before < after for before, after in pairwise(days))


def _is_units(row: dict[int, str], valued: set[int]) -> bool:
    """Short words or dashes over the number columns, and nothing in the others. One in the first is a heading."""
    said = {at: cell for at, cell in row.items() if cell not in NO_VALUE}
    if not said:
        return set(row.values()) == {"-"} and len(row) > 1 and row.keys() <= valued
    return list(said) != [0] and all(
        at in valued and len(cell) <= 12 and not is_value(cell) for at, cell in said.items()
    )


def empty_rows(frame: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, len(frame), eager=True)
    for column in frame:
        empty &= (column < "!").fill_null(True)  # much quicker than stripping, and true of all white space
        if not empty.any():
            return empty
    blank = frame.filter(empty).select(pl.all_horizontal(pl.all().str.strip_chars(" \t\r\n\x1a").fill_null("") == ""))
    return empty.scatter(empty.arg_true(), blank.to_series())


def header_rows(frame: pl.DataFrame, header: Sequence[str] | None) -> pl.Series:
    """The header again, as when files were joined end to end."""
    same = pl.repeat(header is not None and frame.width > 1, len(frame), eager=True)
    for column, name in zip(frame, header or (), strict=False):
        if name and same.any():
            same &= column.eq_missing(name) | column.eq_missing("\ufeff" + name)
    return same


def ruled_rows(frame: pl.DataFrame) -> pl.Series:
    """Lines of dashes, as printed reports have them."""
    ruled = pl.repeat(frame.width > 1, len(frame), eager=True)
    for column in frame:
        ruled &= (column.str.head(1).is_in([*"-=_+|:*~ "]) | column.is_null()).fill_null(True)
        if not ruled.any():
            return ruled
    texts = frame.filter(ruled).select(pl.concat_str(pl.all().fill_null(""))).to_series()
    return ruled.scatter(ruled.arg_true(), texts.str.contains(RULE) & (texts.str.len_bytes() > 2 * frame.width))
