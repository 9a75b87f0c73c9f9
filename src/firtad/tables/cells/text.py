"""When two cells, or two column names, count as the same."""

import difflib
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from functools import lru_cache

import numpy as np

from firtad.errors import UnmatchedColumn

BLANKS = frozenset(
    {"", "n/a", "na", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", "-", "--", "\u2013", "\u2014", "."}
    | {"#n/a", "#nv", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"}
)
"""Normalised texts that stand for an empty cell."""
NO_VALUE = BLANKS | {"none", "nil", "missing", "unknown"}
"""The same among numbers, dates and labels. Among categories the extra words are real answers."""
FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "ja", "oui", "si", "sí", "wahr", "vrai", "verdadero"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "nein", "non", "falsch", "faux", "falso"), 0.0),
}

# Curly quotes become straight, and invisible characters go.
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\0\u200b\u200e\u200f\u202a\u202c\u2060\ufeff\u00ad")
_WHOLE = re.compile(r"(-?\d+)\.0+")
_EXCEL_TEXT = re.compile(r'="([^"]*)"')
_SPACES = re.compile(r"\s+")

PIECE = 1_000
"""Longer text is normalised this many characters at a time: NFKC can make 18 of one, and takes quadratic time to sort
a run of accents."""
MOST_FOLDED = 2_000_000
"""Once a text has folded to this many characters, the rest is kept as written. It is twice a file's longest cell."""
SHOWN = 100
"""The most characters of a name or a value that a sentence shows."""
_OVERLAP = 32  # Unicode's stream-safe text has at most 30 accents in a row
_REMEMBERED_LETTERS = 5_000


def spell(value: object) -> str:
    """A cell as text, the same from every frame library. An empty cell gives ""."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime) and value == value:  # pandas' NaT is a datetime that differs from itself
        return str(value.date() if value.time() == time() else value.replace(tzinfo=None))
    text = str(value)
    if text in ("None", "nan", "NaN", "NaT", "<NA>"):
        return ""
    if not isinstance(value, float) or abs(value) > 1e22:
        return text
    if value.is_integer():
        return str(int(value))
    # A single-precision 0.1 arrives from some libraries as 0.10000000149011612.
    return str(np.float32(value)) if len(text) > 14 and float(np.float32(value)) == value else text


def fold(text: str) -> str:
    """Text without its letter case, Unicode form and spacing."""
    if len(text) > PIECE:
        return _fold_long(text)
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    if text.startswith('="') and (guarded := _EXCEL_TEXT.fullmatch(text)):
        text = guarded[1]
    return " ".join(text.casefold().split())


def _fold_long(text: str) -> str:
    """The same result, with no list of all the words and no copy of the whole text for each step."""
    pieces, tail, size, end = [""], "", 0, 0
    while end < len(text) and size < MOST_FOLDED:
        start, end = end, end + PIECE
        piece = unicodedata.normalize("NFKC", tail + text[start:end])
        if end < len(text):  # the next piece may begin with an accent that belongs to this one's last letter
            piece, tail = piece[:-_OVERLAP], piece[-_OVERLAP:]
        piece = _SPACES.sub(" ", piece.translate(_PLAIN).casefold())
        if piece := piece.removeprefix(" ") if pieces[-1].endswith(" ") else piece:
            pieces.append(piece)
            size += len(piece)
    folded = "".join([*pieces, tail, text[end:]] if end < len(text) else pieces)
    return (guarded[1] if (guarded := _EXCEL_TEXT.fullmatch(folded)) else folded).strip()


def normalise(value: object) -> str:
    """The key of a category or an id: 41, 41.0 and " 41" agree, while "00501" and "501" differ."""
    text = fold(spell(value))
    return whole[1] if text.endswith("0") and (whole := _WHOLE.fullmatch(text)) else text


def quoted(value: object) -> str:
    """A user's text for a message: short, on one line, with control characters escaped."""
    return repr(cut(str(spell(value)), SHOWN))


def short(text: str, most: int = SHOWN) -> str:
    """On one line, without control characters, and cut to length."""
    return cut(one_line(cut(text, 10 * most)), most)


def one_line(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def cut(text: str, most: int) -> str:
    """Long names tend to differ at an end. A checksum tells the others apart."""
    if len(text) <= most:
        return text
    tail, mark = most // 3, f" #{zlib.crc32(text.encode(errors='replace')) % 2**16:04x}"
    return f"{text[: most - tail - len(mark) - 3]}...{text[-tail:]}{mark}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"


def listed(values: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + rest


def unique_names(names: Iterable[object]) -> list[str]:
    """Blank names become column_3, and repeats become amount_2."""
    given = [name if type(name) is str else spell(name) for name in names]
    taken, used = set(given), dict[str, int]()
    if len(taken) == len(given) and all(map(str.strip, given)):
        return given
    result = []
    for position, name in enumerate(given, 1):
        stem = name if name.strip() else f"column_{position}"
        candidate = stem
        while candidate in used or (candidate != name and candidate in taken):
            used[stem] = used.get(stem, 1) + 1
            candidate = f"{stem}_{used[stem]}"
        used[candidate] = 1
        result.append(candidate)
    return result


def locate(wanted: tuple[str, ...], names: tuple[str, ...]) -> tuple[int, ...]:
    """The position of each wanted column. Letter case, spaces and underscores matter only to break a tie."""
    # The cache keeps its keys alive, so it takes no names that are far longer than the wanted ones.
    extra = sum(map(len, names)) - _REMEMBERED_LETTERS
    return (_remembered if extra <= 0 or extra <= sum(map(len, wanted)) else _locate)(wanted, names)


def _locate(wanted: tuple[str, ...], names: tuple[str, ...]) -> tuple[int, ...]:
    exact = {name: position for position, name in enumerate(names)}
    claimed = set(wanted)
    loose: dict[str, list[str]] = {_name_key(name): [] for name in wanted if name not in exact}
    for name in names if loose else ():
        if name not in claimed and (key := _name_key(name)) in loose:
            loose[key].append(name)
    positions, absent = [], []
    for name in wanted:
        matches = [name] if name in exact else loose.pop(_name_key(name), [])
        if len(matches) > 1:
            raise UnmatchedColumn(
                name, f"has {listed(matches)}, which could each be {quoted(name)}. Rename all but one."
            )
        positions += [exact[match] for match in matches]
        absent += [] if matches else [name]
    if absent:
        close = difflib.get_close_matches(absent[0], [name for name in names if name not in claimed], 1)
        hint = f"Did you mean {quoted(close[0])}?" if close else f"Its columns are {listed(names, 20)}."
        raise UnmatchedColumn(absent[0], f"has no column {listed(absent)}. {hint}")
    return tuple(positions)


_remembered = lru_cache(maxsize=32)(_locate)


def find_column(name: object, names: Iterable[str]) -> str:
    """The table's own spelling of a column that the user named."""
    names = tuple(names)
    return names[locate((spell(name),), names)[0]]


def has_column(name: str, names: Iterable[str]) -> bool:
    return _name_key(name) in map(_name_key, names)


def _name_key(name: str) -> str:
    return fold(name).replace(" ", "").replace("_", "")
