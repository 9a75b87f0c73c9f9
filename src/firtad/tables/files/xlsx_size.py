"""What a workbook's sheets will unpack to, found before they are loaded.

A loaded sheet is a full rectangle, however few of its cells are filled, with a copy of a shared string in each cell.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xlsxwriter.utility import xl_col_to_name

from firtad.tables.files.limits import check_rectangle, check_repeats

_CELL = 64
"""Bytes that a filled cell or a shared string takes beside its text."""
_COPIES = 3
"""Of each cell's text, while a sheet is loaded."""
_PLACE = re.compile(r"([A-Za-z]{1,7})([0-9]{1,10})")
_PLAIN_CELL = (
    r'<c r="[A-Z]{1,3}[0-9]{1,7}"( s="[0-9]+")?'
    r'(( t="[a-zA-Z]+")?(/>|></c>)| t="s"><v>[0-9]{1,9}</v></c>|( t="([bden]|str|inlineStr)")?>)'
)
_FORMULA = re.compile(rb'<c r="([A-Z]{1,3})[0-9]+"([^<>]*)><f\b[^<>]*>(?:[^<>]*</f>)?(?:<v>([^<>]*)</v>|<v ?/>)?</c>')
# Only sizes matter here. The loader accepts control characters and stray bytes in text, and expat does not.
_HARMLESS = bytes(byte if (31 < byte < 127 and byte != ord("&")) or byte in b"\t\n\r" else 95 for byte in range(256))


@dataclass
class _Extent:
    height: int = 0
    width: int = 0
    filled: int = 0
    text: int = 0


class WorkbookSize:
    """Made before the workbook is opened, as that loads its shared strings."""

    def __init__(self, archive: ZipFile, path: Path) -> None:
        self._archive, self._path = archive, path
        # Folders are ignored, so that the part that the loader takes is always among those looked at.
        self._parts = defaultdict[str, list[ZipInfo]](list)
        for member in archive.infolist():
            self._parts[_base(member.filename)].append(member)
        roots = (
            link for link in self._elements(".rels", "Relationship") if link.get("Type", "").endswith("/officeDocument")
        )
        book = _base(next(roots, {}).get("Target", "workbook.xml"))
        self._targets = defaultdict[str, list[ZipInfo]](list)
        for link in self._elements(f"{book}.rels", "Relationship"):
            self._targets[link.get("Id", "")] += self._parts[_base(link.get("Target", ""))]
        self._sheets = self._elements(book, "sheet")
        self.sheets = len(self._sheets)
        self._is_stale = any(one.get("fullCalcOnLoad") in ("1", "true") for one in self._elements(book, "calcPr"))
        self._lengths = self._string_lengths()

    def check(self, positions: dict[int, str]) -> None:
        """The sheets at these positions, with their names. They are held at once, so their sizes add up."""
        cells = filled = text = 0
        for position, name in positions.items():
            for part in self._parts_of(position):
                extent = self._plain_extent(part) or self._extent(part)
                cells, filled, text = cells + extent.height * extent.width, filled + extent.filled, text + extent.text
                last = xl_col_to_name(max(0, extent.width - 1))
                check_rectangle(cells, filled, self._path, name, f"column {last} and row {extent.height:,}")
                check_repeats(_CELL * filled + _COPIES * text, self._path)

    def unsaved_formulas(self, position: int) -> dict[str, int]:
        """By column. Programs that do not calculate leave a formula's value out, or write 0 for all of them."""
        blank, zero, others, rest = Counter[str](), Counter[str](), 0, b""
        for chunk in (chunk for part in self._parts_of(position) for chunk in self._chunks(part)):
            whole, _, rest = (rest[-(1 << 22) :] + chunk).rpartition(b"</row>")
            for column, kind, value in _FORMULA.findall(whole) if b"<f" in whole else ():
                if value == b"0" or not (value or b'"str"' in kind):
                    (zero if value else blank)[column.decode()] += 1
                else:
                    others += 1
        return blank + zero if self._is_stale and not others else blank

    def _parts_of(self, position: int) -> list[ZipInfo]:
        links = (value for key, value in self._sheets[position].items() if _local(key) == "id")
        if not (parts := [part for link in links for part in self._targets[link]]):
            raise BadZipFile(f"sheet {position} is missing")
        return parts

    def _chunks(self, part: ZipInfo) -> Iterator[bytes]:
        with self._archive.open(part) as file:
            chunk = file.read(1 << 22).lstrip(b"\xef\xbb\xbf \t\r\n")
            while chunk:
                yield chunk.translate(_HARMLESS)
                chunk = file.read(1 << 22)

    def _parse(
        self, part: ZipInfo, start: Callable[[str, dict[str, str]], None], **handlers: Callable[[str], None]
    ) -> None:
        parser = expat.ParserCreate("utf-8")
        parser.buffer_text, parser.StartElementHandler = True, start
        parser.CharacterDataHandler, parser.EndElementHandler = handlers.get("text"), handlers.get("end")
        for chunk in self._chunks(part):
            parser.Parse(chunk)
        parser.Parse(b"", True)

    def _elements(self, base: str, wanted: str) -> list[dict[str, str]]:
        found = list[dict[str, str]]()
        for part in self._parts[base]:
            self._parse(part, lambda tag, attributes: found.append(attributes) if _local(tag) == wanted else None)
        return found

    def _string_lengths(self) -> NDArray[np.int64]:
        """Of each shared string; and last the longest, which stands in for a position that is not understood."""
        lengths = array("q", [0])

        def start(tag: str, attributes: dict[str, str]) -> None:
            if _local(tag) == "si":
                lengths.append(0)
                if not len(lengths) % 10_000:
                    check_repeats(_CELL * len(lengths), self._path)
            elif (count := attributes.get("uniqueCount", "").lstrip("+")).isdecimal():  # the loader makes room for it
                check_repeats(_CELL * int(count[:20]), self._path)

        def text(data: str) -> None:
            lengths[-1] += len(data)

        for part in self._parts["sharedstrings.xml"]:
            self._parse(part, start, text=text)
        return np.append(np.array(lengths)[1:], max(lengths))

    def _plain_extent(self, part: ZipInfo) -> _Extent | None:
        """Several times quicker than the parser. It gives up unless every cell is spelled just as Excel does it."""
        extent, rest = _Extent(), b""
        for chunk in self._chunks(part):
            whole, end, rest = (rest + chunk).rpartition(b"</row>")
            xml = pl.Series([(whole + end).decode()])
            cells = xml.str.extract_all(_PLAIN_CELL)[0]
            if len(rest) > 1 << 22 or len(cells) != xml.str.count_matches(r"[<:]c[\s/>]|<!")[0]:
                return None
            shared = cells.str.ends_with("</v></c>")
            positions = cells.filter(shared).str.strip_suffix("</v></c>").str.split(">").list.last().cast(pl.Int64)
            cells = cells.filter(shared | ~(cells.str.ends_with("/>") | cells.str.ends_with("</c>")))
            places = cells.str.slice(6, 11).str.splitn('"', 2).struct[0]
            rows = places.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Int64)
            extent.width = max([extent.width, *map(_column, places.str.strip_chars_end("0123456789").unique())])
            extent.height = int(rows.to_numpy().max(initial=extent.height))
            extent.filled += len(cells)
            extent.text += int(self._lengths.take(positions.to_numpy(), mode="clip").sum())
        return None if re.search(rb"[<:]c[\s/>]", rest) else extent

    def _extent(self, part: ZipInfo) -> _Extent:
        cells = _CellWalk(self._lengths, self._path)
        self._parse(part, cells.start, text=cells.text, end=cells.end)
        return cells.extent


