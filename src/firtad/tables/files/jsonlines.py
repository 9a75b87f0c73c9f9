"""JSON Lines, in batches. A first pass finds every key and its type, so that all batches have the same columns."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from firtad.errors import EmptyTable, FirtadError
from firtad.tables.cells.text import quoted, unique_names
from firtad.tables.files.limits import check_cells, check_width
from firtad.tables.files.textfile import TextFile, open_text, split_lines

_BATCH_CELLS = 1_000_000
_LONGEST_PATH = 1_000


def read_json_lines(path: Path, encoding: str | None, notes: list[str]) -> Iterator[pl.DataFrame]:
    kinds: dict[str, set[type]] = {}
    with open_text(path, encoding, []) as file:
        for record in _records(file):
            for key, value in record.items():
                kind = str if type(value) is int and abs(value) > 2**53 else type(value)  # a long id
                kinds.setdefault(key, set()).add(kind)
            check_width(len(kinds), path)
    if not kinds:
        raise EmptyTable(f"{path} is empty.")
    with open_text(path, encoding, notes) as file:
        batch: list[dict[str, Any]] = []
        for record in _records(file):
            if len(batch) * len(kinds) >= _BATCH_CELLS:
                yield _frame(batch, kinds, path)
                batch = []
            batch.append(record)
        yield _frame(batch, kinds, path)


def _records(file: TextFile) -> Iterator[dict[str, Any]]:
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
