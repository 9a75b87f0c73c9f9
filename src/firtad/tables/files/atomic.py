"""Replace a file whole or not at all, and leave it no more open than the files that it was made from."""

import os
import secrets
import signal
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from firtad.errors import FirtadError

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def atomic_path(path: str | Path, made_from: Iterable[Path] = ()) -> Iterator[Path]:
    """A temporary path beside `path`, which replaces it once the block ends well and the bytes are on disk."""
    target = Path(os.path.realpath(path))  # write through a link, so that the link survives
    if target.exists() and not target.is_file():
        raise FirtadError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
    if target.exists() and not target.stat().st_mode & 0o222:  # a rename would get round that
        raise FirtadError(f"Cannot write {path}: it is read-only. Nothing was changed. Make it writable.")
    temporary = target.with_name(f".firtad-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        with _unwinding():
            try:
                _create(temporary, target, [source.stat() for source in made_from if source.exists()])
                yield temporary
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
                temporary.replace(target)
            finally:
                with suppress(OSError):
                    temporary.unlink()
    except OSError as error:
        raise FirtadError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed. Check that the folder exists and "
            "has room, and that the file is not open in another program."
        ) from error


def check_replaceable(path: Path, what: str, is_ours: Callable[[Path], bool]) -> None:
    """An output may replace only an earlier one of its own kind."""
    try:
        foreign = path.is_file() and path.stat().st_size and not is_ours(path)
    except OSError as error:
        raise FirtadError(f"Cannot write {path}: {error.strerror}. Choose another name.") from error
    if foreign:
        raise FirtadError(
            f"{path} exists and is not {what} that firtad wrote, so writing would destroy it. "
            "Choose another name, or delete it."
        )


def _create(temporary: Path, target: Path, sources: list[os.stat_result]) -> None:
    """The file is never wider open than it ends up, since a reader who gets in early can stay."""
    # A private target stays private.
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o666
    for source in sources:
        mode &= 0o700 | source.st_mode
    temporary.touch(mode, exist_ok=False)
    made = temporary.stat()
    if any(source.st_gid != made.st_gid and not source.st_mode & stat.S_IROTH for source in sources):
        temporary.unlink()  # its group is not the one that may read the source
        temporary.touch(mode & 0o700, exist_ok=False)
    elif target.exists():
        temporary.chmod(mode)  # whatever the umask


class _Stopped(BaseException):
    pass


@contextmanager
def _unwinding() -> Iterator[None]:
    """A signal that would end the process at once ends it after the block's clean-up instead."""

    def stop(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise _Stopped

    received: list[int] = []
    on_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _STOPS if on_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, stop)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
