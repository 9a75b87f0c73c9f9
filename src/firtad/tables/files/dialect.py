"""How a delimited file separates and quotes its cells."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from firtad.tables.cells.numbers import read_number
from firtad.tables.files.layout import is_rule

_SEPARATORS = "\t;|,"
FIELDS = re.compile(r"(?i)#fields:?[ \t]")
"""Starts the line that names the columns in the logs of Zeek and of the W3C's format."""
_QUOTED_CELL = re.compile(rf'(?<![^{_SEPARATORS}\r\n ])"(?:[^"]|"")*+"(?![^{_SEPARATORS}\r\n])')


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaced: bool = False  # a space follows each separator
    escape: str | None = None  # a quotation mark inside quotes is \" and not ""
    padded: bool = False

    def options(self) -> dict[str, Any]:
        return {"delimiter": self.separator, "skipinitialspace": self.spaced, "escapechar": self.escape}


def find_dialect(text: str, declared: str | None, *, is_log: bool = False) -> Dialect:
    bare = _QUOTED_CELL.sub("x", text)
    bare = re.sub(r'"[^"\r\n]*"', "x", bare) if is_log else bare
    lines = [line for line in re.split("[\r\n]", bare) if line.strip()]
    if any(map(FIELDS.match, lines)):
        return Dialect("\t" if "\t" in lines[-1] + max(lines, key=len) else " ")
    separator = declared or _separator(lines or [""])
    if is_log and not all(separator in line for line in lines[1:] if line[0] != "#"):
        return Dialect(" ")
    if separator == "|" and any(is_rule([line]) for line in lines):  # a printed table, whose cells are padded
        return Dialect(separator, padded=True)
    spaced = separator != "\t" and bare.count(separator + " ") > 0.9 * bare.count(separator)
    # Before a separator or a second quote, the backslash may be the end of a Windows path.
    escaped = re.search(rf'\\"[^"\r\n{re.escape(separator)}]', text) and not re.search(r'[^\\]""\w', text)
    return Dialect(separator, spaced, "\\" if escaped else None)


def _separator(lines: list[str]) -> str:
    """The one that most lines hold, and hold equally often. On a tie the comma loses: it also sits in numbers."""

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return counts.total() + max(counts.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    if best == "," and "," not in lines[0] and all(any(x == x for x in read_number(line)) for line in lines[1:]):
        return "\t"  # one column with decimal commas
    return best
