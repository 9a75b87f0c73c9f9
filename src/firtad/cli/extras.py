"""Naming the extra that a command needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from firtad.errors import FirtadError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put it around the imports of a command that the core install cannot run."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FirtadError(
            f"This command needs {error.name}, which is missing. In firtad's folder, run: pip install '.[{extra}]'"
        ) from error
