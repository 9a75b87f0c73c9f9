"""Printing. Whatever a cell or a file name holds reaches the terminal as plain text, never as markup or a control."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

_PIPED_WIDTH = 120
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def console(*, stderr: bool = False) -> Console:
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = _PIPED_WIDTH
    return screen


def plain(text: str, style: str = "") -> Text:
    """Characters that would move the cursor, or that the terminal's encoding lacks, are shown as escapes."""
    shown = "".join(ascii(character)[1:-1] if _is_control(character) else character for character in text)
    encoding = Console().encoding
    return Text(shown.encode(encoding, "backslashreplace").decode(encoding), style)


def _is_control(character: str) -> bool:
    kind, direction = unicodedata.category(character), unicodedata.bidirectional(character)
    return kind in ("Cc", "Cs", "Zl", "Zp") or direction in _REORDERING


def say(text: str) -> None:
    console(stderr=True).print(plain(text), soft_wrap=True)


def note(text: str) -> None:
    console(stderr=True).print(Text("Note:", "yellow"), plain(text), soft_wrap=True)


def failure(text: str) -> None:
    console(stderr=True).print(Text("Error:", "bold red"), plain(text), soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """A callback that takes the stage, the work done and its total. The bar shows on a terminal only."""
    screen = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[count]}")
    with Progress(*columns, TimeElapsedColumn(), console=screen, transient=True, disable=not screen.is_terminal) as bar:
        current, task = "Starting", bar.add_task("Starting", total=None, count="")

        def show(stage: str, done: int, total: int | None) -> None:
            nonlocal current, task
            if stage != current:  # a task that has had a total cannot go back to having none
                bar.remove_task(task)
                current, task = stage, bar.add_task(stage, total=None, count="")
            count = f"{done / total:.0%}" if total else f"{done:,} rows" if done else ""
            bar.update(task, completed=done, total=total, count=count)

        yield show
