"""What the schema records about a column. Every field is a plain JSON value."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["number", "flag", "category", "date", "id", "label", "unused"]


@dataclass(frozen=True)
class Column:
    """A flag holds yes or no in any spelling, and is read as 1 or 0."""

    name: str
    role: Role
    why: str = ""  # for the user: why a column is not used
    decimal: str = "."  # the decimal mark, for text such as 1,234 that can be read in two ways
    marks: str = "."  # the marks that such text is known to use in this column
    percent: bool = True  # whether 12% is 0.12; it is 12 in a column that held percentages without their sign
    unit: str = ""  # normalised text that may follow a number, such as kg
    order: Literal["", "day first", "month first"] = ""  # for text such as 01/02/2024

    @property
    def used(self) -> bool:
        return self.role not in ("id", "label", "unused")
