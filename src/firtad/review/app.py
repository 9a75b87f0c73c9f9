"""The review page's server. It answers only its own page, on this machine."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from firtad.errors import FirtadError
from firtad.review.queue import Review

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Answer(BaseModel):
    id: str
    answer: Literal["anomaly", "normal", "skip"]


def review_app(review: Review) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def own_page_only(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        """Another site can make a browser send a request here, or point its own name at this machine."""
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"detail": "Only the review page itself may ask this."}, 403)
        response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(FirtadError)
    def refused(request: Request, error: FirtadError) -> Response:
        return JSONResponse({"detail": str(error)}, 409)

    @app.get("/state")
    def state() -> dict[str, Any]:
        return review.state()

    @app.post("/answer")
    def answer(given: Answer) -> dict[str, Any]:
        review.answer(given.id, given.answer)
        return review.state()

    @app.post("/undo")
    def undo() -> dict[str, Any]:
        review.undo()
        return review.state()

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
