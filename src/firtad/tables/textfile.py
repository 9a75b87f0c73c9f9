"""A text file, gzipped or not, as blocks of whole lines."""

import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from charset_normalizer import from_bytes

from firtad.errors import FirtadError
from firtad.tables.formats import is_gzip
from firtad.tables.limits import LONGEST_LINE, check_unpacked
from firtad.tables.text import quoted

BLOCK = 8_000_000
"""Characters read at a time."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "gb18030"]
# Valid UTF-8 is UTF-8 however odd its text, and a few accents or a € look sane in every code page.
_HEAD_START = {"utf_8": 100, "cp1252": 0.6}
_SIGNATURES = {
    b"PK\x03\x04": "an xlsx workbook or a zip archive",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "gzipped",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
}


class TextFile:
    def __init__(self, path: Path, stream: io.TextIOWrapper, notes: list[str]) -> None:
        self.path, self.notes, self._stream = path, notes, stream

    def block(self) -> str:
        """The next lines, with their line ends as written; "" at the end of the file."""
        return self._stream.read(BLOCK) + self.line()

    def line(self) -> str:
        line = self._stream.readline(LONGEST_LINE)
        if len(line) == LONGEST_LINE:
            raise FirtadError(f"{self.path} has a line longer than the limit of {LONGEST_LINE:,} characters.")
        return line


def split_lines(text: str) -> list[str]:
    """str.splitlines would also split at form feeds and U+2028, which are plain text inside a cell."""
    return io.StringIO(text, newline="").readlines()


@contextmanager
def open_text(path: Path, encoding: str | None, notes: list[str]) -> Iterator[TextFile]:
    sample = _sample(path)
    for signature, kind in _SIGNATURES.items():
        if sample.startswith(signature):
            raise FirtadError(f"{path} is not text: it seems to be {kind}. Correct its extension, or save it as CSV.")
    if encoding is None:
        encoding = _encoding(sample, path)
        if encoding != "utf_8":
            notes.append(f"{path.name} was read as {encoding}. If letters look wrong, give --encoding.")
    try:
        with _open(path) as file, io.TextIOWrapper(file, encoding, newline="") as stream:
            yield TextFile(path, stream, notes)
    except UnicodeError as error:
        raise FirtadError(f"{path} is not {encoding} text throughout. Name its encoding with --encoding.") from error
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise FirtadError(f"There is no encoding {quoted(encoding)}. Try utf-8, cp1252 or cp1250.") from error


def _encoding(sample: bytes, path: Path) -> str:
    cells = [cell for cell in re.split(rb"[,;\t\r\n]", sample) if not cell.isascii()] if not sample.isascii() else []
    telling = sample if b"\0" in sample else b" ".join(cells)
    matches = from_bytes(telling, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    chaos = {name: match.chaos for match in matches for name in match.could_be_from_charset if name in _ENCODINGS}
    best = min(chaos, key=lambda name: chaos[name] - _HEAD_START.get(name, 0), default=None)
    if best is None or (best != "utf_16" and sample.count(0) > len(sample) / 3):
        raise FirtadError(
            f"Cannot tell the encoding of {path}. Name it with --encoding (such as cp1250 or utf-16-le), or save the "
            "file as UTF-8."
        )
    return best


def _open(path: Path) -> BinaryIO:
    return cast(BinaryIO, gzip.open(path) if is_gzip(path) else path.open("rb"))


def _sample(path: Path) -> bytes:
    """The first block that is not ASCII, since the only accent may come late. Gzip is measured to its end."""
    sample, size = b"", 0
    with _open(path) as file:
        while block := file.read(1 << 20) + file.readline(1 << 20):
            if len(block) % 2 and b"\0" in block[-100:]:
                block += file.read(1)  # end on a whole UTF-16 character
            check_unpacked(size := size + len(block), path)
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block
            if not sample.isascii() and not is_gzip(path):
                break
    return sample
