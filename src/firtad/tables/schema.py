"""Column roles, parsing and features: decided once at fit, saved with the model and replayed at scoring."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from firtad.errors import FirtadError
from firtad.features.base import Feature
from firtad.features.catalogue import feature_from_json, feature_to_json
from firtad.features.category import CategoryFeature, Code
from firtad.features.choosing import Choosing
from firtad.features.clues import Clue
from firtad.features.number import NumberFeature
from firtad.features.reader import Reader
from firtad.features.recalling import Recalling
from firtad.features.rows import Deferred, Rows
from firtad.memory.events import Events
from firtad.memory.spool import Lines, recalled
from firtad.memory.stream import MOST_VALUES, Memory, Stream
from firtad.tables.cells.column import Column
from firtad.tables.cells.conventions import Votes, shown_by, table_leads
from firtad.tables.cells.frames import Frame, as_frame
from firtad.tables.cells.parsing import cell_at, read_cells, stray_rows, values_of
from firtad.tables.cells.text import find_column, locate, quoted
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.inference import examine_table
from firtad.tables.columns.meanings import Wishes
from firtad.tables.columns.strays import Strays
from firtad.tables.files.limits import check_width

__all__ = ["BadCell", "Column", "Schema", "infer_schema"]
_CLOCK = "a position in time"
_NO_FEATURE = "of use only with a column that is left out", "dates that show no daily or weekly cycle"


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
    memory: Memory = field(default_factory=Memory, compare=False, repr=False)  # it is no part of the JSON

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

    @cached_property
    def time(self) -> str:
        """The event time's column, or "" if there is none."""
        return next((column.name for column in self.columns if column.is_time), "")

    @cached_property
    def coded(self) -> frozenset[str]:
        """The columns of whole numbers that are read as categories too."""
        return frozenset(feature.column for feature in self.features if isinstance(feature, Code))

    @cached_property
    def clues(self) -> list[int]:
        """The lines of Rows that are learned from the labels."""
        return [at for at, feature in enumerate(self.features) if isinstance(feature, Clue)]

    @cached_property
    def recalling(self) -> Recalling:
        return Recalling(self.features)

    def rows(self, frame: Any, strays: Strays | None = None, history: Lines | None = None) -> Rows:
        """`strays` counts the cells that cannot be read.

        With an event time, each row's history is the memory and the frame's earlier rows. They are then forgotten.
        `history` gives its lines instead, where a pass over a larger table has found them.
        """
        rows, forms = self.read(frame, strays)
        if history is None:
            return self.recall(rows, forms, self.stream()) if self.recalling.lines else rows
        rows.numbers[self.recalling.lines] = history
        return rows

    def for_scoring(self, frame: Any) -> Rows | Deferred:
        """What `rows` gives, for a caller that takes only slices of it."""
        source = as_frame(frame)
        return self._reader.defer(source, self._positions(source)) or self.rows(source)

    def read(self, frame: Any, strays: Strays | None = None, *, clues: bool = True) -> tuple[Rows, Forms]:
        """Rows with no history yet, and the columns in the forms that gave them."""
        source = as_frame(frame)
        return self._reader.read(source, self._positions(source), strays, clues)

    def recall(self, rows: Rows, forms: Forms, stream: Stream) -> Rows:
        """Fills in the history of what `read` gave. The stream keeps the rows that have an event time."""
        if self.recalling.lines and len(rows):
            events = self.recalling.events(rows, forms)
            rows.numbers[self.recalling.lines] = recalled(stream, events, self.recalling.describe)
        return rows

    def events(self, frame: Any) -> Events:
        return self.recalling.events(*self.read(frame, clues=False))

    def stream(self, most: int = MOST_VALUES) -> Stream:
        return Stream(self.recalling.plan, self.memory, most)

    def forms(self, frame: Any) -> Forms:
        source = as_frame(frame)
        return Forms(source, {c.name: (c, at) for c, at in zip(self.inputs, self._positions(source), strict=True)})

    def remembering(self, frame: Any) -> tuple[Self, Rows]:
        """With a memory of this table, and the table's rows as each was judged."""
        rows, forms = self.read(frame)
        if not self.recalling.lines:
            return self, rows
        stream, events = self.stream(), self.recalling.events(rows, forms)
        if not stream.plan.time:
            stream.learn(events)
        rows.numbers[self.recalling.lines] = recalled(stream, events, self.recalling.describe)
        return replace(self, memory=stream.memory()), rows

    def scaled_to(self, rows: Rows) -> Self:
        """With the usual range of each feature that could not be known from one column's values."""
        spans = {at: NumberFeature.range_of(rows.numbers[at]) for at, f in enumerate(self.numbers) if f.is_derived}
        features = (replace(f, **spans[at]) if at in spans else f for at, f in enumerate(self.features))
        return replace(self, features=tuple(features)) if spans else self

    def bad_cells(self, frame: Any, most: int = 20) -> list[BadCell]:
        """The first cells of number, flag and date columns that cannot be read. `rows` takes them as empty."""
        source = as_frame(frame)
        found = []
        for column, position in zip(self.inputs, self._positions(source), strict=True):
            if column.role in ("number", "flag", "date"):
                cells = source.cells(position)
                rows = stray_rows(cells, values_of(column, cells))[:most].tolist()
                found += [BadCell(row, source.names[position], cell_at(cells, row), column.role) for row in rows]
        return sorted(found, key=lambda cell: cell.row)[:most]

    def adapted_to(self, frame: Any) -> Self:
        """The same features, read with the decimal mark and date order that this table shows. Call it once a file."""
        leads = table_leads(votes := self._votes(frame))
        return self._reading({c: shown_by(c, own, leads) or c for c, own in votes.items()})

    def surveyed(self, frames: Iterable[Any]) -> Self:
        """The same for a table in batches."""
        votes: dict[Column, Any] = {}
        for frame in frames:
            votes |= {column: votes.get(column, 0) + own for column, own in self._votes(frame).items()}
        leads = table_leads(votes)
        return self._reading({c: replace(shown_by(c, own, leads) or c, surveyed=True) for c, own in votes.items()})

    def guessed_from(self, first: Any) -> Self:
        """For a table of which this is the first batch. It refuses any text with two readings that this leaves open."""
        votes = self._votes(first)
        unsure = {column: replace(column, order="", marks="", surveyed=True) for column in votes}
        return self._reading({column: shown_by(column, own, {}) or unsure[column] for column, own in votes.items()})

    def _votes(self, frame: Any) -> Votes:
        source = as_frame(frame)
        return {
            column: read_cells(column, cells).votes()
            for column, position in zip(self.inputs, self._positions(source), strict=True)
            if column.role in ("number", "date") and not isinstance(cells := source.cells(position), np.ndarray)
        }

    def _reading(self, changed: Mapping[Column, Column]) -> Self:
        return replace(self, columns=tuple(changed.get(column, column) for column in self.columns))

    def without(self, reasons: Mapping[str, str]) -> Self:
        """With these columns left out, each for the reason given."""
        return self.keeping(lambda feature: reasons.keys().isdisjoint(feature.needs), reasons)

    def keeping(self, wanted: Callable[[Feature], bool], reasons: Mapping[str, str] | None = None) -> Self:
        """Before there is a memory. A column that no feature needs any more is left out."""
        features, reasons = tuple(filter(wanted, self.features)), reasons or {}
        needed, times = {name for f in features for name in f.needs}, {getattr(f, "time", "") for f in features}
        columns = tuple(
            replace(column, is_time=column.name in times)
            if column.name in needed or not (column.used or column.name in reasons)
            else Column(column.name, "unused", reasons.get(column.name) or _NO_FEATURE[column.role == "date"])
            for column in self.columns
        )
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
    def _reader(self) -> Reader:
        return Reader(self.inputs, self.features)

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


def infer_schema(
    frame: Any,
    *,
    ignore: Iterable[Any] = (),
    category: Iterable[Any] = (),
    keep: Iterable[Any] = (),
    set_aside: Iterable[Column] = (),
    wishes: Wishes | None = None,
) -> Schema:
    """Give each column a role. `ignore`, `category` and `keep` hold names, or positions for an array.

    A column in `keep` is not taken for a clock, nor any of its values for a placeholder. `set_aside` holds columns
    that are no features and whose role the caller has settled, such as the id. With `wishes`, keys, an event time
    and text are used too.
    """
    source = as_frame(frame)
    _check_shape(source)
    aside = {name: Column(name, "unused", "ignored on request") for name in chosen_columns(ignore, source)}
    aside |= {column.name: column for column in set_aside}
    categories, kept = chosen_columns(category, source), chosen_columns(keep, source)
    wishes = wishes and wishes.checked(lambda names: chosen_columns(names, source), aside)
    chosen = Choosing(source, examine_table(source, aside, categories), categories, kept, wishes)
    schema = Schema(chosen.columns, chosen.features, source.named).without(dict.fromkeys(chosen.clocks, _CLOCK))
    return replace(schema, notes=chosen.notes({column.name for column in schema.inputs}))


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
