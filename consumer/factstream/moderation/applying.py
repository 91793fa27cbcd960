"""Keeps published verdicts in step with the reviews, whoever publishes them.

A reviewer writes the review and then looks for the verdict. Whoever publishes a verdict looks at
the reviews afterwards. So of two that race, at least one sees what the other did.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from factstream.moderation.broker import Broker
from factstream.moderation.copies import Matcher, ReviewedClaims, still_applied
from factstream.moderation.decisions import ReviewError
from factstream.moderation.log import ReviewLog
from factstream.moderation.overlay import Applied, with_claim_reviews, with_message_review
from factstream.moderation.posts import Post, Posts
from factstream.records import corrections_for
from factstream.runtime.deadlines import not_counted
from factstream.runtime.errors import DependencyDown
from factstream.stream.reviews import REVIEWS
from factstream_producers import BrokerError
from factstream_schemas import Deletion, Review, Topics, Verdict, Version, result_key

logger = logging.getLogger(__name__)

FRESH_SECONDS = 1.0


class Applier:
    def __init__(self, broker: Broker, topics: Topics, matcher: Matcher | None = None) -> None:
        self.matcher = matcher
        """Without one, a claim review reaches only its known and its word-for-word copies."""
        self._log = ReviewLog(broker, topics.reviews_topic)
        self.reviews = self._log.reviews
        self._posts = Posts(broker, topics)
        self._claims = (self.reviews.revision, ReviewedClaims([]))

    async def refresh(self) -> None:
        """Read the reviews to their end. Raises BrokerError."""
        await self._log.refresh()

    async def apply(self, verdict: Verdict) -> Verdict:
        """Return the verdict as the reviews leave it. Raises DependencyDown if they are unknown."""
        with _as_outage(), not_counted():
            await self._log.refresh(FRESH_SECONDS)
        return await self.overlay(verdict)

    async def settle(self, published: Verdict) -> Verdict:
        """Call it after publishing. If what it returns has another id, publish that too."""
        with _as_outage():
            await self.refresh()
        await self.end_if_changed(published)
        return await self.overlay(published)

    async def end_if_changed(self, result: Verdict | Deletion) -> None:
        """Record that an edit or a delete has ended the message's review.

        The reviews topic keeps its records for ever, so a deleted message's text is taken out.
        """
        try:
            await self._log.refresh(FRESH_SECONDS)
            key, is_deleted = result_key(result), isinstance(result, Deletion)
            review = self.reviews.current(key)
            if review and _is_ended_by(review, result):
                ended = "deleted" if is_deleted else "edited"
                await self._log.append(review, ended=ended, reviewer="", note=None, url=None)
            for review in self.reviews.history(key) if is_deleted else ():
                if review.text and _is_ended_by(review, result):
                    await self._log.write(review.model_copy(update={"text": ""}))
        except (BrokerError, ReviewError) as error:
            # It applies to no other text in any case.
            logger.warning("Cannot record that a review has ended: %s", error)

    async def publish(self, post: Post) -> Verdict:
        """Publish a verdict as the reviews leave it, with its correction, and return it."""
        await self._log.refresh(FRESH_SECONDS)
        verdict = await self.overlay(post.verdict)
        while True:
            now = {"checked_at": max(datetime.now(UTC), verdict.checked_at.astimezone(UTC))}
            corrections = corrections_for(
                verdict, post.correction, is_final=bool(post.verdict.review)
            )
            await self._posts.publish(
                verdict.model_copy(update=now), (c.model_copy(update=now) for c in corrections)
            )
            await self.refresh()
            published, verdict = verdict, await self.overlay(verdict)
            if verdict.id == published.id:
                return published

    async def overlay(self, verdict: Verdict) -> Verdict:
        """Like `apply`, with the reviews as they were last read."""
        machine = verdict.without_review()
        as_of = max(filter(None, (self.reviews.as_of, verdict.reviews_as_of)), default=None)
        if review := self._message_review(machine):
            reviewed = with_message_review(machine, review)
        else:
            reviewed = with_claim_reviews(machine, await self._copies_in(verdict))
        return reviewed.model_copy(update={"reviews_as_of": as_of}) if as_of else reviewed

    def _message_review(self, verdict: Verdict) -> Review | None:
        review = self.reviews.current(result_key(verdict))
        return (
            review if review and (review.scope, review.text) == ("message", verdict.text) else None
        )

    async def _copies_in(self, verdict: Verdict) -> dict[int, Applied]:
        if self._claims[0] != self.reviews.revision:
            self._claims = self.reviews.revision, ReviewedClaims(self.reviews.in_force("claim"))
        known = {} if self.matcher else still_applied(verdict, self.reviews)
        return known | await self._claims[1].copies_in(verdict.without_review(), self.matcher)


def _is_ended_by(review: Review, result: Verdict | Deletion) -> bool:
    """An older version may be read again. A verdict with no text is of a record that is damaged."""
    if not review.source or (isinstance(result, Verdict) and result.text in (review.text, "")):
        return False
    offset, partition = review.source.offset, review.source.partition
    reviewed = Version(offset, partition, review.source_topic_id, review.source_timestamp)
    return Version.of(result).is_newer(reviewed)


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except BrokerError as error:
        raise DependencyDown(REVIEWS, f"the reviews cannot be read: {error}") from error
