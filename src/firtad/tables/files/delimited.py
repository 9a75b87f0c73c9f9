"""CSV and TSV, in batches of text cells.

Polars parses each block that is plainly well formed. The csv module, which can name a line, parses the others.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.cells.text import quoted, unique_names
from firtad.tables.files import layout
from firtad.tables.files.dialect import FIELDS, find_dialect
from firtad.tables.files.formats import readable_as
from firtad.tables.files.limits import LONGEST_CELL, check_cells, check_padding, check_width, long_cell
from firtad.tables.files.records import COMMENTS, EMPTY, RULES, Records, Skipped
from firtad.tables.files.textfile import TextFile, open_text, split_lines

_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)
_HEAD_SIZE = 500_000
_MOST_PADDING = 1_000_000
"""Cells in a batch that its lines do not write."""
_COMMENT = re.compile(r"#(?![0-9]|[A-Z/0]+[!?]?$)")  # neither order #1001 nor #N/A
_BLANK = " \t\r\n\x1a"


def read_delimited(path: Path, encoding: str | None, notes: list[str]) -> Iterator[pl.DataFrame]:
    """The table's records, in at least one batch."""
    with open_text(path, encoding, notes) as file:
        parser, kept = _Parser(file), None
        unused = [parser]

        def rows(skipped: Skipped) -> Iterator[pl.DataFrame]:
            if unused:
                yield from unused.pop().frames(skipped)
            else:
                with open_text(path, encoding, []) as again:
                    yield from _Parser(again).frames(skipped)

        for frame in Records(rows, parser.header).batches(notes):
            filled = [at for at in parser.unnamed if frame[:, at].count()]
            if kept is None:
                kept = [at for at in range(frame.width) if at in filled or at not in parser.unnamed]
            for name in (parser.names[at] for at in filled if at not in kept):
                parser.note(name, f"Left out {name}, which has no name and is empty in the first rows.")
            yield parser.named(frame[:, kept])


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


