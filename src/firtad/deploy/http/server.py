"""The scoring server."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, Security
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from firtad.deploy.columns import inputs_of
from firtad.deploy.http.access import Access
from firtad.deploy.http.api import (
    MOST_BYTES,
    MOST_EXPLAINED,
    MOST_ROWS,
    Columns,
    Refusal,
    Scored,
    request_body,
    scored_rows,
)
from firtad.deploy.http.pooling import Pool
from firtad.deploy.http.records import BadRow, checked_columns
from firtad.errors import FirtadError
from firtad.features.rows import Rows
from firtad.model.fitted import Model
from firtad.reasons.explainer import Explainer
from firtad.tables.cells.text import listed

SMALL_BYTES = 16_000
"""A body up to this size is scored at once, since handing it to a thread takes about as long."""
MOST_WAITING = 32
"""Larger requests, and those for reasons, that may wait their turn. It bounds the memory that their bodies hold."""
BODY_SECONDS = 60
_SHAPE = 'Send JSON of the form {"rows": [{"column": value}], "reasons": false}.'


def scoring_app(model: Model, access: Access | None = None) -> FastAPI:
    access, service = access or Access(), _Service(model)
    app = FastAPI(title="firtad", version=version("firtad"), docs_url=None, redoc_url=None)  # those pages use a CDN
    app.add_middleware(_Gate, access=access)
    secured = [Security(HTTPBearer(auto_error=False))] if access.token else []  # describes what _Gate enforces

    @app.exception_handler(FirtadError)
    async def refused(request: Request, error: FirtadError) -> Response:
        place = {"row": error.row, "column": error.column} if isinstance(error, BadRow) else {}
        return _json({"detail": str(error), **place}, 422)

    @app.post(
        "/score",
        response_model=Scored,
        responses={status: {"model": Refusal} for status in (413, 422, 503)},
        dependencies=secured,
        openapi_extra={"requestBody": request_body(model.schema)},
    )
    async def score(request: Request) -> Response:
        """Every row needs every column that the model uses. An empty cell is null, and other columns are ignored."""
        if request.scope["query_string"]:
            raise FirtadError(f"/score takes no query. {_SHAPE}")
        return await service.answer(await _body(request))

    @app.get("/columns", response_model=Columns, dependencies=secured)
    async def columns() -> Response:
        """The columns that the model uses."""
        used = [column._asdict() for column in inputs_of(model.schema)]
        return _json({"columns": used, "alert_rate": model.alert_rate})

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded. It needs no token."""
        return {"status": "ok"}

    return app


class _Gate:
    """Stands before every route, and so before any body is read."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await ((scope["type"] == "http" and self._refusal(scope)) or self.app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self.access.knows_host(headers):
            return _json({"detail": "This server listens on loopback, and answers only to Host: localhost."}, 403)
        if scope["path"] != "/health" and not self.access.admits(headers):
            refusal = _json({"detail": "Send the server's token in the header Authorization: Bearer TOKEN."}, 401)
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        return None


class _Service:
    """Slow requests take turns on one thread, so that they do not hold up single rows and health checks."""

    def __init__(self, model: Model) -> None:
        self.model, self.explainer, self.pool = model, Explainer(model), Pool(partial(scored_rows, model))
        self.thread, self.waiting = ThreadPoolExecutor(1), 0

    async def answer(self, body: bytes) -> Response:
        if len(body) <= SMALL_BYTES:
            records, reasons = _parsed(body)
            if not reasons:
                return _json({"rows": await self.pool.results(self._rows(records))})
        if self.waiting >= MOST_WAITING:
            raise HTTPException(503, "Too many large requests are waiting. Try again shortly.", {"Retry-After": "1"})
        self.waiting += 1
        try:
            return await asyncio.wrap_future(self.thread.submit(self._slowly, body))
        finally:
            self.waiting -= 1

    def _slowly(self, body: bytes) -> Response:
        records, reasons = _parsed(body)
        rows = self._rows(records)
        scored = scored_rows(self.model, rows)
        if reasons:
            explained = zip(scored, self.explainer.reasons(rows, records), strict=True)
            scored = [row | {"reasons": texts} for row, texts in explained]
        return _json({"rows": scored})

    def _rows(self, records: list[Any]) -> Rows:
        return self.model.schema.rows(checked_columns(self.model.schema, records))


async def _body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, f"The whole body did not arrive within {BODY_SECONDS} seconds.") from error
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise HTTPException(413, f"The body is over the limit of {MOST_BYTES:,} bytes. Send fewer rows at a time.")


def _parsed(body: bytes) -> tuple[list[Any], bool]:
    try:
        asked = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise FirtadError(f"The body is not valid JSON ({error}). {_SHAPE}") from error
    if not isinstance(asked, dict) or not isinstance(records := asked.pop("rows", None), list):
        raise FirtadError(f"The body has no list of rows. {_SHAPE}")
    if not isinstance(reasons := asked.pop("reasons", False), bool):
        raise FirtadError(f"`reasons` is true or false. {_SHAPE}")
    if asked:
        raise FirtadError(f"The body has the unknown field {listed([*asked])}. {_SHAPE}")
    if len(records) > (most := MOST_EXPLAINED if reasons else MOST_ROWS):
        raise HTTPException(413, f"The limit is {most:,} rows{' with reasons' * reasons}. Send fewer rows at a time.")
    return records, reasons


def _json(content: Any, status: int = 200) -> Response:
    """In ASCII, since a cell that is quoted back may hold half of a surrogate pair."""
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
