"""From a frame's cells to the lines of Rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from firtad.features.base import Feature
from firtad.features.category import CategoryFeature
from firtad.features.clues import Clue
from firtad.features.rows import LARGEST, Rows
from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import FEW_ROWS, Frame
from firtad.tables.cells.parsing import typed, typed_few
from firtad.tables.columns.forms import Forms
from firtad.tables.columns.strays import Strays


class Reader:
    """Each column is parsed once, and held only for as long as some feature waits for it."""

    def __init__(self, inputs: Sequence[Column], features: Sequence[Feature]) -> None:
        self._inputs, self._features = inputs, features
        self._categories = sum(isinstance(feature, CategoryFeature) for feature in features)
        self._later = [(line, feature) for line, feature in enumerate(features) if feature.source != "cells"]
        self._needed_later = {name for _, feature in self._later for name in feature.needs}
        # After each input is read: the features that can now be computed, and the columns still needed.
        self._steps = [(list[int](), set[str]()) for _ in inputs]
        place = {column.name: at for at, column in enumerate(inputs)}
        for line, feature in enumerate(features):
            if feature.source == "cells":
                self._steps[last := max(place[name] for name in feature.columns)][0].append(line)
                for name in feature.columns:
                    for _, needed in self._steps[place[name] : last]:
                        needed.add(name)

    def blank(self, height: int) -> Rows:
        numbers = len(self._features) - self._categories
        return Rows(np.empty((numbers, height), np.float32), np.empty((self._categories, height), np.int16))

    def read(self, frame: Frame, positions: Sequence[int], strays: Strays | None, clues: bool) -> tuple[Rows, Forms]:
        rows, held, places = self.blank(frame.height), dict[str, Any](), [*zip(self._inputs, positions, strict=True)]
        forms = Forms(frame, {place[0].name: place for place in places} if self._later else {})
        lines = [*rows.numbers, *rows.codes]
        lists = frame.lists() if frame.height <= FEW_ROWS and strays is None else None
        with np.errstate(over="ignore", invalid="ignore"):
            for (column, at), (ready, needed) in zip(places, self._steps, strict=True):
                if column.role in ("key", "text"):
                    continue
                if lists is None:
                    held[column.name] = typed(column, cells := frame.cells(at))
                    if strays is not None:
                        strays.add(column, cells, held[column.name])
                else:
                    held[column.name] = typed_few(column, lists[at])
                if column.name in self._needed_later and column.role != "category":
                    forms.hand_over(column.name, held[column.name])
                for line in ready:
                    feature = self._features[line]
                    lines[line][:] = feature.compute(*[held[name] for name in feature.columns])
                held = {name: held[name] for name in needed}
        for line, feature in self._later:
            wanted = feature.source == "forms" and (clues or not isinstance(feature, Clue))
            lines[line][:] = feature.compute(forms) if wanted else np.nan
        np.clip(rows.numbers, -LARGEST, LARGEST, out=rows.numbers)
        return rows, forms