class _Parser:
    def __init__(self, file: TextFile) -> None:
        self.file = file
        self._noted: set[str] = set()
        self._first = file.block().lstrip("\ufeff")
        declared = _SEP_LINE.match(self._first)
        self._first = self._first[declared.end() if declared else 0 :]
        self._line = 2 if declared else 1  # the number of the next block's first line
        self.names: list[str] = []
        self._padding = self._characters = 0
        self._skipped = Counter[str]()  # lines dropped before they were widened to rows
        head = split_lines(self._first[:_HEAD_SIZE])
        if len(self._first) > _HEAD_SIZE:  # the last line is cut short; very long lines need a wider look
            head = head[:-1] if len(head) > 10 else split_lines(self._first)[:10]
        sample, is_log = "".join(head[: layout.HEAD_ROWS]), readable_as(file.path) == "log"
        self.dialect = find_dialect(sample, declared[1] if declared else None, is_log=is_log)
        with _long_cells():
            self._find_table(head)

    def note(self, kind: str, text: str) -> None:
        if kind not in self._noted:
            self._noted.add(kind)
            self.file.notes.append(text)

    def named(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Until now columns went by their position, as Polars takes a name such as * for a pattern."""
        frame.columns = [self.names[int(position)] for position in frame.columns]
        check_cells(frame, self.file.path)
        return frame

    def _find_table(self, head: list[str]) -> None:
        records = list(islice(self._records(head, more=False), layout.HEAD_ROWS))
        rows = [[cell.strip() for cell in row] if self.dialect.padded else row for _, row in records]
        check_width(max(map(len, rows), default=0), self.file.path)
        if not any(cell.strip() for row in rows for cell in row):
            raise EmptyTable(f"{self.file.path} is empty, or starts with over {layout.HEAD_ROWS} empty lines.")
        found = self._declared(head, records) or layout.find_layout(rows)
        self.header = found.header
        self.file.notes += found.notes
        body = [row for row in rows[found.start :] if any(row) and not layout.is_rule(row)]
        self._has_comments = sum(bool(_COMMENT.match(row[0])) for row in body) <= len(body) / 2
        usual = max(Counter(map(len, body)).items(), key=lambda item: item[::-1], default=(0, 0))[0]
        given = self.header or [""] * usual
        if not any(any(row[len(given) :]) for row in body):  # a separator ends every line but the header
            given = given + [""] * (usual - len(given))
        self.names = unique_names(given)
        self.unnamed = {at for at, text in enumerate(given) if self.header and not text.strip()}
        skipped = records[found.start][0] if found.start < len(records) else len(head)
        self._first = self._first[sum(map(len, head[:skipped])) :]
        self._line += skipped

    def _declared(self, head: list[str], records: list[tuple[int, list[str]]]) -> layout.Layout | None:
        """A log's own list of its columns, among the comments that open it."""
        start = next((at for at, (line, _) in enumerate(records) if head[line].strip()[:1] not in "#"), len(records))
        for line in (head[line] for line, _ in records[:start]):
            if fields := FIELDS.match(line):
                return layout.Layout(line[fields.end() :].split(), start, [])
        return None

    def frames(self, skipped: Skipped) -> Iterator[pl.DataFrame]:
        self._skipped = skipped.counts
        for frame in self._frames():
            yield frame.select(pl.all().str.strip_chars().replace("", None)) if self.dialect.padded else frame

    def _frames(self) -> Iterator[pl.DataFrame]:
        block, self._first = self._first, ""
        while True:
            self._characters += len(block)
            if not block.lstrip(_BLANK + self.dialect.separator):
                lines = block.count("\n") + block.count("\r") - block.count("\r\n") + (block[-1:] not in "\r\n")
                self._skipped[EMPTY] += lines
                self._line += lines
                yield self._frame([])
            elif (frame := self._well_formed(block)) is not None:
                yield frame
            else:
                yield from self._line_by_line(split_lines(block))
            if not (block := self.file.block()):
                return

    def _well_formed(self, block: str) -> pl.DataFrame | None:
        separator, has_quotes = self.dialect.separator, '"' in block
        if self.dialect.spaced or self.dialect.escape or not separator.isascii() or not block.endswith("\n"):
            return None
        mark = rf"\x{ord(separator):02x}"
        grammar = rf'\A(?:(?:"(?:[^"]|"")*"|[^"{mark}\r\n]*)(?:{mark}|\r?\n))*\z'
        if (has_quotes or "\r" in block) and not pl.Series([block]).str.contains(grammar)[0]:
            return None
        # A header of our own fixes the width, and keeps Polars from taking the first bytes for a compression mark.
        data = (separator.join(map(str, range(len(self.names)))) + "\n" + block).encode()
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) - 1
        if lines * len(self.names) > len(block) + _MOST_PADDING:  # Polars would widen each short line to a full row
            return None
        try:
            frame = pl.read_csv(data, separator=separator, infer_schema=False)
        except pl.exceptions.PolarsError:
            return None
        if has_quotes:
            frame = frame.select(pl.all().replace("", None))
        if frame[:, -1].has_nulls():  # Polars fills up a short row without a word
            inside = sum(column.str.count_matches(separator, literal=True).sum() for column in frame if has_quotes)
            if block.count(separator) - inside != len(frame) * (frame.width - 1):
                return None
        self._line += lines
        if lines > len(frame):
            self._check_spans(frame)
        return frame

    def _line_by_line(self, lines: list[str]) -> Iterator[pl.DataFrame]:
        records, more = self._records(lines, more=True), True
        while more:
            with _long_cells():
                rows, more = self._rows(records)
            frame = self._frame(rows)
            if any("\n" in text or "\r" in text for text in map("".join, rows)):
                self._check_spans(frame)
            yield frame
        self._line += len(lines)

    def _rows(self, records: Iterator[tuple[int, list[str]]]) -> tuple[list[list[str]], bool]:
        """The next rows at full width, and whether more may follow."""
        width, rows, padding = len(self.names), list[list[str]](), 0
        for at, row in records:
            if len(row) != width:
                if kind := self._no_row(row, self._line + at):
                    self._skipped[kind] += 1
                    continue
                self._check_width(row, self._line + at)
                padding += max(0, width - len(row))
                row = (row + [""] * width)[:width]
            rows.append(row)
            if padding > _MOST_PADDING:
                self._padding += padding
                check_padding(self._padding, self._characters, self._line + at, self.file.path)
                return rows, True
        return rows, False

    def _no_row(self, row: list[str], line: int) -> str:
        """What a line of the wrong width is, if it is no row at all."""
        if not "".join(row).strip(_BLANK):
            return EMPTY
        if FIELDS.match(text := " ".join(row)) and text.split()[1:] != self.header:
            raise FirtadError(f"Line {line:,} of {self.file.path.name} names other columns. Split the file there.")
        return COMMENTS if self._has_comments and _COMMENT.match(row[0]) else RULES if layout.is_rule(row) else ""

    def _frame(self, rows: list[list[str]]) -> pl.DataFrame:
        columns = zip(*rows, strict=True) if rows else [()] * len(self.names)
        frame = pl.DataFrame([pl.Series(str(at), cells, pl.String) for at, cells in enumerate(columns)])
        return frame.select(pl.all().replace("", None))

    def _check_width(self, row: list[str], line: int) -> None:
        width = len(self.names)
        problem = f"Line {line:,} of {self.file.path.name} has {len(row):,} cells, but the table has {width:,} columns."
        if self.dialect.separator == " ":
            raise FirtadError(f"{problem} A log needs the same fields in each line, or key=value pairs, or JSON.")
        if any(cell.strip() for cell in row[width:]):
            raise FirtadError(f"{problem} Put quotation marks around cells that hold {quoted(self.dialect.separator)}.")
        # A single cell is a remark, or plainly all that the row has. Unnamed columns are mostly spare separators.
        if sum(bool(cell.strip()) for cell in row) > 1 and not width - len(self.unnamed) <= len(row) < width:
            self.note("width", f"{problem} Such rows are filled from the left: check that their cells line up.")

    def _check_spans(self, frame: pl.DataFrame) -> None:
        if frame.width > 2:
            for column in frame:
                inside = column.str.count_matches(self.dialect.separator, literal=True)
                breaks = column.str.count_matches(r"\r\n?|\n")
                if len(cells := column.filter((breaks > 0) & (inside >= breaks * (frame.width - 1)))):
                    text = (
                        f"The quoted cell {quoted(cells[0])} spans lines that look like rows, and is read as one cell."
                    )
                    self.note("span", f"{text} If they are rows, remove the stray quotation marks.")

    def _records(self, lines: list[str], *, more: bool) -> Iterator[tuple[int, list[str]]]:
        """Each record with the position of its first line. `lines` grows if the last record goes on beyond it."""
        at, end = 0, len(lines)
        while at < end:
            start = at
            reader = csv.reader(self._onward(lines, start, more), strict=True, **self.dialect.options())
            try:
                for row in reader:
                    yield at, row
                    if (at := start + reader.line_num) >= end:
                        return
            except csv.Error:
                yield at, self._stray_quote(lines[at], self._line + at)
                at, end = at + 1, len(lines)

    def _onward(self, lines: list[str], start: int, more: bool) -> Iterator[str]:
        yield from (lines[at] for at in range(start, len(lines)))
        while more and (line := self.file.line()):
            lines.append(line)
            yield line

    def _stray_quote(self, line: str, number: int) -> list[str]:
        """A line with a quotation mark that is never closed, or closed in mid-cell, is one row if its width fits."""
        text, separator = line.rstrip("\r\n"), self.dialect.separator
        if len(text) > LONGEST_CELL:
            raise long_cell(f"line {number:,} of {self.file.path}")
        mark = re.escape(separator)
        cells = re.findall(rf'(?: *"((?:[^"]|"")*)" *|([^{mark}]*)){mark}', text + separator)
        if self.names and len(cells) != len(self.names):
            raise FirtadError(
                f"Line {number:,} of {self.file.path.name} has a quotation mark that is not closed: {quoted(text)}. "
                'Close it, or write a mark inside a quoted cell as "".'
            )
        return [inside.replace('""', '"') or bare for inside, bare in cells]
