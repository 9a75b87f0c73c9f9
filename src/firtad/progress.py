"""How long jobs tell their caller where they stand. The library itself never prints."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the stage, the work done in it, and its total if that is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Progress that shows nothing."""
