"""JSON objects, or a log's lines of key=value, as rows.

A first pass finds each key and its type, so that all batches have the same columns.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.cells.text import quoted, unique_names
from firtad.tables.files.limits import LONGEST_JSON, check_cells, check_width
from firtad.tables.files.textfile import BLOCK, TextFile, open_text, split_lines

_BATCH_CELLS = 1_000_000
_LONGEST_PATH = 1_000
PAIR = re.compile(r'(?<![^\s>])([A-Za-z_][\w.-]{0,99})=(?:"((?:[^"\\]|\\.)*+)"|(\S*))')
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")


def read_objects(path: Path, form: str, encoding: str | None, notes: list[str]) -> Iterator[pl.DataFrame]:
    kinds: dict[str, set[type]] = {}
    records = {"jsonl": _lines, "json": _documents, "pairs": _pairs}[form]
    with open_text(path, encoding, []) as file:
        for record in records(file):
            for key, value in record.items():
                kind = str if type(value) is int and abs(value) > 2**53 else type(value)  # a long id
                kinds.setdefault(key, set()).add(kind)
            check_width(len(kinds), path)
    if not kinds:
        raise EmptyTable(f"{path} is empty.")
    with open_text(path, encoding, notes) as file:
        batch: list[dict[str, Any]] = []
        for record in records(file):
            if len(batch) * len(kinds) >= _BATCH_CELLS:
                yield _frame(batch, kinds, path)
                batch = []
            batch.append(record)
        yield _frame(batch, kinds, path)


def _lines(file: TextFile) -> Iterator[dict[str, Any]]:
    number = 0
    while block := file.block():
        for line in split_lines(block):
            number += 1
            if not (text := line.lstrip("\ufeff").strip()):
                continue
            try:
                record = json.loads(text, strict=False)
                if not isinstance(record, dict):
                    raise ValueError("it is not an object")
                yield _flat(record) if text.count("{") > 1 else record
            except (ValueError, RecursionError) as error:
                raise FirtadError(
                    f"Line {number:,} of {file.path.name} is not a JSON object ({getattr(error, 'msg', error)}): "
                    f"{quoted(text)}. JSON Lines has one object on each line, with no array, commas or comments "
                    "around them."
                ) from error


def _pairs(file: TextFile) -> Iterator[dict[str, Any]]:
    """What a line says outside its pairs, such as the time in front of them, is its `text`."""
    for line in (line for block in iter(file.block, "") for line in split_lines(block) if line.strip()):
        record = {key: inside or bare or None for key, inside, bare in PAIR.findall(line)}
        yield {"text": rest} | record if (rest := " ".join(PAIR.sub("", line).split())) else record


def _documents(file: TextFile) -> Iterator[dict[str, Any]]:
    """Objects in an array or one after another; or, if there is only one, those of the longest array inside it."""
    try:
        objects = _objects(file)
        if len(first := [*islice(objects, 2)]) == 1:
            arrays = {key: rows for key, rows in _flat(first[0]).items() if isinstance(rows, list)}
            tables = [key for key, rows in arrays.items() if set(map(type, rows)) == {dict}]
            if tables:
                first = arrays[key := max(tables, key=lambda key: len(arrays[key]))]
                file.notes.append(f"The rows are those under {quoted(key)} in {file.path.name}.")
        yield from map(_flat, chain(first, objects))
    except (ValueError, RecursionError) as error:
        if isinstance(error, FirtadError | UnicodeError):
            raise
        raise FirtadError(f"{file.path.name} cannot be read as JSON objects: {error}.") from error


def _objects(file: TextFile) -> Iterator[dict[str, Any]]:
    decoder, text, at, line, depth = json.JSONDecoder(strict=False), "", 0, 1, 0
    while True:
        between = _BETWEEN.match(text, at)
        assert between is not None
        at, depth = between.end(), depth + between[0].count("[") - between[0].count("]")
        try:
            found, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:  # perhaps only because the rest has not been read yet
            if len(text) - at < LONGEST_JSON and (more := file.read(max(BLOCK, len(text) - at))):
                text, at, line = text[at:] + more, 0, line + text.count("\n", 0, at)
                continue
            if at == len(text) and not depth:
                return
            too_long = f"an object is broken, or longer than the limit of {LONGEST_JSON:,} characters"
            problem = (
                too_long if len(text) - at >= LONGEST_JSON else "it is cut short" if at == len(text) else error.msg
            )
            raise ValueError(f"{problem}, in line {line + error.lineno - 1:,}") from error
        if not isinstance(found, dict):
            raise ValueError(f"{quoted(found)} is no object with a key for each column")
        at = end
        yield found


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} gives the column a.b."""
    if len(prefix) > _LONGEST_PATH:  # it is copied for each key below it
        raise ValueError(f"the keys around an object pass the limit of {_LONGEST_PATH:,} characters")
    flat = {}
    for key, value in record.items():
        flat.update(_flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _frame(records: list[dict[str, Any]], kinds: dict[str, set[type]], path: Path) -> pl.DataFrame:
    columns = []
    for name, (key, seen) in zip(unique_names(kinds), kinds.items(), strict=True):
        values, seen = [record.get(key) for record in records], seen - {type(None)}
        if seen == {bool}:
            columns.append(pl.Series(name, values, pl.Boolean))
        elif seen and seen <= {int, float}:
            columns.append(pl.Series(name, values, pl.Float64 if float in seen else pl.Int64))
        else:
            columns.append(pl.Series(name, list(map(_text, values)), pl.String))
    frame = pl.DataFrame(columns)
    check_cells(frame, path)
    return frame


def _text(value: Any) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else text.encode(errors="replace").decode()  # JSON allows half an emoji
