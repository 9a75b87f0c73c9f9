"""A text file, packed or not, as blocks of whole lines."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from firtad.errors import FirtadError
from firtad.tables.cells.text import quoted
from firtad.tables.files.formats import packer_of
from firtad.tables.files.limits import LONGEST_LINE, check_unpacked

BLOCK = 8_000_000
"""Characters read at a time."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "gb18030"]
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

    def read(self, size: int) -> str:
        return self._stream.read(size)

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
    match = from_bytes(_in_question(sample), cp_isolation=_ENCODINGS).best()
    if match is None or (match.encoding != "utf_16" and sample.count(0) > len(sample) / 3):
        raise FirtadError(
            f"Cannot tell the encoding of {path}. Name it with --encoding (such as cp1250 or utf-16-le), or save the "
            "file as UTF-8."
        )
    return match.encoding


def _in_question(sample: bytes) -> bytes:
    """From shortly before the first byte that is not UTF-8. The library takes some valid UTF-8 for a code page."""
    try:
        sample.decode()
    except UnicodeDecodeError as error:
        return sample[sample.rfind(b"\n", 0, max(0, error.start - 200)) + 1 :]
    return b""


@contextmanager
def _open(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        yield import_module(f"compression.{packer}").open(file) if (packer := packer_of(path)) else file


def _sample(path: Path) -> bytes:
    """The first block that is not ASCII, since the only accent may come late. A packed file is measured to its end."""
    sample, size = b"", 0
    with _open(path) as file:
        while block := file.read(1 << 20) + file.readline(1 << 20):
            if len(block) % 2 and b"\0" in block[-100:]:
                block += file.read(1)  # end on a whole UTF-16 character
            check_unpacked(size := size + len(block), path)
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block
            if not sample.isascii() and not packer_of(path):
                break
    return sample
