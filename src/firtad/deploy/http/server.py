"""The scoring server."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, Security
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from firtad.deploy.columns import inputs_of
from firtad.deploy.http.access import Access
from firtad.deploy.http.api import Columns, Refusal, Scored, TooLarge, request_body, scored_rows
from firtad.deploy.http.bodies import SMALL_BYTES, Bodies
from firtad.deploy.http.decoding import SHAPE, decoded
from firtad.deploy.http.pooling import Pool
from firtad.deploy.http.records import BadRow, checked_columns
from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.reasons.explainer import Explainer

MOST_WAITING = 32
"""Large requests, and those for reasons, that may wait their turn."""
SERVED_VALUES = 200_000
"""The memory holds so many values of each key, or twice the model's. Those that have been silent longest give way."""


def scoring_app(model: Model, access: Access | None = None) -> FastAPI:
    access, service, bodies = access or Access(), _Service(model), Bodies()
    app = FastAPI(title="firtad", version=version("firtad"), docs_url=None, redoc_url=None)  # those pages use a CDN
    secured = [Security(HTTPBearer(auto_error=False))] if access.token else []  # describes what _Gate enforces

    @app.post(
        "/score",
        response_model=Scored,
        responses={status: {"model": Refusal} for status in (408, 413, 422, 503)},
        dependencies=secured,
        openapi_extra={"requestBody": request_body(model.schema)},
    )
    async def score(request: Request) -> Response:
        """Every row needs every column that the model uses. An empty cell is null, and other columns are ignored."""
        try:
            if request.scope["query_string"]:
                raise FirtadError(f"/score takes no query. {SHAPE}")
            async with bodies.held(request) as body:
                return await service.answer(body)
        except FirtadError as error:
            return _refused(error)
        except HTTPException as error:
            return _json({"detail": error.detail}, error.status_code, error.headers)

    @app.get("/columns", response_model=Columns, dependencies=secured)
    async def columns() -> Response:
        """The columns that the model uses."""
        used = [column._asdict() for column in inputs_of(model.schema)]
        return _json({"columns": used, "alert_rate": model.alert_rate})

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded. It needs no token."""
        return {"status": "ok"}

    app.add_middleware(_Gate, access=access, score=score)
    return app


class _Gate:
    """Stands before every route, and so before any body is read.

    It calls `score` itself, since the framework's routing takes longer than scoring a row.
    """

    def __init__(self, app: ASGIApp, access: Access, score: Callable[[Request], Awaitable[Response]]) -> None:
        self.app, self.access, self.score = app, access, score

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._refusal(scope) if scope["type"] == "http" else None
        if answer is None and (scope.get("method"), scope.get("path")) == ("POST", "/score"):
            answer = await self.score(Request(scope, receive))
        await (answer or self.app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self.access.knows_host(headers):
            return _json({"detail": "This server listens on loopback, and answers only to Host: localhost."}, 403)
        if scope["path"] != "/health" and not self.access.admits(headers):
            detail = "Send the server's token in the header Authorization: Bearer TOKEN."
            return _json({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None


class _Service:
    """Slow requests take turns on one thread, so that they do not hold up single rows and health checks."""

    def __init__(self, model: Model) -> None:
        self.model, self.explainer, self.pool = model, Explainer(model), Pool(partial(scored_rows, model))
        model.assess(model.summary.reference)  # the kernels load now, and not during the first request
        self.thread, self.waiting = ThreadPoolExecutor(1), 0
        values = max((len(run.hashes) for run in model.schema.memory.keys), default=0)
        self.stream, self.lock = model.schema.stream(max(SERVED_VALUES, 2 * values)), threading.Lock()

    async def answer(self, body: bytearray) -> Response:
        if len(body) <= SMALL_BYTES and (rows := self._plain_rows(body)) is not None:
            return _json({"rows": await self.pool.results(rows)})
        if self.waiting >= MOST_WAITING:
            raise HTTPException(503, "Too many large requests are waiting. Try again shortly.", {"Retry-After": "1"})
        self.waiting += 1
        try:
            return await asyncio.wrap_future(self.thread.submit(self._slowly, body))
        finally:
            self.waiting -= 1

    def _plain_rows(self, body: bytearray) -> Rows | None:
        """None if reasons are asked for. The decoded JSON, many times the body's size, is not held while it waits."""
        records, reasons = decoded(body)
        return None if reasons else self._rows(checked_columns(self.model.schema, records))

    def _rows(self, columns: dict[str, Sequence[Any]]) -> Rows:
        """Nothing enters the memory until the whole request has been read."""
        rows, forms = (schema := self.model.schema).read(columns)
        with self.lock:
            return schema.recall(rows, forms, self.stream)

    def _slowly(self, body: bytearray) -> Response:
        try:
            return _json({"rows": self._scored(body)})
        except FirtadError as error:  # raised through a future, it would keep the decoded JSON alive in a cycle
            return _refused(error)

    def _scored(self, body: bytearray) -> list[dict[str, Any]]:
        records, reasons = decoded(body)
        columns = checked_columns(self.model.schema, records)
        rows = self._rows(columns)
        scored = scored_rows(self.model, rows)
        if not reasons:
            return scored
        # Only the used cells, since the wording folds the names in a record each time that it looks for one.
        records = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        explained = zip(scored, self.explainer.reasons(rows, records), strict=True)
        return [row | {"reasons": texts} for row, texts in explained]


def _refused(error: FirtadError) -> Response:
    place = {"row": error.row, "column": error.column} if isinstance(error, BadRow) else {}
    return _json({"detail": str(error), **place}, 413 if isinstance(error, TooLarge) else 422)


def _json(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """In ASCII, since a cell that is quoted back may hold half of a surrogate pair."""
    return Response(json.dumps(content, allow_nan=False), status, headers, media_type="application/json")
