"""From a training table's examined columns to their final roles, the features, and the notes on both."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from firtad.features.amounts import Sizes
from firtad.features.base import Feature
from firtad.features.catalogue import features_from, notes_on
from firtad.features.category import CategoryFeature, Code, Denomination
from firtad.features.deriving import Deriving
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import Frame
from firtad.tables.cells.text import quoted
from firtad.tables.cells.units import ANY
from firtad.tables.columns.clocks import facts_of, find_clocks
from firtad.tables.columns.examined import Examined, Spread
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.meanings import Hints, Wishes, find_meanings


class Choosing:
    """The user has settled the `categories`, and vouches for the columns in `kept`."""

    def __init__(
        self, frame: Frame, table: Iterable[Examined], categories: set[str], kept: set[str], wishes: Wishes | None
    ) -> None:
        self._frame, self._own, self._notes = frame, dict[str, list[Feature]](), dict[str, list[str]]()
        self._hints, self._sizes, facts, order = dict[str, Hints](), dict[str, Sizes | None](), {}, {}
        for examined in table:
            name = examined.column.name
            facts[name], order[name] = facts_of(examined), examined.sort_key()
            self._own[name] = features_from(examined, as_written=name in kept)
            self._notes[name] = examined.notes + (placeholders := notes_on(self._own[name]))
            if wishes and (some := examined.denominations):
                levels = some.missing, some.keys, some.spellings, some.other
                self._own[name].append(Denomination(f"{name} (unit)", name, *levels, examined.column.unit == ANY))
            if name in categories:
                self._hints[name] = Hints(keeps_role=True)
            elif wishes and not placeholders:
                self._hint(examined)
        self._columns = {name: facts[name].column for name in sorted(order, key=order.__getitem__)}
        vouched = kept | categories | ({*wishes.keys, *wishes.texts, wishes.time} if wishes else set())
        self.clocks = {name: how for name, how in find_clocks(frame, facts.values()).items() if name not in vouched}
        self._derived = self._derive(wishes) if wishes else []

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(self._columns[name] for name in self._frame.names)

    @property
    def features(self) -> tuple[Feature, ...]:
        """Numbers and then categories, in an order that does not depend on the table's."""
        features = [*(feature for name in self._columns for feature in self._own[name]), *self._derived]
        return tuple(sorted(features, key=lambda feature: isinstance(feature, CategoryFeature)))

    def notes(self, used: Collection[str]) -> tuple[str, ...]:
        notes = []
        for name in self._frame.names:
            if how := self.clocks.get(name):
                advice = "To use it, name it in --keep."
                notes.append(f"Column {quoted(name)} is left out as a position in time: {how}. {advice}")
            elif name in used:
                notes += self._notes[name]
        return tuple(notes)

    def _hint(self, examined: Examined) -> None:
        name, values = examined.column.name, examined.values
        hints = self._hints[name] = Hints.of(examined)
        if isinstance(values, Spread) and hints.codes:
            self._own[name].append(Code.among(name, *hints.codes, values.missing))
        elif isinstance(values, Spread) and examined.column.role == "number":
            self._sizes[name] = Sizes.of(name, values.ordered)

    def _derive(self, wishes: Wishes) -> list[Feature]:
        columns, hints = self._columns, {name: some for name, some in self._hints.items() if name not in self.clocks}
        forms = Forms(self._frame, {name: (columns[name], at) for at, name in enumerate(self._frame.names)})
        time, keys, texts = meanings = find_meanings(columns, hints, forms, wishes)
        for name in {*keys, *texts}:
            if not hints.get(name, Hints()).keeps_role:
                columns[name], self._own[name] = Column(name, "text" if name in texts else "key"), []
            columns[name] = replace(columns[name], is_key=name in keys, is_text=name in texts)
        if time and columns[time].role == "number":
            self._own[time] = []
        free = [name for name in columns if name not in (*self.clocks, *keys, *texts)]
        sizes = [sizes for name in free if name != time and (sizes := self._sizes.get(name))]
        return list(Deriving(meanings, forms).features([name for name in free if columns[name].role == "date"], sizes))
