"""Reading bodies, within one budget for all the requests that are arriving, waiting or being scored."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from firtad.deploy.http.api import MOST_BYTES, TooLarge

SMALL_BYTES = 16_000
"""A body up to this size always finds room. It is scored at once, since handing it to a thread takes about as long."""
MOST_HELD = 64_000_000
BODY_SECONDS = 60


class Bodies:
    """Only bytes that have arrived count. When there are too many, the upload that has been quiet longest gives way,
    so stalled ones cannot keep the others out."""

    def __init__(self) -> None:
        self._held = 0
        self._arriving: dict[asyncio.Timeout, bytearray] = {}  # by its deadline, the quietest first

    @asynccontextmanager
    async def held(self, request: Request) -> AsyncIterator[bytearray]:
        _check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            await self._read(request, body)
            yield body
        finally:
            self._release(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        deadline = asyncio.timeout(BODY_SECONDS)
        self._arriving[deadline] = body
        try:
            async with deadline:
                async for chunk in request.stream():
                    self._add(deadline, chunk)
        except (TimeoutError, ClientDisconnect) as error:
            if deadline not in self._arriving:
                raise _no_room() from error
            raise HTTPException(408, f"The whole body did not arrive within {BODY_SECONDS} seconds.") from error
        finally:
            self._arriving.pop(deadline, None)

    def _add(self, deadline: asyncio.Timeout, chunk: bytes) -> None:
        if (body := self._arriving.pop(deadline, None)) is None:  # it gave way just as this chunk came
            raise _no_room()
        _check_size(len(body) + len(chunk))
        small = len(body) + len(chunk) <= SMALL_BYTES
        self._make_room(len(chunk), over=SMALL_BYTES)
        if small:  # a single row that comes in two parts never gives way to a large body
            self._make_room(len(chunk), over=0)
        elif self._held + len(chunk) > MOST_HELD:
            raise _no_room()
        body += chunk
        self._held += len(chunk)
        self._arriving[deadline] = body

    def _make_room(self, size: int, over: int) -> None:
        """Drops uploads that hold more than `over` bytes, until `size` more fit."""
        while self._held + size > MOST_HELD:
            deadline = next((deadline for deadline, body in self._arriving.items() if len(body) > over), None)
            if deadline is None:
                return
            self._release(self._arriving.pop(deadline))
            if not deadline.expired():
                deadline.reschedule(0)  # wakes its request

    def _release(self, body: bytearray) -> None:
        self._held -= len(body)
        body.clear()


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLarge(f"The body is over the limit of {MOST_BYTES:,} bytes. Send fewer rows at a time.")


def _no_room() -> HTTPException:
    detail = f"The server holds its limit of {MOST_HELD:,} bytes of requests. Try again shortly."
    return HTTPException(503, detail, {"Retry-After": "1"})
