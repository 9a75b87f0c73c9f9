"""Limits on connections, which an app cannot see.

uvicorn has no deadline for headers or for reading an answer, and its `limit_concurrency` leaves idle connections open
while it refuses working ones.
"""

import asyncio
import json
import socket
from http import HTTPStatus
from typing import Any

import h11
from uvicorn import Config, Server
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS, ACCEPTED_AT_ONCE, MOST_QUEUED = 512, 128, 2048
"""A few batches are accepted before any connection gives way, and all must fit in the usual 1,024 open files."""
MOST_UNREAD = 32
"""Connections whose answers wait in memory for the caller to read them."""
MOST_HEADERS = 100
HEADER_SECONDS, ANSWER_SECONDS = 10, 60
READ_BYTES = 32_768
"""What one read can add to a connection's buffers. asyncio would take 256 KB."""


class BoundedServer(Server):
    def __init__(self, app: Any) -> None:
        # uvloop would pass over `get_buffer`, and an upgrade to a WebSocket would leave these limits behind.
        unused: dict[str, Any] = {"access_log": False, "proxy_headers": False, "server_header": False}
        super().__init__(
            Config(
                app, http=Connection, loop="asyncio", ws="none", backlog=ACCEPTED_AT_ONCE, log_level="warning", **unused
            )
        )

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio takes the batch for the queue's length too, and a caller who finds the queue full loses a second.
        for claimed in sockets or ():
            claimed.listen(MOST_QUEUED)


class _Flow(FlowControl):
    """Reads no further while a whole request awaits its answer. uvicorn would, and pipelined requests would pile up."""

    def __init__(self, transport: asyncio.Transport, parser: h11.Connection) -> None:
        super().__init__(transport)
        self._parser = parser

    def resume_reading(self) -> None:
        if self._parser.their_state is not h11.DONE:
            super().resume_reading()


class Connection(H11Protocol, asyncio.BufferedProtocol):
    """The deadline for a body is the app's, which knows how to answer it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport, self.conn)
        self._heard, self._new = self.loop.time(), True
        self.loop.call_later(0, setattr, self, "_new", False)  # runs after the next turn's reads
        self._timer = self.loop.call_later(HEADER_SECONDS, self._overdue)
        if len(self.connections) > MOST_CONNECTIONS:
            _quietest([other for other in self._all() if not other._is_computing()])._give_way()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)
        self._unset_keepalive_if_required()  # after a reset, uvicorn's timer would hold on to the buffers

    def get_buffer(self, sizehint: int) -> bytearray:
        self._buffer = bytearray(READ_BYTES)
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        data, self._buffer, self._heard = self._buffer[:nbytes], bytearray(), self.loop.time()
        self.data_received(bytes(data))

    def handle_events(self) -> None:
        super().handle_events()
        if len(self.headers or ()) > MOST_HEADERS:  # each takes 4 bytes to send, and about 100 to hold
            self.headers.clear()
            self._end(431, f"The limit is {MOST_HEADERS} headers.")

    def on_response_complete(self) -> None:
        if not self.flow.write_paused:
            self._allow(HEADER_SECONDS)
        super().on_response_complete()
        self.flow.resume_reading()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._allow(ANSWER_SECONDS)
        if len(unread := [other for other in self._all() if other.flow.write_paused]) > MOST_UNREAD:
            _quietest([other for other in unread if other is not self])._give_way()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._allow(HEADER_SECONDS)

    def _all(self) -> list[Connection]:
        return [other for other in self.connections if isinstance(other, Connection)]

    def _is_with_app(self) -> bool:
        asked = self.cycle is not None and not self.cycle.response_complete
        return asked and not self.flow.write_paused and not self.transport.is_closing()

    def _is_computing(self) -> bool:
        return self._is_with_app() and not self.cycle.more_body

    def _allow(self, seconds: float) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(seconds, self._overdue)

    def _overdue(self) -> None:
        if self._is_with_app():
            self._allow(HEADER_SECONDS)
        else:
            self._end(408, f"The headers did not arrive within {HEADER_SECONDS} seconds.")

    def _give_way(self) -> None:
        self._end(503, "Too many connections are open. Try again shortly.")

    def _end(self, status: int, detail: str) -> None:
        unanswered = self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE)
        if unanswered and not self.flow.write_paused and not self.transport.is_closing():
            self.transport.write(_refusal(status, detail))
        if self.cycle is not None:
            self.cycle.disconnected = True
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the caller to read


def _quietest(connections: list[Connection]) -> Connection:
    """One that has not yet had its turn to be read comes last."""
    return min(connections, key=lambda connection: (connection._new, connection._heard))


def _refusal(status: int, detail: str) -> bytes:
    body = json.dumps({"detail": detail})
    head = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", "content-type: application/json", "connection: close"]
    head += [f"content-length: {len(body)}", *["retry-after: 1"] * (status == 503)]
    return "\r\n".join([*head, "", body]).encode()
