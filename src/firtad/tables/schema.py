"""Column roles, parsing and features: decided once at fit, saved with the model and replayed at scoring."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from firtad.errors import FirtadError
from firtad.features.base import Feature
from firtad.features.catalogue import feature_from_json, feature_to_json, features_from
from firtad.features.category import CategoryFeature
from firtad.features.number import NumberFeature
from firtad.features.rows import LARGEST, Rows
from firtad.tables.cells.column import Column
from firtad.tables.cells.conventions import Written, shown_by, table_leads
from firtad.tables.cells.frames import FEW_ROWS, Frame, as_frame, from_records
from firtad.tables.cells.parsing import cell_at, read_cells, stray_rows, typed, typed_few, values_of
from firtad.tables.cells.text import find_column, locate, quoted
from firtad.tables.columns.inference import examine_table
from firtad.tables.files.limits import check_width

__all__ = ["BadCell", "Column", "Schema", "infer_schema"]


class BadCell(NamedTuple):
    row: int  # from 0
    column: str
    value: Any
    expected: str  # the column's role


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    features: tuple[Feature, ...]  # in the order of the lines of Rows: numbers, then categories
    named: bool = True  # False after a fit on an array: columns are then matched by position
    notes: tuple[str, ...] = ()  # on how the training table's cells were read

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that are read at scoring."""
        return tuple(column for column in self.columns if column.used)

    @cached_property
    def numbers(self) -> tuple[NumberFeature, ...]:
        return tuple(feature for feature in self.features if isinstance(feature, NumberFeature))

    @cached_property
    def categories(self) -> tuple[CategoryFeature, ...]:
        return tuple(feature for feature in self.features if isinstance(feature, CategoryFeature))

    def rows(self, frame: Any) -> Rows:
        return self._rows(as_frame(frame))

    def records(self, records: Sequence[Mapping[str, Any]]) -> Rows:
        return self._rows(from_records(records)) if records else self._blank(0)

    def bad_cells(self, frame: Any, most: int = 20) -> list[BadCell]:
        """The first cells of number, flag and date columns that cannot be read. `rows` takes them as empty."""
        source = as_frame(frame)
        found = []
        for column, position in zip(self.inputs, self._positions(source), strict=True):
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
            for column, position in zip(self.inputs, self._positions(source), strict=True)
            if column.role in ("number", "date") and not isinstance(cells := source.cells(position), np.ndarray)
        ]
        leads = table_leads(written)
        shown = {item.column.name: shown_by(item, leads) for item in written}
        return replace(self, columns=tuple(shown.get(column.name) or column for column in self.columns))

    def drift(self, rows: Rows) -> list[str]:
        notes = (feature.drift(rows.line(at)) for at, feature in enumerate(self.features) if len(rows))
        return list(dict.fromkeys(note for group in notes for note in group))

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [asdict(column) for column in self.columns],
            "features": [feature_to_json(feature) for feature in self.features],
            "named": self.named,
            "notes": list(self.notes),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        columns = tuple(Column(**fields) for fields in data["columns"])
        return cls(columns, tuple(map(feature_from_json, data["features"])), data["named"], tuple(data["notes"]))

    @cached_property
    def _steps(self) -> list[tuple[list[int], set[str]]]:
        """After each input is read: the features that can now be computed, and the columns still needed."""
        place = {column.name: at for at, column in enumerate(self.inputs)}
        steps = [(list[int](), set[str]()) for _ in self.inputs]
        for line, feature in enumerate(self.features):
            last = max(place[name] for name in feature.columns)
            steps[last][0].append(line)
            for name in feature.columns:
                for _, needed in steps[place[name] : last]:
                    needed.add(name)
        return steps

    def _positions(self, frame: Frame) -> Sequence[int]:
        wanted = tuple(column.name for column in self.inputs)
        if frame.named and (self.named or set(wanted) <= set(frame.names)):
            return locate(wanted, frame.names)
        if len(frame.names) != len(self.columns):
            raise FirtadError(
                f"X has {len(frame.names)} features, but Detector is expecting {len(self.columns)} features as input. "
                "Columns without names are matched by position: give the same ones as at fit."
            )
        return [position for position, column in enumerate(self.columns) if column.used]

    def _blank(self, height: int) -> Rows:
        return Rows(
            np.empty((len(self.numbers), height), np.float32), np.empty((len(self.categories), height), np.int16)
        )

    def _rows(self, frame: Frame) -> Rows:
        rows, held = self._blank(frame.height), dict[str, Any]()
        lines = [*rows.numbers, *rows.codes]
        lists = frame.lists() if frame.height <= FEW_ROWS else None
        with np.errstate(over="ignore"):
            for column, at, (ready, needed) in zip(self.inputs, self._positions(frame), self._steps, strict=True):
                held[column.name] = typed(column, frame.cells(at)) if lists is None else typed_few(column, lists[at])
                for line in ready:
                    feature = self.features[line]
                    lines[line][:] = feature.compute(*[held[name] for name in feature.columns])
                held = {name: held[name] for name in needed}
        np.clip(rows.numbers, -LARGEST, LARGEST, out=rows.numbers)
        return rows


def infer_schema(
    frame: Any, *, ignore: Iterable[Any] = (), category: Iterable[Any] = (), set_aside: Iterable[Column] = ()
) -> Schema:
    """Give each column a role. `ignore` and `category` hold names, or positions for an array.

    `set_aside` holds columns that are no features and whose role the caller has settled, such as the id.
    """
    source = as_frame(frame)
    _check_shape(source)
    aside = {name: Column(name, "unused", "ignored on request") for name in _chosen(ignore, source)}
    aside |= {column.name: column for column in set_aside}
    columns, features, notes = dict[str, Column](), dict[str, list[Feature]](), dict[str, list[str]]()
    for examined in examine_table(source, aside, _chosen(category, source)):
        name = examined.column.name
        columns[name], features[name], notes[name] = examined.column, features_from(examined), examined.notes
        if examined.column.role == "date" and not features[name]:
            columns[name], notes[name] = Column(name, "unused", "dates that show no daily or weekly cycle"), []
    found = [feature for name in source.names for feature in features[name]]
    if not found:
        reasons = "; ".join(f"{quoted(name)}: {columns[name].why}" for name in source.names[:8])
        raise FirtadError(f"No column is left to learn from ({reasons}). Add columns that describe the rows.")
    return Schema(
        tuple(columns[name] for name in source.names),
        tuple(sorted(found, key=lambda feature: isinstance(feature, CategoryFeature))),
        source.named,
        tuple(note for name in source.names for note in notes[name]),
    )


def _check_shape(frame: Frame) -> None:
    check_width(len(frame.names), "The table")
    shape = (frame.height, len(frame.names))
    if not all(shape):
        what, term = ("columns", "feature(s)") if frame.height else ("rows", "sample(s)")
        raise FirtadError(f"The table has no {what}: 0 {term} (shape={shape}) while a minimum of 1 is required.")
    if frame.height == 1:
        raise FirtadError("The table has only one row (1 sample), so there is nothing to compare it with.")


def _chosen(names: Iterable[Any], frame: Frame) -> set[str]:
    names = [names] if isinstance(names, str) else names
    return {find_column(name if frame.named or isinstance(name, str) else f"x{name}", frame.names) for name in names}
