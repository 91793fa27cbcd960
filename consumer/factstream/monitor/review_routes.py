"""The page's routes for making, withdrawing, listing and exporting reviews."""

import asyncio
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from typing import Any

import orjson
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from factstream.moderation import (
    Decision,
    Moderation,
    Outcome,
    Post,
    ReviewConflict,
    ReviewError,
    Reviews,
)
from factstream.moderation.copies import claim_of
from factstream.moderation.exports import claim_reviews, eval_cases
from factstream.monitor import claims, queries
from factstream.monitor.database import reading
from factstream.monitor.history import decision_of
from factstream.monitor.http import attachment, json_body, json_response
from factstream.monitor.problems import Refusal, sentence
from factstream.monitor.queries import HEX_ID, StoredMessage
from factstream.monitor.store import ResultStore
from factstream.monitor.wordings import wording_key
from factstream.runtime.digests import digest
from factstream_producers.errors import BrokerError
from factstream_schemas import Label, Review, Scope, result_key

_STORING_SECONDS, _LOOK_SECONDS = 3, 0.05
_EXCERPT = 400


class _Asked(BaseModel):
    """There is no field for the reviewer, whom only the credential names."""

    scope: Scope
    message: str = Field(pattern=HEX_ID)
    sentence: int | None = Field(None, ge=0)
    text: str = Field(description="The message or the claim, as the reviewer was shown it.")
    seen: str | None = Field(description="The review that the reviewer was shown, if any.")
    label: Label
    note: str | None = None
    url: str | None = None


class _Listing(BaseModel):
    limit: int = Field(50, ge=1, le=1000)


