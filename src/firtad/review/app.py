"""The review page's server. It answers only its own page, on this machine, at an address that holds a secret."""

import re
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from firtad.errors import FirtadError
from firtad.review.queue import Review
from firtad.review.receipts import Receipts

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
LONGEST_NOTE = 1000
_PAGE = {path.name: path for path in Path(__file__).with_name("page").iterdir()}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""Not the machine's own: some Windows machines call a script plain text, which a browser then refuses to run."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def new_secret() -> str:
    return secrets.token_hex(16)


class Ticketed(BaseModel):
    ticket: str = Field(default_factory=new_secret)


Word = Literal["anomaly", "normal"]


class Answer(Ticketed):
    id: str
    answer: Word | Literal["skip"]
    note: str = Field("", max_length=LONGEST_NOTE)


class Verdicts(Ticketed):
    ids: list[str] = Field(min_length=1)
    answer: Word
    note: str = Field("", max_length=LONGEST_NOTE)


def review_app(review: Review, secret: str) -> FastAPI:
    """Everything is under /secret/. A cookie would not do, as a browser sends it to every port of the machine."""
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def own_page_only(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, secret) or await proceed(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(FirtadError)
    def refused(request: Request, error: FirtadError) -> Response:
        return JSONResponse({"detail": str(error)}, 409)

    app.include_router(_routes(review), prefix=f"/{secret}")
    return app


def _refusal(request: Request, secret: str) -> Response | None:
    """Another site can make a browser send a request here, or point its own name here. So can any local user."""
    host = request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("Only the review page itself may ask this.", 403)
    given = request.scope["path"].removeprefix("/").partition("/")[0]
    if not secrets.compare_digest(given.encode(errors="replace"), secret.encode()):
        return PlainTextResponse("Open the whole address that firtad review printed. It changes at each start.", 403)
    return None


def _routes(review: Review) -> APIRouter:
    routes, receipts = APIRouter(), Receipts()

    def reply(receipt: str | None) -> dict[str, Any]:
        return review.state() | {"receipt": receipt}

    @routes.get("/state")
    def state() -> dict[str, Any]:
        return review.state()

    @routes.post("/answer")
    def answer(given: Answer) -> dict[str, Any]:
        return reply(receipts.once(given.ticket, lambda: review.answer(given.id, given.answer, given.note)))

    @routes.post("/judge")
    def judge(given: Verdicts) -> dict[str, Any]:
        return reply(receipts.once(given.ticket, lambda: review.judge(given.ids, given.answer, given.note)))

    @routes.post("/undo")
    def undo(given: Answer) -> dict[str, Any]:
        return reply(receipts.once(given.ticket, lambda: review.undo(given.id, given.answer)))

    @routes.post("/settle")
    def settle(given: Ticketed) -> dict[str, Any]:
        return reply(receipts.settle(given.ticket))

    @routes.post("/retry")
    def retry() -> dict[str, Any]:
        review.retry()
        return review.state()

    @routes.post("/unskip")
    def unskip() -> dict[str, Any]:
        review.unskip()
        return review.state()

    @routes.get("/groups")
    def groups() -> list[dict[str, Any]]:
        return review.groups()

    @routes.get("/verdicts")
    def verdicts(search: str = "") -> dict[str, Any]:
        return review.ledger.found(search)

    @routes.get("/")
    @routes.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in _PAGE:
            raise HTTPException(404)
        return Response(_PAGE[name].read_bytes(), media_type=_TYPES[_PAGE[name].suffix])

    return routes
