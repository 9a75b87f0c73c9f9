"""Replace a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firtad.errors import FirtadError


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A temporary path beside `path`, which replaces it once the block ends well and the bytes are on disk."""
    target = Path(os.path.realpath(path))  # write through a link, so that the link survives
    if target.exists() and not target.is_file():
        raise FirtadError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    temporary = target.with_name(f".firtad-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        temporary.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, temporary)  # a private file stays private, and a read-only one is refused
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise FirtadError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed. Check that the folder exists and "
            "has room, and that the file is not open in another program."
        ) from error
