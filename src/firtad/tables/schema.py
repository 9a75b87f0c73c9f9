"""Column roles and parsing: decided once at fit, saved with the model and replayed at scoring."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firtad.errors import FirtadError
from firtad.tables.columns import CategoryFeature, Column, NumberFeature
from firtad.tables.conventions import Written, shown_by, table_leads
from firtad.tables.dates import hours, weekdays
from firtad.tables.drift import category_drift, number_drift
from firtad.tables.frames import FEW_ROWS, Cells, Frame, as_cells, as_coded, as_frame, from_records
from firtad.tables.inference import examine_table
from firtad.tables.limits import check_width
from firtad.tables.parsing import cell_at, codes_of, read_cell, read_cells, stray_rows, values_of
from firtad.tables.rows import FIRST_LEVEL, LARGEST, MISSING, Rows
from firtad.tables.text import find_column, locate, quoted

__all__ = ["BadCell", "CategoryFeature", "Column", "NumberFeature", "Schema", "infer_schema"]


class BadCell(NamedTuple):
    row: int  # from 0
    column: str
    value: Any
    expected: str  # the column's role


class _Step(NamedTuple):
    """A used column, and the lines of Rows that it fills."""

    column: Column
    number: int | None
    category: int | None
    lookup: dict[str, int]


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    numbers: tuple[NumberFeature, ...]
    categories: tuple[CategoryFeature, ...]
    named: bool = True  # False after a fit on an array: columns are then matched by position
    notes: tuple[str, ...] = ()  # on how the training table's cells were read

    def rows(self, frame: Any) -> Rows:
        return self._rows(as_frame(frame))

    def records(self, records: Sequence[Mapping[str, Any]]) -> Rows:
        return self._rows(from_records(records)) if records else self._blank(0)

    def bad_cells(self, frame: Any, most: int = 20) -> list[BadCell]:
        """The first cells of number, flag and date columns that cannot be read. `rows` takes them as empty."""
        source = as_frame(frame)
        found = []
        for (column, *_), position in zip(self._steps, self._positions(source), strict=True):
            if column.role != "category":
                cells = source.cells(position)
                rows = stray_rows(cells, values_of(column, cells))[:most].tolist()
                found += [BadCell(row, source.names[position], cell_at(cells, row), column.role) for row in rows]
        return sorted(found, key=lambda cell: cell.row)[:most]

    def adapted_to(self, frame: Any) -> Self:
        """The same features, read with the decimal mark and date order that this table shows. Call it once a file."""
        source = as_frame(frame)
        written = [
            Written(column, cells, read_cells(column, cells))
            for (column, *_), position in zip(self._steps, self._positions(source), strict=True)
            if column.role in ("number", "date") and not isinstance(cells := source.cells(position), np.ndarray)
        ]
        leads = table_leads(written)
        shown = {item.column.name: shown_by(item, leads) for item in written}
        return replace(self, columns=tuple(shown.get(column.name) or column for column in self.columns))

    def drift(self, rows: Rows) -> list[str]:
        if not len(rows):
            return []
        notes = [*map(number_drift, self.numbers, rows.numbers), *map(category_drift, self.categories, rows.codes)]
        return list(dict.fromkeys(note for group in notes for note in group))

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [asdict(column) for column in self.columns],
            "numbers": [asdict(feature) for feature in self.numbers],
            "categories": [vars(f) | {"levels": [*f.levels], "spellings": [*f.spellings]} for f in self.categories],
            "named": self.named,
            "notes": list(self.notes),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        categories = (
            f | {"levels": tuple(f["levels"]), "spellings": tuple(f["spellings"])} for f in data["categories"]
        )
        return cls(
            tuple(Column(**fields) for fields in data["columns"]),
            tuple(NumberFeature(**fields) for fields in data["numbers"]),
            tuple(CategoryFeature(**fields) for fields in categories),
            data["named"],
            tuple(data["notes"]),
        )

    @cached_property
    def _steps(self) -> tuple[_Step, ...]:
        numbers = {feature.column: line for line, feature in enumerate(self.numbers)}
        categories = {feature.column: line for line, feature in enumerate(self.categories)}
        lookups = {
            feature.column: {
                text: code
                for texts in (feature.spellings, feature.levels)
                for code, text in enumerate(texts, FIRST_LEVEL)
            }
            for feature in self.categories
        }
        return tuple(
            _Step(column, numbers.get(column.name), categories.get(column.name), lookups.get(column.name, {}))
            for column in self.columns
            if column.role != "unused"
        )

    def _positions(self, frame: Frame) -> Sequence[int]:
        wanted = tuple(step.column.name for step in self._steps)
        if frame.named and (self.named or set(wanted) <= set(frame.names)):
            return locate(wanted, frame.names)
        if len(frame.names) != len(self.columns):
            raise FirtadError(
                f"X has {len(frame.names)} features, but Detector is expecting {len(self.columns)} features as input. "
                "Columns without names are matched by position: give the same ones as at fit."
            )
        return [position for position, column in enumerate(self.columns) if column.role != "unused"]

    def _blank(self, height: int) -> Rows:
        return Rows(
            np.empty((len(self.numbers), height), np.float32), np.empty((len(self.categories), height), np.int16)
        )

    def _rows(self, frame: Frame) -> Rows:
        rows = self._blank(frame.height)
        lists = frame.lists() if frame.height <= FEW_ROWS else None
        with np.errstate(over="ignore"):
            for step, position in zip(self._steps, self._positions(frame), strict=True):
                if lists is None:
                    self._fill(rows, step, frame.cells(position))
                else:
                    self._fill_few(rows, step, lists[position])
        np.clip(rows.numbers, -LARGEST, LARGEST, out=rows.numbers)
        return rows

    def _fill(self, rows: Rows, step: _Step, cells: Cells) -> None:
        if step.column.role != "category":
            self._store(rows, step, values_of(step.column, cells))
            return
        coded = as_coded(cells)
        codes = np.array(codes_of(step.lookup, coded.values), np.int16)
        np.take(codes, coded.index, out=rows.codes[step.category], mode="wrap")

    def _fill_few(self, rows: Rows, step: _Step, cells: Sequence[Any]) -> None:
        if step.column.role == "category":
            rows.codes[step.category] = codes_of(step.lookup, cells)
            return
        pairs = [read_cell(step.column, value) for value in cells]
        if all(first == second or second != second for first, second in pairs):
            self._store(rows, step, np.array([first for first, _ in pairs]))
        else:
            self._fill(rows, step, as_cells(list(cells)))

    def _store(self, rows: Rows, step: _Step, values: NDArray[Any]) -> None:
        if step.category is not None:
            rows.codes[step.category] = np.where(np.isnan(values), MISSING, FIRST_LEVEL + weekdays(values))
        if step.number is not None:
            feature = self.numbers[step.number]
            values = hours(values) if feature.part else values
            rows.numbers[step.number] = values.astype(float) - feature.origin if feature.origin else values


def infer_schema(frame: Any, *, ignore: Iterable[Any] = (), category: Iterable[Any] = ()) -> Schema:
    """Give each column a role. `ignore` and `category` hold names, or positions for an array."""
    source = as_frame(frame)
    check_width(len(source.names), "The table")
    shape = (source.height, len(source.names))
    if not all(shape):
        what, term = ("columns", "feature(s)") if source.height else ("rows", "sample(s)")
        raise FirtadError(f"The table has no {what}: 0 {term} (shape={shape}) while a minimum of 1 is required.")
    findings, notes = examine_table(source, _chosen(ignore, source), _chosen(category, source))
    numbers = tuple(feature for finding in findings for feature in finding.numbers)
    categories = tuple(feature for finding in findings for feature in finding.categories)
    columns = tuple(finding.column for finding in findings)
    if source.height == 1:
        raise FirtadError("The table has only one row (1 sample), so there is nothing to compare it with.")
    if not numbers and not categories:
        reasons = "; ".join(f"{quoted(column.name)}: {column.why}" for column in columns[:8])
        raise FirtadError(f"No column is left to learn from ({reasons}). Add columns that describe the rows.")
    return Schema(columns, numbers, categories, source.named, tuple(notes))


def _chosen(names: Iterable[Any], frame: Frame) -> set[str]:
    names = [names] if isinstance(names, str) else names
    return {find_column(name if frame.named or isinstance(name, str) else f"x{name}", frame.names) for name in names}
