"""Callers that stall, crowd the server or never read, on a server in this process whose limits are made small."""

import asyncio
import json
import select
import socket
import threading
import time
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest
from fastapi import Response

from firtad.cli.listening import listening
from firtad.deploy.http import bodies, connections
from firtad.deploy.http.server import scoring_app
from firtad.reasons.explainer import Explainer

PATIENCE, SHORT = 60, 0.2
POST = b"POST /score HTTP/1.1\r\nHost: localhost\r\n"
HEALTH, HUGE = (b"GET /%s HTTP/1.1\r\nHost: localhost\r\n\r\n" % path for path in (b"health", b"huge"))


class Site:
    def __init__(self, model, stack):
        self.row, self.stack = dict.fromkeys(column.name for column in model.schema.inputs), stack
        self.app = scoring_app(model)
        self.app.get("/huge")(lambda: Response(bytes(8_000_000)))  # more than the system's buffers take
        self.server, claimed = connections.BoundedServer(self.app), stack.enter_context(listening("127.0.0.1", 0))
        self.server.config.timeout_keep_alive, self.server.config.timeout_graceful_shutdown = 10 * PATIENCE, 1
        self.address, self.open = claimed.getsockname(), self.server.server_state.connections
        thread = threading.Thread(target=self.server.run, args=([claimed],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, self.server, "should_exit", True)

    def send(self, data=b""):
        caller = self.stack.enter_context(socket.create_connection(self.address, PATIENCE))
        caller.sendall(data)
        return caller

    def request(self, padding=0, **fields):
        body = json.dumps({"rows": [self.row], **fields}).encode() + b" " * padding
        return POST + b"Content-Length: %d\r\n\r\n" % len(body) + body

    def answers(self):
        return [status(self.send(data)) for data in (HEALTH, self.request())] == [200, 200]


@pytest.fixture
def site(detector, monkeypatch):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 10 * PATIENCE)
    monkeypatch.setattr(connections, "ANSWER_SECONDS", 10 * PATIENCE)
    with ExitStack() as stack:
        yield Site(detector.model_, stack)


@pytest.fixture
def explaining(site, monkeypatch):
    """Holds the slow thread, from the first event until the second."""
    begun, released = threading.Event(), threading.Event()
    monkeypatch.setattr(Explainer, "reasons", lambda *given: [[str(begun.set() or released.wait(PATIENCE))]])
    yield begun, released
    released.set()


def status(caller):
    with HTTPResponse(caller) as answer:
        answer.begin()
        answer.read()
        return answer.status


def answered(callers):
    return select.select(callers, [], [], 0)[0]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("sent", [b"", POST], ids=["nothing", "half"])
@pytest.mark.parametrize("second", [False, True])
def test_headers_have_a_deadline(site, monkeypatch, sent, second):
    if second:
        caller = site.send()
        wait_until(lambda: site.open)
    monkeypatch.setattr(connections, "HEADER_SECONDS", SHORT)
    if second:
        caller.sendall(HEALTH + sent)
    else:
        caller = site.send(sent)
    with caller.makefile("rb") as stream:
        assert stream.read().split(b"HTTP/1.1 ")[1 + second].startswith(b"408")


@pytest.mark.parametrize("start", [POST + b"X: ", POST + b"Content-Length: 9000000\r\n\r\n"], ids=["head", "refused"])
def test_trickling_does_not_put_the_deadline_off(site, monkeypatch, start):
    monkeypatch.setattr(connections, "HEADER_SECONDS", SHORT)
    caller = site.send(start)
    with pytest.raises(ConnectionError):
        wait_until(lambda: caller.sendall(b"x"))


def test_the_deadline_for_headers_spares_a_slow_body_and_a_slow_answer(site, explaining, monkeypatch):
    wait_until(lambda: site.server.started)
    monkeypatch.setattr(connections, "HEADER_SECONDS", 1)
    request = site.request(reasons=True)
    uploading, waiting = site.send(request[:-5]), site.send(request)
    assert status(site.send()) == 408
    uploading.sendall(request[-5:])
    explaining[1].set()
    assert status(uploading) == status(waiting) == 200


