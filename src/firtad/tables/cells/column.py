"""What the schema records about a column. Every field is a plain JSON value."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["number", "flag", "category", "date", "key", "text", "id", "label", "unused"]


@dataclass(frozen=True)
class Column:
    """A flag holds yes or no in any spelling, and is read as 1 or 0."""

    name: str
    role: Role
    why: str = ""  # for the user: why a column is not used
    decimal: str = "."  # the decimal mark, for text such as 1,234 that can be read in two ways
    marks: str = "."  # the marks that such text is known to use in this column
    percent: bool = True  # whether 12% is 0.12; it is 12 in a column that held percentages without their sign
    unit: str = ""  # what numbers are converted to, such as kg (see units.py); or how a time is packed into one
    bounded: bool = False  # whether <0.5 is read as 0.5
    order: Literal["", "day first", "month first"] = ""  # for text such as 01/02/2024
    surveyed: bool = False  # the convention comes from a whole file, so no batch of it can speak against that
    is_key: bool = False  # a repeated id. A number, a category or a text can be one too
    is_text: bool = False  # so can a category be text
    is_time: bool = False  # the rows' event time

    @property
    def used(self) -> bool:
        return self.role not in ("id", "label", "unused")

    @property
    def roles(self) -> list[str]:
        """All that it is used as, in the user's words."""
        extra = {"key": self.is_key, "text": self.is_text, "event time": self.is_time}
        own = [] if self.is_time else [self.role]
        return list(dict.fromkeys([*own, *(name for name, holds in extra.items() if holds)]))
