"""How a delimited file separates and quotes its cells."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from firtad.tables.numbers import read_number

SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaced: bool = False  # a space follows each separator
    escape: str | None = None  # a quotation mark inside quotes is \" and not ""

    def options(self) -> dict[str, Any]:
        return {"delimiter": self.separator, "skipinitialspace": self.spaced, "escapechar": self.escape}


def find_dialect(lines: list[str], declared: str | None) -> Dialect:
    separator = declared or _separator([line[:100_000] for line in lines])
    text = "".join(lines)
    bare = re.sub(r'"[^"]*"', "x", text)
    spaced = separator != "\t" and bare.count(separator + " ") > 0.9 * bare.count(separator)
    # Before a separator or a second quote, the backslash may be the end of a Windows path.
    escaped = re.search(rf'\\"[^"\r\n{re.escape(separator)}]', text) and not re.search(r'[^\\]""\w', text)
    return Dialect(separator, spaced, "\\" if escaped else None)


def _separator(lines: list[str]) -> str:
    """The one that gives the most rows the same number of cells. On a tie the comma loses: it also sits in numbers."""
    agreeing = {}
    for separator in SEPARATORS:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        agreeing[separator] = (max(widths.values(), default=0), widths.total())
    best = max(SEPARATORS, key=lambda separator: agreeing[separator][0] + agreeing[separator][1])
    first, *rest = [line.strip() for line in lines if line.strip()] or [""]
    numbers = "," not in first and all(any(x == x for x in read_number(line)) for line in rest)
    return "\t" if best == "," and numbers else best  # one column with decimal commas
