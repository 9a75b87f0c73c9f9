"""A batch's columns as numbers, hashes, instants or letters. Each form is made once, when it is first asked for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from firtad.tables.cells.column import Column
from firtad.tables.cells.frames import Frame
from firtad.tables.cells.hashes import Hashes
from firtad.tables.cells.instants import instants
from firtad.tables.cells.letters import Letters
from firtad.tables.cells.parsing import values_of
from firtad.tables.cells.series import Cells, taken
from firtad.tables.columns.keys import key_hashes


class Forms:
    def __init__(self, frame: Frame, places: Mapping[str, tuple[Column, int]]) -> None:
        self.height, self.stands_for, self._frame, self._places = frame.height, frame.stands_for, frame, places
        self._made: dict[tuple[str, str], Any] = {}

    def cells(self, name: str) -> Cells:
        return self._once("cells", name, lambda: self._frame.cells(self._places[name][1]))

    def values(self, name: str) -> NDArray[Any]:
        """Numbers, or a date's seconds as written."""
        return self._once("values", name, lambda: values_of(self._places[name][0], self.cells(name)))

    def hand_over(self, name: str, values: NDArray[Any]) -> None:
        """From a caller that has parsed them already."""
        self._made["values", name] = values

    def hashes(self, name: str) -> Hashes:
        return self._once("hashes", name, lambda: key_hashes(self.cells(name)))

    def instants(self, name: str | None) -> NDArray[np.float64]:
        """In a table with no event time, every row has the same one."""
        if not name:
            return np.zeros(self.height)
        zoned = self._frame.zoned
        return self._once(
            "instants", name, lambda: instants(self.cells(name), self.values(name), zoned(self._places[name][1]))
        )

    def letters(self, name: str) -> Letters:
        return self._once("letters", name, lambda: Letters.of(self.cells(name)))

    def __getitem__(self, rows: NDArray[np.intp]) -> Self:
        """Some of the rows. The arrays that have been made of them are kept."""
        frame, names = self._frame, {at: name for name, (_, at) in self._places.items()}

        def zoned(at: int) -> Any:
            return None if (times := frame.zoned(at)) is None else times[rows]

        some = replace(frame, height=len(rows), cells=lambda at: taken(self.cells(names[at]), rows), zoned=zoned)
        forms = type(self)(some, self._places)
        forms._made = {key: made[rows] for key, made in self._made.items() if isinstance(made, np.ndarray)}
        return forms

    def _once[Form](self, form: str, name: str, make: Callable[[], Form]) -> Form:
        if (form, name) not in self._made:
            self._made[form, name] = make()
        return cast(Form, self._made[form, name])
