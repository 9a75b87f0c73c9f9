"""From a frame's cells to the lines of Rows."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from firtad.features.base import Feature
from firtad.features.category import CategoryFeature
from firtad.features.clues import Clue
from firtad.features.number import NumberFeature
from firtad.features.rows import LARGEST, Deferred, Rows
from firtad.kernels.threads import shared_out
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import FEW_ROWS, Frame
from firtad.tables.cells.parsing import typed, typed_few
from firtad.tables.cells.series import TYPED
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.strays import Strays

MANY_ROWS = 30_000


class Step(NamedTuple):
    """Inputs that are parsed together, since some feature reads them together, and the lines that they fill."""

    inputs: list[int]
    lines: list[int]


class Reader:
    """Each column is parsed once, and held only for as long as some feature waits for it."""

    def __init__(self, inputs: Sequence[Column], features: Sequence[Feature]) -> None:
        self._inputs, self._features = inputs, features
        self._numbers = sum(not isinstance(feature, CategoryFeature) for feature in features)
        self._later = [(line, feature) for line, feature in enumerate(features) if feature.source != "cells"]
        self._needed_later = {name for _, feature in self._later for name in feature.needs}
        steps = {column.name: Step([at], []) for at, column in enumerate(inputs) if column.role not in ("key", "text")}
        for line, feature in enumerate(features):
            if feature.source == "cells":
                step = steps[feature.columns[0]]
                for other in (steps[name] for name in feature.columns[1:]):
                    if other is not step:
                        step.inputs.extend(other.inputs)
                        step.lines.extend(other.lines)
                        steps |= {inputs[at].name: step for at in other.inputs}
                step.lines.append(line)
        self._steps = [*{id(step): step for step in steps.values()}.values()]
        self._copies, self._listed, self._others = list[Step](), list[Step](), list[Step]()
        for step in self._steps:
            if self._is_copy(step):
                self._copies.append(step)
            elif [type(features[line]) for line in step.lines] == [CategoryFeature]:
                self._listed.append(step)
            else:
                self._others.append(step)
        self._copied, self._coded = (
            np.array([s.lines[0] for s in some], np.intp) for some in (self._copies, self._listed)
        )

    def _blank(self, height: int) -> Rows:
        categories = len(self._features) - self._numbers
        return Rows(np.empty((self._numbers, height), np.float32), np.empty((categories, height), np.int16))

    def read(self, frame: Frame, positions: Sequence[int], strays: Strays | None, clues: bool) -> tuple[Rows, Forms]:
        rows, places, steps = self._blank(frame.height), zip(self._inputs, positions, strict=True), self._steps
        forms = Forms(frame, {place[0].name: place for place in places} if self._later else {})
        lists = frame.lists() if frame.height <= FEW_ROWS and strays is None else None
        if lists is not None:
            steps = self._at_once(rows, [lists[at] for at in positions])

        def parsed(at: int) -> Any:
            column = self._inputs[at]
            values: Any
            if lists is not None:
                values = typed_few(column, lists[positions[at]])
            else:
                values = typed(column, cells := frame.cells(positions[at]))
                if strays is not None:
                    strays.add(column, cells, values)
            if column.name in self._needed_later and column.role != "category":
                forms.hand_over(column.name, values)
            return values

        if steps:
            self._fill(rows, steps, parsed, threaded=frame.height >= MANY_ROWS and strays is None)
        for line, feature in self._later:
            wanted = feature.source == "forms" and (clues or not isinstance(feature, Clue))
            with np.errstate(over="ignore"):
                rows.line(line)[:] = feature.compute(forms) if wanted else np.nan
        rows.numbers.clip(-LARGEST, LARGEST, out=rows.numbers)
        return rows, forms

    def defer(self, frame: Frame, positions: Sequence[int]) -> Deferred | None:
        """None unless that pays, and each row's features follow from its own cells."""
        if self._later or frame.height < MANY_ROWS:
            return None
        rows = self._blank(frame.height)  # memory that is never written to costs nothing
        numbers, steps = [*rows.numbers], [*self._listed, *self._others]
        for step in self._copies:
            if isinstance(cells := frame.cells(positions[step.inputs[0]]), np.ndarray) and cells.dtype.kind in "iuf":
                numbers[step.lines[0]] = cells
            else:
                steps.append(step)
        self._fill(rows, sorted(steps), lambda at: typed(self._inputs[at], frame.cells(positions[at])), threaded=True)
        return Deferred(numbers, rows.codes)

    def _fill(self, rows: Rows, steps: Sequence[Step], parsed: Callable[[int], Any], *, threaded: bool) -> None:
        @np.errstate(over="ignore", invalid="ignore")
        def fill(some: Sequence[Step]) -> None:
            for step in some:
                held = {self._inputs[at].name: parsed(at) for at in step.inputs}
                for line in step.lines:
                    feature = self._features[line]
                    lines, at = (rows.numbers, line) if line < self._numbers else (rows.codes, line - self._numbers)
                    lines[at] = feature.compute(*[held[name] for name in feature.columns])

        shared_out(fill, [steps[at : at + 8] for at in range(0, len(steps), 8)] if threaded else [steps])

    def _is_copy(self, step: Step) -> bool:
        """Whether it makes one number of one number, and changes nothing."""
        column, features = self._inputs[step.inputs[0]], [self._features[line] for line in step.lines]
        lone = len(features) == len(step.inputs) == 1 and column.name not in self._needed_later
        return lone and column.role != "date" and isinstance(features[0], NumberFeature) and features[0].is_verbatim

    def _at_once(self, rows: Rows, lists: list[Sequence[Any]]) -> list[Step]:
        """Fills in a few rows' own numbers and categories. Returns the steps that are left."""
        cells, features, texts = [lists[step.inputs[0]] for step in self._copies], cast(Any, self._features), []
        if not set(map(type, chain.from_iterable(cells))) <= TYPED:
            texts = [at for at, some in enumerate(cells) if not set(map(type, some)) <= TYPED]
            for at in texts:
                cells[at] = [None] * len(rows)
        try:
            rows.numbers[self._copied] = np.array(cells, float).reshape(len(cells), len(rows)).clip(-LARGEST, LARGEST)
        except OverflowError:
            return self._steps
        if self._listed:
            codes = [features[step.lines[0]].codes_of(lists[step.inputs[0]]) for step in self._listed]
            rows.codes[self._coded - self._numbers] = codes
        return sorted([*self._others, *(self._copies[at] for at in texts)])
