"""Column roles, parsing and features: decided once at fit, saved with the model and replayed at scoring."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from firtad.errors import FirtadError
from firtad.features.base import Feature
from firtad.features.catalogue import feature_from_json, feature_to_json, features_from, notes_on
from firtad.features.category import CategoryFeature
from firtad.features.number import NumberFeature
from firtad.features.rows import LARGEST, Rows
from firtad.tables.cells.column import Column
from firtad.tables.cells.conventions import Written, shown_by, table_leads
from firtad.tables.cells.frames import FEW_ROWS, Frame, as_frame, from_records
from firtad.tables.cells.parsing import cell_at, read_cells, stray_rows, typed, typed_few, values_of
from firtad.tables.cells.text import find_column, locate, quoted
from firtad.tables.columns.clocks import facts_of, find_clocks
from firtad.tables.columns.inference import examine_table
from firtad.tables.columns.strays import Strays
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
    features: tuple[Feature, ...]  # as the lines of Rows: numbers, then categories, in an order of their own
    named: bool = True  # False after a fit on an array: columns are then matched by position
    notes: tuple[str, ...] = ()  # on how the training table's cells were read; they quote cells, so no model keeps them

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

    def rows(self, frame: Any, strays: Strays | None = None) -> Rows:
        """`strays` counts the cells that cannot be read."""
        return self._rows(as_frame(frame), strays)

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

    def without(self, reasons: Mapping[str, str]) -> Self:
        """With these columns left out, each for the reason given."""
        columns = tuple(Column(c.name, "unused", reasons[c.name]) if c.name in reasons else c for c in self.columns)
        features = tuple(feature for feature in self.features if reasons.keys().isdisjoint(feature.columns))
        if not features:
            why = "; ".join(f"{quoted(column.name)}: {column.why}" for column in columns[:8])
            raise FirtadError(f"No column is left to learn from ({why}). Add columns that describe the rows.")
        return replace(self, columns=columns, features=features)

    def drift(self, rows: Rows) -> list[str]:
        notes = (feature.drift(rows.line(at)) for at, feature in enumerate(self.features) if len(rows))
        return list(dict.fromkeys(note for group in notes for note in group))

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [asdict(column) for column in self.columns],
            "features": [feature_to_json(feature) for feature in self.features],
            "named": self.named,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        columns = tuple(Column(**fields) for fields in data["columns"])
        return cls(columns, tuple(map(feature_from_json, data["features"])), data["named"])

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

    def _rows(self, frame: Frame, strays: Strays | None = None) -> Rows:
        rows, held = self._blank(frame.height), dict[str, Any]()
        lines = [*rows.numbers, *rows.codes]
        lists = frame.lists() if frame.height <= FEW_ROWS and strays is None else None
        with np.errstate(over="ignore"):
            for column, at, (ready, needed) in zip(self.inputs, self._positions(frame), self._steps, strict=True):
                if lists is None:
                    held[column.name] = typed(column, cells := frame.cells(at))
                    if strays is not None:
                        strays.add(column, cells, held[column.name])
                else:
                    held[column.name] = typed_few(column, lists[at])
                for line in ready:
                    feature = self.features[line]
                    lines[line][:] = feature.compute(*[held[name] for name in feature.columns])
                held = {name: held[name] for name in needed}
        np.clip(rows.numbers, -LARGEST, LARGEST, out=rows.numbers)
        return rows


def infer_schema(
    frame: Any,
    *,
    ignore: Iterable[Any] = (),
    category: Iterable[Any] = (),
    keep: Iterable[Any] = (),
    set_aside: Iterable[Column] = (),
) -> Schema:
    """Give each column a role. `ignore`, `category` and `keep` hold names, or positions for an array.

    A column in `keep` is not taken for a clock, nor any of its values for a placeholder. `set_aside` holds columns
    that are no features and whose role the caller has settled, such as the id.
    """
    source = as_frame(frame)
    _check_shape(source)
    aside = {name: Column(name, "unused", "ignored on request") for name in chosen_columns(ignore, source)}
    aside |= {column.name: column for column in set_aside}
    categories, kept = chosen_columns(category, source), chosen_columns(keep, source)
    facts, keys, features, notes = {}, {}, {}, {}
    for examined in examine_table(source, aside, categories):
        name = examined.column.name
        facts[name], keys[name] = facts_of(examined), examined.sort_key()
        features[name] = features_from(examined, as_written=name in kept)
        notes[name] = examined.notes + notes_on(features[name])
    left_out = {
        name: "dates that show no daily or weekly cycle"
        for name in source.names
        if facts[name].column.role == "date" and not features[name]
    }
    clocks = {name: how for name, how in find_clocks(source, facts.values()).items() if name not in kept | categories}
    for name, how in clocks.items():
        left_out[name] = "a position in time"
        notes[name] = [f"Column {quoted(name)} is left out as a position in time: {how}. To use it, name it in --keep."]
    ordered = [feature for name in sorted(keys, key=keys.__getitem__) for feature in features[name]]
    return Schema(
        tuple(facts[name].column for name in source.names),
        tuple(sorted(ordered, key=lambda feature: isinstance(feature, CategoryFeature))),
        source.named,
        tuple(note for name in source.names if name in clocks or name not in left_out for note in notes[name]),
    ).without(left_out)


def _check_shape(frame: Frame) -> None:
    check_width(len(frame.names), "The table")
    shape = (frame.height, len(frame.names))
    if not all(shape):
        what, term = ("columns", "feature(s)") if frame.height else ("rows", "sample(s)")
        raise FirtadError(f"The table has no {what}: 0 {term} (shape={shape}) while a minimum of 1 is required.")
    if frame.height == 1:
        raise FirtadError("The table has only one row (1 sample), so there is nothing to compare it with.")


def chosen_columns(names: Iterable[Any], frame: Frame) -> set[str]:
    names = [names] if isinstance(names, str) else names
    return {find_column(name if frame.named or isinstance(name, str) else f"x{name}", frame.names) for name in names}
