"""What firtad raises and warns with when the cause lies in the user's input."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# A URL that was taken for a path has lost a slash.
_PASSWORD = re.compile(r"(?i)(\w\w:[/\\]{1,2}[^\s:/\\]*:).+(?=@)|([?&;](?:password|passwd|pwd)=)[^\s&;]+")


class FirtadError(ValueError):
    """A user's mistake. The message names the cause and the remedy, and never a URL's password."""

    def __init__(self, message: str) -> None:
        super().__init__(_PASSWORD.sub(r"\1\2***", message))


class FirtadWarning(UserWarning):
    """The result stands, but the user should know something about it."""


class EmptyTable(FirtadError):
    """A file or a sheet that holds no cell."""


class TwoReadings(FirtadError):
    """A text such as 01/02/2024 that nothing settles."""


class UnmatchedColumn(FirtadError):
    """A wanted column that a table or a row lacks, or that several of its names could mean."""

    def __init__(self, column: str, problem: str) -> None:
        super().__init__(f"The table {problem}")
        self.column, self.problem = column, problem

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.column, self.problem)


@contextmanager
def needs_extra(extra: str, subject: str = "This command") -> Iterator[None]:
    """Put it around imports that the core install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FirtadError(missing_extra(extra, subject, error.name)) from error


def missing_extra(extra: str, subject: str, module: str | None) -> str:
    return f'{subject} needs {module}, which is missing. In firtad\'s folder, run: pip install ".[{extra}]"'


def as_typed(path: os.PathLike[str]) -> str:
    """For a hint to paste into a shell. cmd.exe knows no single quotes."""
    if sys.platform != "win32":
        return shlex.quote(os.fspath(path))
    return os.fspath(path) if re.fullmatch(r"[\w.:/\\-]+", os.fspath(path)) else f'"{os.fspath(path)}"'
