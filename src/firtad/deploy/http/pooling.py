"""One pass of the model for the small requests that arrive together, since ten rows cost hardly more than one."""

import asyncio
from collections.abc import Callable
from itertools import accumulate, islice
from typing import Any

from firtad.features.rows import Rows

PASS_ROWS = 10_000
"""Requests beyond this many rows wait for the next turn, so that a crowd's answers are not all in memory at once."""


class Pool:
    """It waits for nobody: a pass takes the requests of one turn of the event loop, however few they are."""

    def __init__(self, compute: Callable[[Rows], list[Any]]) -> None:
        self._compute = compute  # gives a result for each row
        self._waiting: list[tuple[Rows, asyncio.Future[list[Any]]]] = []

    async def results(self, rows: Rows) -> list[Any]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._pass)
        answer: asyncio.Future[list[Any]] = loop.create_future()
        self._waiting.append((rows, answer))
        return await answer

    def _pass(self) -> None:
        waiting = [(rows, answer) for rows, answer in self._waiting if not answer.cancelled()]
        taken = max(1, sum(total <= PASS_ROWS for total in accumulate(len(rows) for rows, _ in waiting)))
        waiting, self._waiting = waiting[:taken], waiting[taken:]
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._pass)
        try:
            results = iter(self._compute(Rows.concat([rows for rows, _ in waiting])))
        except Exception as error:  # raised in each request, which would otherwise wait for ever
            for _, answer in waiting:
                answer.set_exception(error)
        else:
            for rows, answer in waiting:
                answer.set_result([*islice(results, len(rows))])
