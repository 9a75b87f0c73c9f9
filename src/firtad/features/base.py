"""What every feature can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from numpy.typing import NDArray

from firtad.tables.cells.text import short
from firtad.tables.columns.drift import grown


@dataclass(frozen=True)
class Feature(ABC):
    """One line of Rows. Every field is a plain JSON value. A `cell` is one row's value, as Rows holds it."""

    kind: ClassVar[str]  # its name in a model file
    source: ClassVar[Literal["cells", "forms", "memory"]] = "cells"  # what `compute` takes

    name: str
    column: str  # the one that reasons and notes name
    missing: float = 0.0  # share of training rows

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads, in the order in which `compute` takes them."""
        return (self.column,)

    @property
    def needs(self) -> tuple[str, ...]:
        """Also the columns that get no credit for it, such as the event time."""
        return self.columns

    @property
    def topics(self) -> tuple[Any, ...]:
        """Of the features that share a topic, only one gives a reason."""
        return self.columns

    @property
    def spokesman(self) -> str:
        """The feature that says the same thing in plainer words."""
        return self.name

    @abstractmethod
    def compute(self, *columns: Any) -> Any:
        """From "cells": a category column as Coded, and any other as an array of numbers or of seconds since 1970.

        The ONNX export passes stand-ins that record the NumPy operations applied to them. From "forms" it takes one
        Forms, and from "memory" its key's Past. Neither can be exported.
        """

    @abstractmethod
    def is_empty(self, cells: Any) -> Any:
        """For one cell or a line of them."""

    def is_rare(self, cell: float) -> bool:
        """Whether the cell stands for any of the values that the feature does not list."""
        return False

    @abstractmethod
    def spell(self, cell: float) -> str:
        """A cell that is not empty, in the user's terms."""

    def value(self, cell: float) -> str:
        return "empty" if self.is_empty(cell) else self.spell(cell)

    @property
    def subject(self) -> str:
        """What a sentence calls it."""
        return short(self.column)

    def link(self, ranked: bool) -> str:
        """Between the subject and a value. A `ranked` value is one that reasons compare by size."""
        return " = "

    def statement(self, cell: float, ranked: bool) -> str:
        link = " is " if self.is_empty(cell) or self.is_rare(cell) else self.link(ranked)
        return f"{self.subject}{link}{self.value(cell)}"

    def drift(self, line: NDArray[Any]) -> list[str]:
        """A sentence for each marked change since training."""
        return grown(self.column, "empty or unreadable", self.is_empty(line), self.missing)
