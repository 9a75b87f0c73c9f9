"""A review scans its table after each verdict, and much of the work stays the same."""

from collections.abc import Callable, Hashable
from typing import Any, cast

MOST = 10


class Remembered:
    """The results that were last used on one table. Unless it `keeps` them, not even their keys are worked out."""

    def __init__(self, *, keeps: bool) -> None:
        self._keeps, self._made = keeps, dict[Hashable, Any]()

    def once[Made](self, key: Callable[[], Hashable], make: Callable[[], Made]) -> Made:
        if not self._keeps:
            return make()
        name = key()
        made = self._made[name] = self._made.pop(name) if name in self._made else make()
        if len(self._made) > MOST:
            del self._made[next(iter(self._made))]
        return cast(Made, made)
