"""What the page shows of a listed row, and of the other rows that its verdict would count for."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from firtad.tables.cells.text import normalise, spell
from firtad.tables.columns.ids import exact_key, id_keys
from firtad.tables.columns.naming import NEAREST, REASONS
from firtad.tables.source import Source
from firtad.triage.result import ScanResult

SHOWN_ROWS = 50
"""The most rows of one id that the page shows."""


class Cell(NamedTuple):
    column: str
    value: str
    typical: str
    weight: float  # the column's contribution to the score


class TableRow(NamedTuple):
    number: int  # among the table's data rows, from 1
    values: dict[str, str]


class Suspect(NamedTuple):
    id: str
    score: float
    p_value: float
    flagged: bool
    kind: str
    reasons: list[str]
    nearest: str
    cells: list[Cell]  # the weightiest first
    row_count: int  # of the whole table's rows with this id
    rows: list[TableRow]  # the first of those

    @property
    def key(self) -> str:
        return exact_key(self.id)

    def as_json(self) -> dict[str, Any]:
        rows = [{"number": row.number, "values": [row.values[cell.column] for cell in self.cells]} for row in self.rows]
        return self._asdict() | {"cells": [cell._asdict() for cell in self.cells], "rows": rows}


def first_places(result: ScanResult) -> dict[str, int]:
    """Where the list first has each id. Rows without an id are left out, since a verdict could not name them."""
    keys = id_keys(result.frame[result.id])
    return {keys[at]: at for at in keys.arg_unique() if normalise(keys[at])}


def suspects_of(result: ScanResult, source: Source, most: int) -> list[Suspect]:
    """One for each of the list's first ids."""
    first = dict(list(first_places(result).items())[:most])
    if not first:
        return []
    id_column = next(column for column, name in result.names.items() if name == result.id)
    counts, rows = _rows_with(first, id_column, source)
    positions = np.array(list(first.values()))
    weights = result.explainer.contributions.by_column(result.rows[positions]).tolist()
    typical, suspects = result.explainer.typical(), []
    for key, row, shares in zip(first, result.frame[positions].iter_rows(named=True), weights, strict=True):
        cells = [
            Cell(column, spell(row[name]), typical.get(column, ""), share)
            for (column, name), share in zip(result.names.items(), shares, strict=True)
            if name != result.id
        ]
        cells.sort(key=lambda cell: -max(round(cell.weight, 2), 0))
        reasons = [row[name] for name in REASONS if row[name]]
        facts = spell(row[result.id]), row["score"], row["p_value"], row["flagged"], row["kind"]
        suspects.append(Suspect(*facts, reasons, spell(row.get(NEAREST)), cells, counts[key], rows[key]))
    return suspects


def _rows_with(
    wanted: Collection[str], id_column: str, source: Source
) -> tuple[Counter[str], dict[str, list[TableRow]]]:
    """How many rows each id has, and the first of them, from one pass that holds a batch at a time."""
    counts, rows, start = Counter[str](), defaultdict[str, list[TableRow]](list), 1
    for batch in source.batches():
        keys = id_keys(batch[id_column])
        found = keys.is_in(list(wanted)).arg_true()
        for at, key in zip(found, keys[found], strict=True):
            counts[key] += 1
            if counts[key] <= SHOWN_ROWS:
                values = {column: spell(value) for column, value in batch.row(at, named=True).items()}
                rows[key].append(TableRow(start + at, values))
        start += len(batch)
    return counts, rows