class _CellWalk:
    """A row or a cell that names no place comes after the one before it."""

    def __init__(self, lengths: NDArray[np.int64], path: Path) -> None:
        self.extent, self._lengths, self._path = _Extent(), lengths, path
        self._row, self._cell_row, self._column = 1, 1, 0
        self._shared, self._value = False, ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = _local(tag)
        if tag == "row" and "r" in attributes:
            self._row = _place("A" + attributes["r"])[0]
        elif tag == "c":
            self._cell_row, self._column = (
                _place(attributes["r"]) if "r" in attributes else (self._row, self._column + 1)
            )
            self._shared = attributes.get("t") == "s"
        self._value = ""

    def text(self, data: str) -> None:
        self._value = (self._value + data)[:20]

    def end(self, tag: str) -> None:
        tag, extent = _local(tag), self.extent
        if tag == "row":
            self._row, self._column = self._row + 1, 0
        elif tag in ("v", "is"):
            extent.height, extent.width = max(extent.height, self._cell_row), max(extent.width, self._column)
            extent.filled += 1
            if self._shared:
                position = int(self._value) if self._value.isdecimal() else len(self._lengths)
                extent.text += int(self._lengths[min(position, len(self._lengths) - 1)])
            if not extent.filled % 10_000:
                check_repeats(_CELL * extent.filled + _COPIES * extent.text, self._path)


def _place(reference: str) -> tuple[int, int]:
    if not (place := _PLACE.fullmatch(reference)):
        raise expat.ExpatError(f"{reference} is no place in a sheet")
    return int(place[2]), _column(place[1])


@lru_cache(maxsize=1 << 14)
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _base(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/").encode().translate(_HARMLESS).decode()).name.lower()
