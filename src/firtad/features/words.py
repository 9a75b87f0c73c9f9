"""Features of free text: its make-up, and how like the known cases' its wording is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firtad.features.clues import Cases, Clue, unpacked
from firtad.features.number import NumberFeature
from firtad.kernels.compiling import kernel
from firtad.tables.cells.hashes import text_hashes
from firtad.tables.cells.letters import CAPITAL, DIGIT, MARK, SMALL, SPACE, Letters, tidy
from firtad.tables.cells.series import as_cells
from firtad.tables.cells.text import counted, find_column, short
from firtad.tables.columns.forms import Forms

BUCKETS, OF_SHAPE = 2**18, 2**14
"""For the hashes of a text's runs of letters, and then for those of its shape, such as "Aa 00!"."""
LONGEST_RUN = 4
LONGEST_PHRASE = 3
STRIKING = 3
"""The score is steeper from here. Where words mark only one kind of anomaly they get little weight, yet must tell."""
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts in which each letter is taken for a word
_WORD = re.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\w\u0300-\u036f\u0900-\u0dff])+")
_BREAK = re.compile(r"[^\w\u0300-\u036f\u0900-\u0eff]{3}|[][|]")
_AT_ONCE = 200_000  # letters
_TRIED = 120  # phrases of one text
COUNTED = {"character": None, "digit": DIGIT, "capital": CAPITAL, "symbol": MARK}


@dataclass(frozen=True)
class MakeUp(NumberFeature):
    """The log count of one kind of letter."""

    kind, source = "make-up", "forms"

    noun: str = "character"

    def compute(self, *columns: Any) -> Any:
        return np.log1p(columns[0].letters(self.column).count(COUNTED[self.noun]))

    @property
    def subject(self) -> str:
        return f"{self.noun}s in {short(self.column)}"

    def plain(self, cells: Any) -> Any:
        return np.expm1(cells)

    def spell(self, cell: float) -> str:
        return f"{int(self.plain(cell) + 0.01):,}"

    def statement(self, cell: float, ranked: bool) -> str:
        if not cell:
            return f"{short(self.column)} {'is empty' if COUNTED[self.noun] is None else f'has no {self.noun}'}"
        return f"{short(self.column)} has {counted(round(float(np.expm1(cell))), self.noun)}"


@dataclass(frozen=True)
class Words(Clue):
    """A linear score on runs of letters, in standard deviations from the middle row's."""

    kind = "words"

    pivot: float = 1.0  # added to a text's count of runs, whose root divides the score
    middle: float = 0.0
    known: int = 0
    buckets: str = field(default="", repr=False)  # those that have a weight
    weights: str = field(default="", repr=False)
    phrases: str = field(default="", repr=False)  # hashes of those that several known cases share
    sharing: str = field(default="", repr=False)  # how many share each

    def compute(self, *columns: Any) -> Any:
        if not self.buckets:
            return np.zeros(columns[0].height)
        scores = self._scores(columns[0].letters(self.column))
        return scores + 2 * (scores - STRIKING).clip(0)

    def evidence(self, row: Forms, record: Mapping[str, Any], cases: Cases | None) -> str:
        name, text = short(self.column), tidy(record[find_column(self.column, record)])
        if not (found := phrases_in(text)):
            return f"{name} {'is' if text else 'is empty, which is'} more like the known cases' than the other rows'"
        listed = dict(zip(unpacked(self.phrases, "<u8").tolist(), unpacked(self.sharing, "<u4").tolist(), strict=True))
        sharing = np.array([listed.get(value, 0) for value in text_hashes([*found]).tolist()])
        tried = np.argsort(-sharing, kind="stable")[:_TRIED]
        spelled, sharing = np.array([*found.values()], object)[tried], sharing[tried]
        whole, *rest = self._scores(Letters.of(as_cells([text, *(text.replace(phrase, " ") for phrase in spelled)])))
        falls = whole - np.array(rest)
        best = int((np.sqrt(sharing) * falls).argmax())
        if sharing[best] and falls[best] > max(falls.max() / 5, 0):
            return (
                f"{name} says '{short(spelled[best])}', like {sharing[best]:,} of {counted(self.known, 'known case')}"
            )
        return f"{name} is worded like known cases, most of all in '{short(spelled[falls.argmax()])}'"

    def _scores(self, letters: Letters) -> NDArray[np.float64]:
        scores, edges = np.zeros(len(letters.edges) - 1), letters.edges
        cuts = np.unique([0, *edges.searchsorted(np.arange(0, edges[-1], _AT_ONCE)), len(scores)])
        for start, end in pairwise(cuts):
            buckets, ends = runs_of(letters, start, end)
            sums = np.add.reduceat(self._weights.take(buckets), ends[:-1], dtype=float)
            scores[start:end] = sums / np.sqrt(np.diff(ends) + self.pivot)
        return np.asarray(scores[letters.index] - self.middle)

    @cached_property
    def _weights(self) -> NDArray[np.float32]:
        weights = np.zeros(BUCKETS + OF_SHAPE, np.float32)
        weights[unpacked(self.buckets, "<u4")] = unpacked(self.weights, "<f2")
        return weights


def phrases_in(text: str) -> dict[str, str]:
    """Each run of a few words, in lower case and as written."""
    words, found = [*_WORD.finditer(text)], dict[str, str]()
    for at, first in enumerate(words):
        most = LONGEST_PHRASE * (2 if re.match(f"[{_UNSPACED}]", first[0]) else 1)
        for last in words[at : at + most]:
            phrase = text[first.start() : last.end()]
            if _BREAK.search(phrase):
                break
            if len(phrase.encode(errors="replace")) > 2:
                found.setdefault(phrase.casefold(), phrase)
    return found


def runs_of(letters: Letters, start: int = 0, end: int | None = None) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The buckets of some of the texts, once each and one text after another, and where each text's start and end."""
    edges = letters.edges[start : None if end is None else end + 1]
    return _runs(letters.folded, letters.kinds, edges)


@kernel
def _runs(
    folded: NDArray[np.uint32], kinds: NDArray[np.uint8], edges: NDArray[np.int64]
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    texts = len(edges) - 1
    buckets = np.empty(2 * LONGEST_RUN * (edges[-1] - edges[0] + 2 * texts), np.uint32)
    ends, met, count = np.zeros(texts + 1, np.int64), np.zeros(BUCKETS + OF_SHAPE, np.int32), 0
    for text in range(texts):
        for shape in range(2):
            recent, last = np.uint64(0), -1  # the latest letters, 16 bits each
            for at in range(edges[text] - 1, edges[text + 1] + 1):
                letter = 2  # before and after the text
                if edges[text] <= at < edges[text + 1]:
                    letter = 3 + kinds[at] if shape and kinds[at] <= SPACE else folded[at]
                if shape and letter == last == 3 + SMALL:
                    continue
                recent, last = recent << np.uint64(16) | np.uint64(letter & 0xFFFF), letter
                for length in range(LONGEST_RUN):
                    run = recent << np.uint64(16 * length) >> np.uint64(16 * length)
                    mixed = (run ^ run >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(46)
                    bucket = BUCKETS + np.int64(mixed) % OF_SHAPE if shape else np.int64(mixed)
                    if met[bucket] != text + 1:
                        met[bucket], buckets[count] = text + 1, bucket
                        count += 1
        ends[text + 1] = count
    return buckets[:count], ends
