"""What the schema records about each column and feature. Every field is a plain JSON value."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["number", "flag", "category", "date", "unused"]


@dataclass(frozen=True)
class Column:
    """An input column. A flag holds yes or no in any spelling, and gives a number feature of 1 or 0."""

    name: str
    role: Role
    why: str = ""  # why an unused column is left out
    decimal: str = "."  # the decimal mark, for text such as 1,234 that can be read in two ways
    marks: str = "."  # the marks that such text is known to use in this column
    percent: bool = True  # whether 12% is 0.12; it is 12 in a column that held percentages without their sign
    unit: str = ""  # normalised text that may follow a number, such as kg
    order: Literal["", "day first", "month first"] = ""  # for text such as 01/02/2024


@dataclass(frozen=True)
class NumberFeature:
    name: str
    column: str
    origin: float = 0.0  # Rows holds value - origin
    part: Literal["", "hour"] = ""  # of a date column: the whole hour, 0 to 23
    missing: float = 0.0  # share of training rows
    low: float = 0.0  # the training rows' 5th percentile, less origin
    high: float = 0.0  # and their 95th


@dataclass(frozen=True)
class CategoryFeature:
    name: str
    column: str
    levels: tuple[str, ...]  # normalised; code = FIRST_LEVEL + position
    spellings: tuple[str, ...]  # the user's commonest spelling of each level
    part: Literal["", "weekday"] = ""  # of a date column: Monday is the first level
    missing: float = 0.0  # share of training rows
    other: float = 0.0  # share of training rows with a category that is not listed
