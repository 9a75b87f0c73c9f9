"""Load `firtad serve` on loopback with single rows: requests a second, latency, memory and errors."""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firtad.bench.harness.study import Job, Options, Row, Study
from firtad.bench.harness.summary import markdown_table
from firtad.deploy.http.access import TOKEN_VARIABLE
from firtad.detector import Detector
from firtad.errors import FirtadError
from firtad.examples.claims import synthetic_claims

_REQUESTS = {1: 10_000, 8: 100_000}  # by the number of connections
_QUICK_REQUESTS, _WARM_UP, _STRETCHES = 100, 0.01, 10
_MOST_SECONDS, _ANSWER_SECONDS = 600, 10
_TOLERANCE = 1e-5


class Server(NamedTuple):
    port: int
    pid: int


class Question(NamedTuple):
    request: bytes
    score: float


def question(row: dict[str, Any], score: float) -> Question:
    head = b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    body = json.dumps({"rows": [row]}, default=str).encode()
    return Question(head % len(body) + body, score)


@contextmanager
def served(model: Path) -> Iterator[Server]:
    """The real command in a process of its own, on a free loopback port."""
    command = [sys.executable, "-c", "from firtad.cli import main; main()", "serve", str(model), "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    log = model.with_suffix(".log")  # a pipe that nobody empties would stop the server
    with log.open("wb") as output, subprocess.Popen(command, stderr=output, env=environment) as process:
        try:
            deadline = time.monotonic() + _MOST_SECONDS
            while not (address := re.search(rb"http://127\.0\.0\.1:(\d+)/", log.read_bytes())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise FirtadError(f"The server did not start. {log.read_text(errors='replace')}")
                time.sleep(0.05)
            yield Server(int(address[1]), process.pid)
        finally:
            process.kill()


def _jobs(options: Options) -> Iterator[Job]:
    for connections, requests in _REQUESTS.items():
        count, seed = _QUICK_REQUESTS if options.quick else requests, options.seeds[0]
        yield Job({"connections": connections, "seed": seed}, partial(_measure, connections, count, seed))


def _measure(connections: int, requests: int, seed: int) -> Sequence[Row]:
    claims, _, known = synthetic_claims()
    detector = Detector(random_state=seed).fit(claims, claims["claim_id"].is_in(known))
    questions = [*map(question, claims.to_dicts(), detector.decision_function(claims), strict=True)]
    with TemporaryDirectory() as folder:
        detector.save(Path(folder, "claims.firtad"))
        with served(Path(folder, "claims.firtad")) as server:
            return [asyncio.run(Load(server, questions, connections).run(requests))]


class Load:
    """Each connection sends its next request once it has the last one's answer. A wrong score counts as an error."""

    def __init__(self, server: Server, questions: list[Question], connections: int) -> None:
        self.server, self.questions, self.connections = server, questions, connections
        self.waits, self.errors, self.deadline = list[float](), 0, time.monotonic() + _MOST_SECONDS

    async def run(self, requests: int) -> Row:
        await self._stretch(range(round(requests * _WARM_UP)))
        self.waits.clear()
        memory, seconds = [megabytes(self.server.pid)], 0.0
        for part in range(_STRETCHES):
            seconds += await self._stretch(range(requests * part // _STRETCHES, requests * (part + 1) // _STRETCHES))
            memory.append(megabytes(self.server.pid))
        p50, p99, most = np.percentile(self.waits or [np.nan], [50, 99, 100]) * 1000
        return {
            "requests": len(self.waits),
            "errors": self.errors,
            "requests_a_second": round(len(self.waits) / seconds),
            **{name: round(float(wait), 2) for name, wait in {"p50_ms": p50, "p99_ms": p99, "max_ms": most}.items()},
            **{"first_mb": memory[0], "halfway_mb": memory[_STRETCHES // 2], "last_mb": memory[-1]},
            "peak_mb": max(memory),
        }

    async def _stretch(self, numbers: range) -> float:
        pending, start = iter(numbers), time.perf_counter()
        await asyncio.gather(*(self._connection(pending) for _ in range(self.connections)))
        return time.perf_counter() - start

    async def _connection(self, pending: Iterator[int]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
        try:
            while time.monotonic() < self.deadline and (number := next(pending, None)) is not None:
                asked, start = self.questions[number % len(self.questions)], time.perf_counter()
                writer.write(asked.request)
                async with asyncio.timeout(_ANSWER_SECONDS):
                    head = (await reader.readuntil(b"\r\n\r\n")).lower()
                    body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                self.waits.append(time.perf_counter() - start)
                good = head.startswith(b"http/1.1 200")
                self.errors += not (good and abs(json.loads(body)["rows"][0]["score"] - asked.score) <= _TOLERANCE)
        except OSError, EOFError:  # a lost connection, or no answer in time
            self.errors += 1
        finally:
            writer.close()


def megabytes(pid: int) -> float:
    """Resident memory, as Linux counts it."""
    return round(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6, 1)


def _report(rows: pl.DataFrame, out: Path) -> str:
    table = rows.drop("seed")
    return (
        "# The server on loopback\n\nOne row a request. The client runs on the same machine, and checks every score. "
        f"A run stops after {_MOST_SECONDS} seconds.\n\n"
        + markdown_table([name.replace("_", " ") for name in table.columns], table.rows())
    )


STUDY = Study(_jobs, _report, serial=True)
