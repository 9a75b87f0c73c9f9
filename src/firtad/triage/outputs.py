"""What an output may not replace."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from firtad.errors import FirtadError
from firtad.tables.formats import known_format
from firtad.triage.verdicts import holds_verdicts


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, another output or a file with verdicts, or that has no folder to go in."""
    inputs = list(inputs)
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
        _spare_verdicts(path)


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
