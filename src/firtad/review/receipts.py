"""What became of each change that the page asked for, so that it can find out when the reply was lost."""

import threading
from collections.abc import Callable

from firtad.errors import FirtadError


class Receipts:
    """The page gives each change a ticket of its own."""

    def __init__(self) -> None:
        self._receipts: dict[str, str | None] = {}
        self._lock = threading.Lock()

    def once(self, ticket: str, change: Callable[[], str]) -> str:
        """The receipt that `change` gives. A browser may send a request twice."""
        with self._lock:
            if ticket not in self._receipts:
                self._receipts[ticket] = change()
            if (receipt := self._receipts[ticket]) is None:
                raise FirtadError("The page had given up on that request.")
            return receipt

    def settle(self, ticket: str) -> str | None:
        """None says that the change was not made, and it stays true: a request that arrives later is refused."""
        with self._lock:
            return self._receipts.setdefault(ticket, None)