def test_a_body_has_a_deadline(site, monkeypatch):
    monkeypatch.setattr(bodies, "BODY_SECONDS", SHORT)
    assert status(site.send(site.request()[:-1])) == 408


@pytest.mark.parametrize("sent", [b"", POST, POST + b"Content-Length: 9\r\n\r\n"], ids=["idle", "head", "body"])
def test_quiet_connections_give_way_to_new_ones_and_working_ones_do_not(site, explaining, monkeypatch, sent):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 5)
    working = site.send(site.request(reasons=True))
    assert explaining[0].wait(PATIENCE)
    quiet = [site.send(sent) for _ in range(20)]
    assert site.answers()
    assert len(site.open) <= 5
    assert [*map(status, answered(quiet))] == [503] * 18
    explaining[1].set()
    assert status(working) == 200


def test_headers_are_limited_in_number(site):
    assert status(site.send(POST + b"a:\r\n" * connections.MOST_HEADERS + b"\r\n")) == 431
    assert site.answers()


@pytest.mark.parametrize("size", [1000, 30_000])
@pytest.mark.parametrize("framing", [b"Content-Length: 65536\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n10000\r\n"])
def test_stalled_uploads_share_a_budget_and_give_way(site, monkeypatch, framing, size):
    monkeypatch.setattr(bodies, "MOST_HELD", 4 * size)
    stalled = [site.send(POST + framing + b" " * size) for _ in range(10)]
    wait_until(lambda: len(answered(stalled)) == 6)
    assert {*map(status, answered(stalled))} == {503}
    assert site.answers()
    for _ in range(3):  # each gives its bytes back
        assert status(site.send(site.request(3 * size))) == 200


def test_a_single_row_that_comes_in_parts_does_not_give_way_to_large_uploads(site, monkeypatch):
    monkeypatch.setattr(bodies, "MOST_HELD", 50_000)
    single = site.send(site.request()[:-5])
    stalled = [site.send(site.request(30_000)[:-5]) for _ in range(3)]
    wait_until(lambda: len(answered(stalled)) == 2)
    single.sendall(site.request()[-5:])
    assert status(single) == 200


def test_waiting_bodies_count_too_but_leave_room_for_single_rows(site, explaining, monkeypatch):
    monkeypatch.setattr(bodies, "MOST_HELD", 50_100)
    waiting = site.send(site.request(49_900, reasons=True))
    assert explaining[0].wait(PATIENCE)
    assert status(site.send(site.request(20_000))) == 503
    assert site.answers()
    explaining[1].set()
    assert status(waiting) == status(site.send(site.request(20_000))) == 200


@pytest.mark.parametrize("sent", [HUGE, HUGE * 3, HUGE.replace(b"1.1", b"1.0")], ids=["one", "pipelined", "closing"])
def test_reading_an_answer_has_a_deadline(site, monkeypatch, sent):
    monkeypatch.setattr(connections, "ANSWER_SECONDS", SHORT)
    caller = site.send(sent)
    wait_until(lambda: answered([caller]) and not site.open)


def test_only_a_few_unread_answers_are_kept(site, monkeypatch):
    monkeypatch.setattr(connections, "MOST_UNREAD", 2)
    callers = [site.send(HUGE) for _ in range(5)]
    wait_until(lambda: len(answered(callers)) == 5 and len(site.open) == 2)
    assert site.answers()
    assert status(site.send(HUGE)) == 200


def test_pipelined_requests_are_all_answered_without_piling_up(site):
    buffered, count = [], 40

    @site.app.post("/slow")
    async def slow(body: dict):
        await asyncio.sleep(0.001)
        buffered.extend(len(connection.conn.trailing_data[0]) for connection in site.open)

    request = site.request(5000).replace(b"/score HTTP/1.1", b"/slow HTTP/1.1\r\nContent-Type: application/json")
    caller = site.send(request * count + HEALTH.replace(b"1.1", b"1.0"))
    with caller.makefile("rb") as stream:
        assert stream.read().count(b"HTTP/1.1 200") == count + 1
    assert max(buffered) <= 2 * connections.READ_BYTES
