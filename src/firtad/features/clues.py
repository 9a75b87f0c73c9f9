"""Features that are learned from the labels. The agent and the forest never see them: they are added to the score."""

import base64
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firtad.features.number import NumberFeature
from firtad.tables.cells.text import short
from firtad.tables.columns.forms import Forms


class Cases(NamedTuple):
    """The known cases themselves, which a scan has and a saved model has not."""

    forms: Forms
    names: list[str]


@dataclass(frozen=True)
class Clue(NumberFeature):
    """It is 0 for a row of which it knows nothing, and so for every row until it is fitted."""

    source = "forms"

    @property
    def topics(self) -> tuple[Any, ...]:
        return (self.name,)

    @abstractmethod
    def evidence(self, row: Forms, record: Mapping[str, Any], cases: Cases | None) -> str:
        """What raises this one row."""

    def statement(self, cell: float, ranked: bool) -> str:
        return f"{short(self.column)} is like those of known cases"


def packed(array: NDArray[Any], dtype: str) -> str:
    """An array as a plain JSON value."""
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def unpacked(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(text), dtype)
