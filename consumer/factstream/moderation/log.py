"""Reads and writes the reviews topic."""

import asyncio
import logging
import time
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from factstream.moderation.broker import Broker
from factstream.moderation.decisions import ReviewError
from factstream.moderation.reviews import Reviews
from factstream.stream.transport import Record
from factstream_producers import BrokerError, RecordTooLarge
from factstream_schemas import Review, to_json

logger = logging.getLogger(__name__)


class _Versioned(BaseModel):
    schema_version: int


class ReviewLog:
    def __init__(self, broker: Broker, topic: str) -> None:
        self.reviews = Reviews()
        self._broker = broker
        self._topic = topic
        self._reading = asyncio.Lock()
        self._read_at = float("-inf")
        self._too_new: dict[str, str] = {}

    async def refresh(self, max_age: float = 0) -> None:
        """Take in all that was written until `max_age` seconds ago. Raises BrokerError."""
        wanted = time.monotonic() - max_age
        if self._read_at <= wanted:
            async with self._reading:
                if self._read_at <= wanted:  # One reading serves all who waited for it.
                    began = time.monotonic()
                    self._take(*await self._broker.read_reviews(self._topic))
                    self._read_at = began
        if self._too_new:
            raise BrokerError(
                f"the review at {min(self._too_new.values())} is from a later version of "
                "factstream. Upgrade this one."
            )

    async def append(self, draft: Review, **changes: Any) -> Review:
        """Write the subject's next record. It is returned `refused` if another came first."""
        before = self.reviews.last(draft.subject)
        now = datetime.now(UTC)
        if before:  # Whatever this machine's clock says.
            now = max(now, before.reviewed_at + timedelta(milliseconds=1))
        own = {"id": uuid4().hex, "replaces": before and before.id, "reviewed_at": now}
        review = draft.model_copy(update=changes | own)
        await self.write(review)
        await self.refresh()
        stored = self.reviews.get(review.id)
        if not stored or (before and not self.reviews.get(before.id)):
            await self.erase(review)  # It would bring the text back.
            raise ReviewError("the message was erased meanwhile.")
        if stored.refused:
            await self.write(stored)  # So that a reader of the topic need not work it out.
        return stored

    async def write(self, review: Review) -> None:
        try:
            await self._broker.write_review(self._topic, review.id, to_json(review))
        except RecordTooLarge as error:
            raise ReviewError(f"the review is too large: {error}.") from None

    async def erase(self, review: Review) -> None:
        await self._broker.write_review(self._topic, review.id, None)

    def _take(self, records: list[Record], is_whole: bool) -> None:
        if is_whole:
            self._too_new = {}
        read: list[tuple[str, Review | None]] = []
        for record in records:
            key = (record.key or b"").decode(errors="replace")
            self._too_new.pop(key, None)
            try:
                review = None if record.value is None else Review.model_validate_json(record.value)
            except ValidationError:
                if _is_of_later_version(record.value or b""):
                    self._too_new[key] = record.position
                else:
                    logger.error("Skipped %s, which is not a review.", record.position)
            else:
                read.append((review.id if review else key, review))
        had_reviews = bool(self.reviews.in_force()) if is_whole else False
        self.reviews.update(read, is_whole=is_whole)
        if had_reviews and not records:
            logger.error("The topic '%s' is now empty. Its reviews no longer apply.", self._topic)


def _is_of_later_version(value: bytes) -> bool:
    try:
        return _Versioned.model_validate_json(value).schema_version > 1
    except ValidationError:
        return False
