"""The files that paths stand for: a folder's tables at any depth, and those in a zip archive."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from firtad.errors import FirtadError
from firtad.tables.cells.text import listed
from firtad.tables.files.formats import readable_as
from firtad.tables.files.limits import check_unpacked
from firtad.tables.files.opening import readable

_HIDDEN = (".", "_", "~$")  # such as _SUCCESS, __MACOSX, and the lock of a workbook that is open
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    path: Path
    partition: dict[str, str | None]  # the columns that folders such as day=2024-01-31 stand for


class Member(Path):
    """A file in a zip archive, read in place, so that no copy of it is left on disk."""

    archive: Path
    entry: zipfile.ZipInfo

    @classmethod
    def of(cls, archive: Path, entry: zipfile.ZipInfo) -> Self:
        member = cls(archive, entry.filename.lstrip("/\\"))
        member.archive, member.entry = archive, entry
        return member

    def with_segments(self, *segments: Any) -> Any:
        return Path(*segments)

    def open(self, *_: Any, **__: Any) -> Any:
        try:
            with zipfile.ZipFile(self.archive) as archive:
                return archive.open(self.entry)
        except (RuntimeError, NotImplementedError) as error:
            raise FirtadError(f"{self} is locked with a password, or packed in a rare way. Unpack it first.") from error

    def is_file(self, **_: Any) -> bool:
        return True

    def stat(self, **_: Any) -> os.stat_result:
        """With the packed size, which the limits go by."""
        size = min(self.entry.file_size, self.entry.compress_size, self.archive.stat().st_size)
        return os.stat_result([0] * 6 + [size] + [0] * 3)


def parts_of(paths: Iterable[Path], notes: list[str]) -> list[Part]:
    parts = [part for path in paths for part in _parts(path, notes)]
    places = [os.path.realpath(part.path) for part in parts]
    if len(set(places)) < len(places):
        again = next(part.path for part, place in zip(parts, places, strict=True) if places.count(place) > 1)
        raise FirtadError(f"{again} is named twice, so its rows would count twice. Name it once.")
    return parts


def files_in(path: Path) -> list[Path]:
    """What is read of a folder; or the file itself."""
    return [path / name for name in _shown(_walk(path)) if readable_as(Path(name))] if path.is_dir() else [path]


def _parts(path: Path, notes: list[str]) -> Iterator[Part]:
    if path.is_dir():
        if (path / "_delta_log").exists() or any(path.glob("metadata/*.metadata.json")):
            raise FirtadError(f"{path} is a Delta or Iceberg table, whose files hold deleted rows too. Export it.")
        for name in _tables(path, _walk(path), notes):
            yield from (Part(part.path, part.partition | _partition(name)) for part in _parts(path / name, notes))
    elif readable_as(path) == "zip":
        with readable(path), zipfile.ZipFile(path) as archive:
            entries = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
        names = _tables(path, entries, notes)
        check_unpacked(sum(entries[name].file_size for name in names), path)
        yield from (Part(Member.of(path, entries[name]), _partition(name)) for name in names)
    else:
        yield Part(path, {})


def _walk(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise FirtadError(f"Cannot read {error.filename}: {error.strerror}.") from error

    for place, folders, files in folder.walk(on_error=refuse):
        folders[:] = [name for name in folders if _shown([name])]
        yield from ((place / name).relative_to(folder).as_posix() for name in files)


def _shown(names: Iterable[str]) -> list[str]:
    """In the order in which people count: part 2 comes before part 10."""
    shown = (
        name
        for name in names
        if not any(step.startswith(_HIDDEN) and "=" not in step for step in PurePosixPath(name).parts)
    )
    return sorted(shown, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _tables(container: Path, names: Iterable[str], notes: list[str]) -> list[str]:
    shown = _shown(names)
    tables = [name for name in shown if readable_as(Path(name))]
    if len(others := [name for name in tables if name.lower().endswith(".txt")]) < len(tables):
        tables = [name for name in tables if name not in others]  # a read-me, or the known ids
    if not tables:
        raise FirtadError(f"{container} holds no file with the extension of a table, such as .csv or .parquet.")
    if skipped := sorted(set(shown) - set(tables)):
        notes.append(f"Passed over in {container.name}: {listed(skipped, 5)}.")
    return tables


def _partition(name: str) -> dict[str, str | None]:
    pairs = (step.split("=", 1) for step in PurePosixPath(name).parts[:-1] if "=" in step[1:])
    return {unquote(column): None if value == _NO_PARTITION else unquote(value) for column, value in pairs}
