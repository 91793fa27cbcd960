"""The routes. Those under /api are the page's own; /v1 is for other programs."""

import asyncio
import time
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from factstream.moderation import Moderation
from factstream.monitor import claims, queries
from factstream.monitor.check_route import check_routes
from factstream.monitor.checking import Checking
from factstream.monitor.database import reading
from factstream.monitor.export import csv_chunks
from factstream.monitor.feed import Feed
from factstream.monitor.guard import Rules, guarded_app
from factstream.monitor.history import decision_of
from factstream.monitor.http import attachment, json_response
from factstream.monitor.problems import Refusal
from factstream.monitor.queries import HEX_ID, Filters
from factstream.monitor.review_routes import ReviewRoutes
from factstream.monitor.reviewers import read_pass
from factstream.monitor.settings import MonitorPageSettings
from factstream.monitor.visitors import KEY_HEADER, by_any_credential
from factstream_schemas import Label, Review
from factstream_schemas.posts import author_of, post_url

_PAGE = Path(__file__).with_name("page")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGES = {"index.html": "/", "sign-in.html": "/sign-in"}
_FOR_SIGNING_IN = ("/sign-in", "/sign-in.js", "/key.js", "/base.css", "/icon.svg")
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


class _Period(BaseModel):
    hours: float | None = Field(None, ge=0.01, le=100_000)


class _Ranking(_Period):
    limit: int = Field(10, ge=1, le=100)
    label: Label | None = None
    unreviewed: bool = False


_ReviewsById = dict[str, Review]


def create_app(
    settings: MonitorPageSettings,
    feed: Feed,
    checking: Checking,
    moderation: Moderation,
    *,
    is_demo: bool = False,
) -> ASGIApp:
    """Routes that are plain functions run in threads, so a slow query holds up nothing."""
    store = feed.store

    @lru_cache(maxsize=1)
    def reviews_at(_revision: int) -> _ReviewsById:
        return {review.id: review for review in moderation.reviews.all()}

    async def with_reviews(
        route: Callable[[Request, _ReviewsById], Response], request: Request
    ) -> Response:
        """The reviews change on the event loop, so the thread gets a copy."""
        return await asyncio.to_thread(route, request, reviews_at(moderation.reviews.revision))

    def sign_in(request: Request) -> Response:
        key = request.headers.get(KEY_HEADER, "")
        return json_response({"reviewer": request.user.reviewer, "pass": read_pass(key)})

    def status(request: Request) -> Response:
        about = {"now": time.time(), "revision": store.revision, "demo": is_demo}
        own = {"reviewer": request.user.reviewer, "reviews_revision": moderation.reviews.revision}
        with reading(store.path) as database:
            totals = queries.totals(database)
        return json_response(about | own | totals | feed.status() | {"checker": checking.status()})

    def spreading(request: Request) -> Response:
        asked = _Ranking.model_validate(dict(request.query_params))
        with reading(store.path) as database:
            return json_response(claims.spreading(database, time.time(), **asked.model_dump()))

    def claim(request: Request, reviews: _ReviewsById) -> Response:
        (claim_id,) = _Ids(id=[request.path_params["id"]]).id
        hours = _Period.model_validate(dict(request.query_params)).hours
        with reading(store.path) as database:
            if found := claims.claim(database, claim_id, time.time(), hours, reviews.values()):
                stored = queries.count(database, Filters(claim=claim_id), (0, 0))["total"]
                if review := reviews.get(found["review_id"]):
                    found["review"] = decision_of(review)
                return json_response(found | {"stored_posts": stored})
        raise Refusal(404, "not_found", "This claim's posts were deleted, or are no longer stored.")

    def messages(request: Request) -> Response:
        asked = _Listing.model_validate(dict(request.query_params))
        before = (asked.before_time, asked.before_number)
        with reading(store.path) as database:
            rows = list(
                map(queries.summary, queries.find(database, asked, asked.limit + 1, before))
            )
        return json_response({"messages": rows[: asked.limit], "more": len(rows) > asked.limit})

    def count(request: Request) -> Response:
        asked = _Counting.model_validate(dict(request.query_params))
        with reading(store.path) as database:
            return json_response(
                queries.count(database, asked, (asked.since_time, asked.since_number))
            )

    def current(request: Request) -> Response:
        filters = Filters.model_validate(dict(request.query_params))
        asked = _Ids(id=request.query_params.getlist("id"))
        with reading(store.path) as database:
            return json_response(list(queries.current(database, filters, asked.id)))

    def message(request: Request, reviews: _ReviewsById) -> Response:
        asked = _Ids(id=[request.path_params["id"]])
        with reading(store.path) as database:
            for found in queries.by_id(database, asked.id):
                verdict, made = found.verdict, queries.claims_of(database, found)
                for one in made:
                    review = reviews.get(verdict.sentences[one["sentence"]].review_id or "")
                    if review and review.scope == "claim":
                        one["review"] = decision_of(review)
                history = queries.history_of(database, found, reviews.values())
                about = {"author": author_of(verdict), "url": post_url(verdict)}
                return json_response(vars(found) | about | {"claims": made, "history": history})
        raise Refusal(404, "not_found", "This message was deleted, or is no longer stored.")

    def export(request: Request) -> Response:
        chunks = csv_chunks(store.path, Filters.model_validate(dict(request.query_params)))
        return StreamingResponse(chunks, 200, attachment("factstream.csv"), "text/csv")

    routes = [
        Route("/api/sign-in", sign_in, methods=["POST"]),
        Route("/api/status", status),
        Route("/api/spreading", spreading),
        Route("/api/messages", messages),
        Route("/api/count", count),
        Route("/api/current", current),
        Route("/api/messages/{id}", partial(with_reviews, message)),
        Route("/api/claims/{id}", partial(with_reviews, claim)),
        Route("/api/export.csv", export),
        *ReviewRoutes(store, moderation).routes(),
        *check_routes(checking),
        *(_file(path) for path in _PAGE.iterdir() if path.suffix in _TYPES),
    ]
    identify = partial(by_any_credential, settings)
    rules = Rules(identify, {"/healthz": lambda: None}, _FOR_SIGNING_IN, _PAGES.values())
    return guarded_app(routes, settings, rules)


def _file(path: Path) -> Route:
    content, address = path.read_bytes(), _PAGES.get(path.name, f"/{path.name}")
    return Route(address, lambda _: Response(content, media_type=_TYPES[path.suffix]))
