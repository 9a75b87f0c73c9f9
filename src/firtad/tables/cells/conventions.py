"""Which way a table writes its numbers and dates, where a single cell such as 1,234 or 01/02/2024 cannot tell."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.column import Column
from firtad.tables.cells.parsing import Readings, cell_at, doubt, lead_of, read_cell
from firtad.tables.cells.series import Cells
from firtad.tables.cells.text import quoted


@dataclass(frozen=True)
class Written:
    """A column of text that holds numbers or dates."""

    column: Column
    cells: Cells
    readings: Readings


Votes = Mapping[Column, NDArray[np.int64]]
"""What Readings.votes gives for each column, added up over any number of batches."""


def table_leads(votes: Votes) -> dict[bool, int]:
    """For dates (True) and numbers (False): the sign of the reading that all telling columns agree on, else 0."""
    signs: dict[bool, set[int]] = {True: set(), False: set()}
    for column, own in votes.items():
        if lead := lead_of(own):
            signs[column.role == "date"].add(1 if lead > 0 else -1)
    return {is_date: sum(found) for is_date, found in signs.items()}


def shown_by(column: Column, votes: NDArray[np.int64], leads: Mapping[bool, int]) -> Column | None:
    """The column with the convention that its own cells show, or failing that the table's other columns."""
    lead = lead_of(votes) or (leads.get(column.role == "date", 0) if votes[1] else 0)
    if not lead:
        return None
    if column.role == "date":
        order: Literal["day first", "month first"] = "day first" if lead > 0 else "month first"
        return replace(column, order=order)
    return replace(column, decimal="." if lead > 0 else ",", marks=",.")


def settle(item: Written, leads: dict[bool, int]) -> tuple[Column, list[str]]:
    """The convention of a training column, and a note if it rests on a majority or on custom alone."""
    shown, readings = shown_by(item.column, item.readings.votes(), leads), item.readings
    rows = np.flatnonzero(readings.doubtful())
    if not len(rows) or (shown and not readings.mixed()):
        return shown or item.column, []
    least = rows[readings.first[rows] == readings.first[rows].min()]
    example = min(str(cell_at(item.cells, row)) for row in least.tolist())
    if shown:
        way = shown.order or f"with the decimal mark {quoted(shown.decimal)}"
        return shown, [f"Column {quoted(shown.name)} mixes two ways of writing. {quoted(example)} is read {way}."]
    if item.column.role == "date":
        raise doubt(item.column, example)
    sure = np.abs(readings.first[readings.first == readings.second])
    points = bool((np.abs(readings.first[rows]) < np.abs(readings.second[rows])).all())
    # 987 beside 1.234, and never 12.5 or 1234: the point separates thousands.
    thousands = bool(points and len(sure) and 100 <= sure.max() < 1000)
    column = replace(item.column, decimal="," if thousands else ".")
    if points and not thousands:
        return column, []
    value = read_cell(column, example)[thousands]
    return column, [f"In column {quoted(column.name)}, {quoted(example)} and the like are read as {value:g}."]
