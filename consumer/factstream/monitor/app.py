"""The routes. Those under /api are the page's own; /v1 is for other programs."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from factstream.monitor import claims, queries
from factstream.monitor.check_route import check_routes
from factstream.monitor.checking import Checking
from factstream.monitor.database import reading
from factstream.monitor.export import csv_chunks
from factstream.monitor.feed import Feed
from factstream.monitor.guard import Rules, guarded_app
from factstream.monitor.problems import Refusal
from factstream.monitor.queries import HEX_ID, Filters
from factstream.monitor.reviewers import read_pass
from factstream.monitor.settings import MonitorPageSettings
from factstream.monitor.visitors import KEY_HEADER, by_any_credential

_PAGE = Path(__file__).with_name("page")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGES = {"index.html": "/", "sign-in.html": "/sign-in"}
_FOR_SIGNING_IN = ("/sign-in", "/sign-in.js", "/key.js", "/base.css", "/icon.svg")
_ANY: TypeAdapter[Any] = TypeAdapter(Any)
_Id = Annotated[str, Field(pattern=HEX_ID)]


class _Listing(Filters):
    limit: int = Field(50, ge=1, le=200)
    before_time: float = Field(float("inf"), ge=0)
    before_number: int = Field(0, ge=0, lt=2**63)


class _Counting(Filters):
    since_time: float = Field(0, ge=0)
    since_number: int = Field(0, ge=0, lt=2**63)


class _Ids(BaseModel):
    id: list[_Id] = Field(min_length=1, max_length=200)


class _Ranking(BaseModel):
    hours: float | None = Field(None, ge=0.01, le=100_000)
    limit: int = Field(10, ge=1, le=100)


def create_app(
    settings: MonitorPageSettings, feed: Feed, checking: Checking, *, is_demo: bool = False
) -> ASGIApp:
    """Routes that are plain functions run in threads, so a slow query holds up nothing."""
    store = feed.store

    def sign_in(request: Request) -> Response:
        key = request.headers.get(KEY_HEADER, "")
        return _json({"reviewer": request.user.reviewer, "pass": read_pass(key)})

    def status(request: Request) -> Response:
        about = {"now": time.time(), "revision": store.revision, "demo": is_demo}
        about["reviewer"] = request.user.reviewer
        with reading(store.path) as database:
            totals = queries.totals(database)
        return _json(about | totals | feed.status() | {"checker": checking.status()})

    def spreading(request: Request) -> Response:
        asked = _Ranking.model_validate(dict(request.query_params))
        with reading(store.path) as database:
            return _json(claims.spreading(database, time.time(), asked.hours, asked.limit))

    def messages(request: Request) -> Response:
        asked = _Listing.model_validate(dict(request.query_params))
        before = (asked.before_time, asked.before_number)
        with reading(store.path) as database:
            rows = list(
                map(queries.summary, queries.find(database, asked, asked.limit + 1, before))
            )
        return _json({"messages": rows[: asked.limit], "more": len(rows) > asked.limit})

    def count(request: Request) -> Response:
        asked = _Counting.model_validate(dict(request.query_params))
        with reading(store.path) as database:
            return _json(queries.count(database, asked, (asked.since_time, asked.since_number)))

    def current(request: Request) -> Response:
        filters = Filters.model_validate(dict(request.query_params))
        asked = _Ids(id=request.query_params.getlist("id"))
        with reading(store.path) as database:
            return _json(list(queries.current(database, filters, asked.id)))

    def message(request: Request) -> Response:
        asked = _Ids(id=[request.path_params["id"]])
        with reading(store.path) as database:
            for found in queries.by_id(database, asked.id):
                return _json(vars(found) | {"claims": queries.claims_of(database, found)})
        raise Refusal(404, "not_found", "This message was deleted, or is no longer stored.")

    def export(request: Request) -> Response:
        chunks = csv_chunks(store.path, Filters.model_validate(dict(request.query_params)))
        headers = {"Content-Disposition": 'attachment; filename="factstream.csv"'}
        return StreamingResponse(chunks, headers=headers, media_type="text/csv")

    routes = [
        Route("/api/sign-in", sign_in, methods=["POST"]),
        Route("/api/status", status),
        Route("/api/spreading", spreading),
        Route("/api/messages", messages),
        Route("/api/count", count),
        Route("/api/current", current),
        Route("/api/messages/{id}", message),
        Route("/api/export.csv", export),
        *check_routes(checking),
        *(_file(path) for path in _PAGE.iterdir() if path.suffix in _TYPES),
    ]
    identify = partial(by_any_credential, settings)
    rules = Rules(identify, {"/healthz": lambda: None}, _FOR_SIGNING_IN, _PAGES.values())
    return guarded_app(routes, settings, rules)


def _file(path: Path) -> Route:
    content, address = path.read_bytes(), _PAGES.get(path.name, f"/{path.name}")
    return Route(address, lambda _: Response(content, media_type=_TYPES[path.suffix]))


def _json(value: Any) -> Response:
    return Response(_ANY.dump_json(value), media_type="application/json")
