"""Free text as arrays of letters, in any script."""

import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firtad.tables.cells.series import Cells, as_coded, plain
from firtad.tables.cells.text import BLANKS, spell

LONGEST = 2000
"""Letters of a cell that are read."""
SMALL, CAPITAL, DIGIT, SPACE, MARK = range(5)
"""The kinds of letter. Those of a script without capitals are small, and marks are punctuation and symbols."""
_KINDS = {"Lu": CAPITAL, "Lt": CAPITAL, "L": SMALL, "M": SMALL, "N": DIGIT, "Z": SPACE}


@dataclass(frozen=True)
class Letters:
    """The texts one after another. Rows that have the same text may share it."""

    points: NDArray[np.uint32]
    edges: NDArray[np.int64]  # where each text starts, and the last one ends
    index: NDArray[Any]  # each row's text

    @classmethod
    def of(cls, cells: Cells) -> Self:
        if isinstance(cells, pl.Series):
            values, index = cells.to_list(), np.arange(len(cells))
        else:
            coded = as_coded(cells)
            used, index = np.unique(coded.index, return_inverse=True)
            values = [coded.values[at] for at in used.tolist()]
        texts = [tidy(value) for value in values]
        points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
        return cls(points, np.cumsum([0, *map(len, texts)]), index)

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        return _tables()[0].take(self.points, mode="clip")

    @cached_property
    def folded(self) -> NDArray[np.uint32]:
        """In lower case, and with 0 for every digit."""
        lower = _tables()[1]
        return np.where(self.points < len(lower), lower.take(self.points, mode="clip"), self.points)

    def count(self, kind: int | None = None) -> NDArray[np.int64]:
        """Each row's letters, or those of one kind."""
        ends = self.edges if kind is None else np.flatnonzero(self.kinds == kind).searchsorted(self.edges)
        return np.asarray(np.diff(ends)[self.index])


def tidy(value: Any) -> str:
    """Whatever its Unicode form, spacing and line ends."""
    text = " ".join((value if type(value) is str else spell(plain(value)))[: 2 * LONGEST].split())
    text = text if text.isascii() else unicodedata.normalize("NFC", text)
    return "" if len(text) < 9 and text.lower() in BLANKS else text[:LONGEST]


@cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """For the first plane of Unicode. Its last entry is a mark, and so is what lies beyond, which is mostly emoji."""
    letters = list(map(chr, range(2**16)))
    kinds = np.array([_KINDS.get(name, _KINDS.get(name[0], MARK)) for name in map(unicodedata.category, letters)], "B")
    lower = np.arange(2**16, dtype=np.uint32)
    lower[kinds == CAPITAL] = [ord(letters[at].lower()[0]) for at in np.flatnonzero(kinds == CAPITAL)]
    lower[kinds == DIGIT] = ord("0")
    return kinds, lower
