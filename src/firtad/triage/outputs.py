"""What an output may not replace."""

import os
from collections.abc import Sequence
from pathlib import Path

from firtad.errors import FirtadError
from firtad.tables.files.formats import known_format
from firtad.triage.verdicts import holds_verdicts


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    check_paths(outputs, inputs)
    for path in outputs:
        _spare_verdicts(path)


def check_paths(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse an output that is an input or another output, or that has no folder to go in."""
    for position, path in enumerate(outputs):
        try:
            if any(_same(path, other) for other in inputs):
                raise FirtadError(f"{path} is an input, and writing to it would destroy it. Choose another name.")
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
            f"To learn from them, add --verdicts {path}."
        )
