"""What an output may not replace."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from firtad.errors import FirtadError, as_typed
from firtad.groups.sql import MARK
from firtad.model.heading import is_model
from firtad.tables.files.atomic import check_replaceable
from firtad.tables.files.formats import format_of, known_format, readable_as
from firtad.tables.files.opening import sheets_of
from firtad.tables.reading import read_batches
from firtad.triage.verdicts import holds_verdicts

Kind = Literal["list", "model", "report", "rules", "export"]


def check_outputs(outputs: Sequence[tuple[Path, Kind]], inputs: Sequence[Path]) -> None:
    """An output may replace only an earlier output of its own kind, and none that holds verdicts."""
    check_paths([path for path, _ in outputs], inputs)
    for path, kind in outputs:
        _spare_verdicts(path)
        _check_name(path, kind)
        check_replaceable(path, *_OURS[kind])


def check_paths(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse an output that is an input or another output, or that has no folder to go in."""
    for position, path in enumerate(outputs):
        try:
            with suppress(FileNotFoundError):
                path.stat()  # unlike exists(), it tells of a name that is too long or a folder that is closed
            if any(_same(path, other) for other in inputs):
                raise FirtadError(f"{path} is an input, and writing to it would destroy it. Choose another name.")
            for folder in (other for other in inputs if other.is_dir() and readable_as(path)):
                if path.resolve().is_relative_to(folder.resolve()):
                    raise FirtadError(f"{path} would become a part of the table in {folder}. Write it elsewhere.")
            if any(_same(path, other) for other in outputs[:position]):
                raise FirtadError(f"Two outputs are both {path}. Give each a name of its own.")
            if path.exists() and not path.is_file():
                raise FirtadError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
            if not path.parent.is_dir():
                raise FirtadError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
        except OSError as error:
            raise FirtadError(f"Cannot write {path}: {error.strerror}. Choose another name.") from error


def _same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def _spare_verdicts(path: Path) -> None:
    if not (path.is_file() and path.stat().st_size and known_format(path)):
        return
    try:
        filled = holds_verdicts(path)
    except FirtadError as error:
        raise FirtadError(
            f"{path} exists and cannot be read, so it may hold verdicts. Choose another name, or delete it. ({error})"
        ) from error
    if filled:
        raise FirtadError(
            f"{path} holds filled-in verdicts, which writing would destroy. Choose another name. "
            f"To learn from them, add --verdicts {as_typed(path)}."
        )


def _check_name(path: Path, kind: Kind) -> None:
    if kind == "list":
        format_of(path)
    elif kind == "report" and path.suffix.lower() not in (".html", ".htm"):
        raise FirtadError(f"A report is a web page, so its name must end in .html. Try {path.stem}.html.")
    elif kind == "rules" and path.suffix.lower() != ".sql":
        raise FirtadError(f"The rules are a query, so their file's name must end in .sql. Try {path.stem}.sql.")
    elif known_format(path):
        suffix = "firtad" if kind == "model" else "onnx"
        raise FirtadError(f"{path} is named like a table, but would hold a model. Try {path.stem}.{suffix}.")


def _is_list(path: Path) -> bool:
    """More sheets in a workbook are the user's own work."""
    return len(sheets_of(path)) == 1 and {"score", "p_value", "flagged"} <= set(next(read_batches(path)).frame.columns)


def _holds(mark: bytes, within: int, path: Path) -> bool:
    with path.open("rb") as file:
        return mark in file.read(within)


_OURS: dict[Kind, tuple[str, Callable[[Path], bool]]] = {
    "list": ("a list or a file of scores", _is_list),
    "model": ("a model", is_model),
    "report": ("a report", partial(_holds, b"<title>Anomaly scan of ", 1000)),
    "rules": ("a file of rules", partial(_holds, MARK.encode(), 100)),
    "export": ("an ONNX export", partial(_holds, b"\x12\x06firtad", 20)),  # the producer's name
}