class ReviewRoutes:
    def __init__(self, store: ResultStore, moderation: Moderation) -> None:
        self._store = store
        self._moderation = moderation

    def routes(self) -> list[Route]:
        return [
            Route("/api/reviews", self._list),
            Route("/api/reviews", self._review, methods=["POST"]),
            Route("/api/reviews/{id}/withdrawal", self._withdraw, methods=["POST"]),
            Route("/api/reviews.jsonl", self._eval_cases),
            Route("/api/claim-reviews.json", self._claim_reviews),
        ]

    async def _review(self, request: Request) -> Response:
        asked = _Asked.model_validate_json(await json_body(request))
        said = asked.model_dump(include={"label", "note", "url"})
        decision = Decision(reviewer=request.user.reviewer, **said)
        post, copies = await asyncio.to_thread(self._subject, asked)
        if asked.scope == "claim":
            work = self._moderation.review_claim(
                post, decision, seen=asked.seen, sentence=asked.sentence, copies=copies
            )
        else:
            work = self._moderation.review_message(
                post, decision, seen=asked.seen, sentence=asked.sentence
            )
        return await self._published(work)

    async def _withdraw(self, request: Request) -> Response:
        await json_body(request)
        review_id = request.path_params["id"]
        review = self._moderation.reviews.get(review_id)
        posts = await asyncio.to_thread(self._posts_under, review) if review else []
        work = self._moderation.withdraw(review_id, request.user.reviewer, posts=posts)
        return await self._published(work)

    def _posts_under(self, review: Review) -> list[Post]:
        """The store may hold some that Kafka has dropped."""
        with reading(self._store.path) as database:
            if review.scope == "claim":
                return [copy.post for copy, _ in claims.copies(database, _claim_id(review))]
            return [message.post for message in queries.by_id(database, [_page_id(review.key)])]

    def _subject(self, asked: _Asked) -> tuple[Post, list[tuple[Post, int]]]:
        """Return the post, and the claim's copies. They must be what the reviewer was shown."""
        with reading(self._store.path) as database:
            message = next(queries.by_id(database, [asked.message]), None)
            if message is None:
                raise Refusal(404, "not_found", "The post was deleted, or is no longer stored.")
            if not _is_as_shown(message, asked):
                raise Refusal(409, "edited", "The post was edited meanwhile. Read it again.")
            made = queries.claims_of(database, message) if asked.scope == "claim" else []
            return message.post, [
                (copy.post, number)
                for claim in made
                if claim["sentence"] == asked.sentence
                for copy, number in claims.copies(database, claim["claim"])
            ]

    async def _published(self, work: Awaitable[Outcome]) -> Response:
        try:
            outcome = await work
        except ReviewConflict as conflict:
            current = decision_of(conflict.current)
            raise Refusal(409, "conflict", sentence(conflict), current=current) from None
        except ReviewError as error:
            raise Refusal(400, "invalid_request", sentence(error)) from None
        except BrokerError as error:
            advice = "It is safe to send it again."
            raise Refusal(503, "kafka_down", f"{sentence(error)} {advice}") from None
        # The verdicts come back through the topic, and the reviewer's next screen should have them.
        with suppress(TimeoutError):
            async with asyncio.timeout(_STORING_SECONDS):
                while not await asyncio.to_thread(self._is_stored, outcome):  # noqa: ASYNC110
                    await asyncio.sleep(_LOOK_SECONDS)
        before = self._moderation.reviews.get(outcome.review.replaces or "")
        about = {"posts": len(outcome.verdicts), "replaced": bool(before and not before.ended)}
        return json_response(about | {"review": outcome.review})

    def _is_stored(self, outcome: Outcome) -> bool:
        published = {_page_id(result_key(verdict)): verdict.id for verdict in outcome.verdicts}
        with reading(self._store.path) as database:
            stored = queries.by_id(database, list(published))
            return all(message.verdict.id == published[message.id] for message in stored)

    async def _list(self, request: Request) -> Response:
        limit = _Listing.model_validate(dict(request.query_params)).limit
        reviews = self._moderation.reviews
        newest = sorted(reviews.all(), key=lambda review: review.reviewed_at, reverse=True)
        in_force = {review.id for review in reviews.in_force()}
        rows = await asyncio.to_thread(self._rows, newest[:limit])
        listed = [row | {"in_force": row["id"] in in_force} for row in rows]
        return json_response({"reviews": listed, "more": len(newest) > limit})

    def _rows(self, reviews: Iterable[Review]) -> list[dict[str, Any]]:
        """The text of a post that was edited or deleted leaves the page, here too."""
        rows = []
        with reading(self._store.path) as database:
            for review in reviews:
                row = decision_of(review) | {"text": review.text[:_EXCERPT]}
                if review.scope == "claim":
                    row["claim"] = queries.resolve(database, _claim_id(review))
                else:
                    message = next(queries.by_id(database, [_page_id(review.key)]), None)
                    row["message"] = message and message.id
                    if not (message and message.verdict.text == review.text):
                        row["text"] = None
                rows.append(row)
        return rows

    async def _eval_cases(self, _: Request) -> Response:
        lines = (orjson.dumps(case) + b"\n" for case in eval_cases(await self._all_reviews()))
        return Response(b"".join(lines), 200, attachment("reviews.jsonl"), "application/jsonl")

    async def _claim_reviews(self, _: Request) -> Response:
        content = orjson.dumps(claim_reviews(await self._all_reviews()), option=orjson.OPT_INDENT_2)
        return Response(content, 200, attachment("claim-reviews.json"), "application/ld+json")

    async def _all_reviews(self) -> Reviews:
        """An export must not pass for complete if the topic could not be read to its end."""
        try:
            await self._moderation.refresh()
        except BrokerError as error:
            raise Refusal(503, "kafka_down", sentence(error)) from None
        return self._moderation.reviews


def _is_as_shown(message: StoredMessage, asked: _Asked) -> bool:
    if asked.scope == "message":
        return asked.text == message.verdict.text
    texts: dict[int | None, str] = dict(enumerate(map(claim_of, message.verdict.sentences)))
    return texts.get(asked.sentence) == " ".join(asked.text.split())


def _claim_id(review: Review) -> str:
    return wording_key(review.text).hex()


def _page_id(key: str) -> str:
    return digest(key).hex()
