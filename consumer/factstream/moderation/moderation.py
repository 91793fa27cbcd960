"""Submits, withdraws and erases reviews, and publishes the verdicts that follow from them."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import aclosing
from datetime import UTC, datetime
from itertools import compress
from typing import Any, NamedTuple, Self

from factstream.moderation.applying import FRESH_SECONDS, Applier
from factstream.moderation.broker import Broker
from factstream.moderation.copies import (
    Matcher,
    ReviewedClaims,
    claim_of,
    mark_of,
    stance_on,
    subject_of,
)
from factstream.moderation.decisions import Decision, ReviewConflict, ReviewError, Signed
from factstream.moderation.posts import CLOCK_SKEW_SECONDS, Post, result_in
from factstream.runtime.tasks import in_batches
from factstream.stream.transport import Record
from factstream_producers import BrokerError, RecordTooLarge
from factstream_schemas import Review, Scope, Topics, Verdict, result_key
from factstream_schemas.posts import author_of

logger = logging.getLogger(__name__)

_MAX_CLAIM_CHARACTERS = 1200
_MOST_MARKS = 20_000  # They must fit in a record.
_RETRY_SECONDS = 5
_ORIGIN = (
    *("text", "key", "author", "created_at", "has_context"),
    *("source", "source_timestamp", "source_topic_id"),
)
"""A review's fields that come from its post."""


class Outcome(NamedTuple):
    review: Review
    verdicts: list[Verdict]
    """Those that were published."""


class Erased(NamedTuple):
    reviews: list[Review]
    """The records that were removed."""
    reworded: list[Review]
    """The claim reviews that were kept, in the words of another copy."""


class Moderation(Applier):
    """Use it as `async with`. A call that fails with BrokerError can be made again as it was."""

    def __init__(self, broker: Broker, topics: Topics, matcher: Matcher | None = None) -> None:
        super().__init__(broker, topics, matcher)
        self._broker = broker
        self._topics = topics

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._broker.close()

    async def review_message(
        self, post: Post | str, decision: Decision, *, seen: str | None, sentence: int | None = None
    ) -> Outcome:
        """`seen` is the id of the review that the reviewer knows to be in force, if any."""
        verdict = await self.current_verdict(post)
        key, machine = result_key(verdict), verdict.without_review()
        start = None if sentence is None else machine.sentences[_place(machine, sentence)].start
        review = self._message_review(verdict)
        if not (review and decision.is_that_of(review) and review.start == start):
            shown = verdict.review and self.reviews.current(verdict.review.subject)
            _require_seen(review or (shown if shown and shown.scope == "claim" else None), seen)
            draft = _draft(machine, decision, "message", key, machine.text)
            review = await self._append(draft, start=start)
        # It may have been checked again, edited or deleted meanwhile.
        if latest := await self._posts.find(key, verdict):
            await self.end_if_changed(latest)
        return Outcome(review, await self._republish([latest] if latest else [], [post]))

    async def review_claim(
        self,
        post: Post | str,
        decision: Decision,
        *,
        seen: str | None,
        sentence: int | None = None,
        copies: Iterable[tuple[Post, int]] | None = None,
        since: float = 0,
    ) -> Outcome:
        """`copies` are posts with the place of their sentence.

        Without them, the verdicts that were published from the time `since` on are searched.
        """
        began = time.time() - CLOCK_SKEW_SECONDS
        verdict = await self.current_verdict(post)
        machine, shown = verdict.without_review(), list(copies or ())
        place = _only_claim(machine) if sentence is None else _place(machine, sentence)
        claim = claim_of(machine.sentences[place])
        if machine.sentences[place].reason == "ambiguous_reference":
            raise ReviewError(
                "the sentence does not say what it is about, so it may mean something else in "
                "another post. Review the message alone."
            )
        if len(claim) > _MAX_CLAIM_CHARACTERS:
            raise ReviewError(f"a claim may have at most {_MAX_CLAIM_CHARACTERS:,} characters.")
        known = {review.id for review in self.reviews.in_force("claim")}
        applied = (await self._copies_in(verdict)).get(place)
        # A review that reached only some of the copies is this claim's. A second keeps its copies.
        held = [self._claim_subject(copy.verdict, at) for copy, at in shown]
        subject = applied.review.subject if applied else next(filter(None, held), subject_of(claim))
        free = compress(shown, (other in (None, subject) for other in held))
        marks = await self._marks(machine, place, list(free))
        review = self.reviews.current(subject)
        if not (review and decision.is_that_of(review) and marks <= set(review.copies)):
            _require_seen(None if review and decision.is_that_of(review) else review, seen)
            # A claim keeps the wording in which it was first reviewed.
            draft = review or _draft(machine, decision, "claim", subject, claim)
            all_marks = [*draft.copies, *sorted(marks.difference(draft.copies))][:_MOST_MARKS]
            review = await self._append(draft, **decision.model_dump(), copies=all_marks)
            await self._yield_to_rival(review, known, machine, place)
        # Those who show the copies may not have seen the newest.
        recent = await self._posts.select(self._outdated, since if copies is None else began)
        posts = [post, *(copy for copy, _ in shown)]
        found = [verdict, *(copy.verdict for copy, _ in shown), *await self._carriers([subject])]
        return Outcome(review, await self._republish([*found, *recent], posts))

    async def withdraw(
        self,
        review_id: str,
        reviewer: str,
        note: str | None = None,
        *,
        posts: Iterable[Post] | None = None,
    ) -> Outcome:
        """The machine's verdicts come back. `posts` may be some that Kafka no longer has."""
        signed, posts = Signed(reviewer=reviewer, note=note), list(posts or ())
        await self.refresh()
        named = self.reviews.get(review_id)
        if not named or not (last := self.reviews.last(named.subject)):
            raise ReviewError(f"there is no review with the id '{review_id}'.")
        if not last.ended:
            _require_seen(last, review_id)
            last = await self._append(last, ended="withdrawn", url=None, **signed.model_dump())
        found = [post.verdict for post in posts] + await self._carriers([last.subject])
        return Outcome(last, await self._republish(found, posts))

    async def erase(self, keys: Collection[str]) -> Erased:
        """Remove these messages' reviews. One of a claim stays if another post makes that claim."""
        await self.refresh()
        keys, erased = set(keys), Erased([], [])
        own = {review.subject: review.scope for review in self.reviews.all() if review.key in keys}
        carriers = await self._carriers([name for name, scope in own.items() if scope == "claim"])
        others = [verdict for verdict in carriers if result_key(verdict) not in keys]
        for subject in own:
            history = self.reviews.history(subject)
            current = self.reviews.current(subject)
            if current and current.key not in keys:  # It was reviewed anew, on another post.
                heir = {name: getattr(current, name) for name in _ORIGIN}
            else:
                heir = _heir(current, others) if current else {}
            if current and heir:
                for review in history:
                    await self._log.write(review.model_copy(update=heir))
                erased.reworded.append(current.model_copy(update=heir))
            else:
                for review in history:  # With the first one gone, none of the rest applies.
                    await self._log.erase(review)
                erased.reviews.extend(history)
        await self.refresh()
        # A worker or a reviewer may have added one that still has the text.
        while late := [review for review in self.reviews.all() if review.key in keys]:
            for review in late:
                await self._log.erase(review)
            erased.reviews.extend(late)
            await self.refresh()
        await self._republish(others)
        return erased

    async def run(self) -> None:
        """Follow the reviews for ever, and publish again any that a stray verdict displaces."""
        since, failure = time.time(), None
        while True:
            try:
                async with asyncio.TaskGroup() as tasks:
                    await self.refresh()
                    failure = None
                    tasks.create_task(self._keep_fresh())
                    tasks.create_task(self._keep_in_force(since))
            except* BrokerError as errors:
                if failure is None:
                    since, failure = time.time() - CLOCK_SKEW_SECONDS, errors.exceptions[0]
                    logger.warning("Cannot follow the reviews, and trying again: %s", failure)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(FRESH_SECONDS / 2)
            await self.refresh()

    async def _keep_in_force(self, since: float) -> None:
        """A worker of an earlier release, or one that died just after publishing, leaves strays."""
        async with aclosing(self._broker.follow(self._topics.verdicts_topic, since)) as batches:
            async for batch in batches:
                for record in batch:
                    key = (record.key or b"").decode(errors="replace")
                    stray = result_in(record) if self.reviews.current(key) else None
                    if isinstance(stray, Verdict) and not stray.review:
                        await self.refresh()
                        if self._message_review(stray) and await self._posts.find(key, stray):
                            await self._mend(stray, record.position)

    async def _mend(self, stray: Verdict, position: str) -> None:
        try:
            await self._republish([stray])
        except RecordTooLarge:
            logger.error("The verdict at %s is too large to publish with its review.", position)

    async def current_verdict(self, post: Post | str) -> Verdict:
        """Raises ReviewError if there is none, or if the post's text is no longer current."""
        key, known = (post, None) if isinstance(post, str) else (post.key, post.verdict)
        verdict = await self._posts.find(key, known)
        if verdict is None:
            raise ReviewError(
                f"found no verdict with the key '{key}'. A key is <input topic>/<message id>, and "
                "the message must not be deleted."
            )
        if known and known.text != verdict.text:
            raise ReviewError("the message has been edited since it was shown. Read it again.")
        await self.refresh()
        return verdict

    async def _append(self, draft: Review, **changes: Any) -> Review:
        review = await self._log.append(draft, **changes)
        if not review.refused:
            return review
        if current := self.reviews.current(review.subject):
            raise ReviewConflict(current)
        raise ReviewError("its review was withdrawn or ended meanwhile. Look at it again.")

    def _claim_subject(self, verdict: Verdict, place: int) -> str | None:
        """Return the subject of the claim review that decided this sentence, if it is in force."""
        before = self.reviews.get(verdict.sentences[_place(verdict, place)].review_id or "")
        now = before and self.reviews.current(before.subject)
        return now.subject if now and now.scope == "claim" else None

    async def _marks(self, machine: Verdict, place: int, shown: list[tuple[Post, int]]) -> set[str]:
        """The reviewer has read the post itself, so that needs only not to deny the claim."""
        marks, own, claim = set(), mark_of(machine, place), claim_of(machine.sentences[place])
        verdicts = ((copy.verdict.without_review(), at) for copy, at in shown)
        distinct = {mark_of(v, _place(v, at)): (v, at) for v, at in verdicts}
        for mark, copy in ({own: (machine, place)} | distinct).items():
            stance = await stance_on(claim, *copy, self.matcher)
            if stance == "asserts" or (stance == "related" and mark not in distinct):
                marks.add(mark)
        return marks

    async def _yield_to_rival(
        self, review: Review, known: set[str], machine: Verdict, place: int
    ) -> None:
        """Two reviewers may have taken one claim in two wordings, at the same moment."""
        earlier = self.reviews.written_before(review) - known
        rivals = ReviewedClaims([r for r in self.reviews.in_force("claim") if r.id in earlier])
        if rival := (await rivals.copies_in(machine, self.matcher)).get(place):
            await self._log.write(review.model_copy(update={"refused": True}))
            await self.refresh()
            await self._republish(await self._carriers([review.subject]))
            raise ReviewConflict(rival.review)

    async def _carriers(self, subjects: Collection[str]) -> list[Verdict]:
        """Return the current verdicts of the messages to which these reviews were ever applied."""
        history = [review for subject in subjects for review in self.reviews.history(subject)]
        if not history:
            return []
        since = min(review.reviewed_at for review in history).timestamp() - CLOCK_SKEW_SECONDS
        ids = [review.id.encode() for review in history]

        async def naming(records: list[Record]) -> list[Record]:
            return [r for r in records if any(name in (r.value or b"") for name in ids)]

        return await self._posts.select(naming, since)

    async def _outdated(self, records: list[Record]) -> list[Record]:
        flags = await in_batches(self._is_outdated, list(map(result_in, records)))
        return list(compress(records, flags))

    async def _is_outdated(self, result: object) -> bool:
        return isinstance(result, Verdict) and (await self.overlay(result)).id != result.id

    async def _republish(
        self,
        verdicts: Iterable[Verdict],
        given: Iterable[Post | str] = (),
    ) -> list[Verdict]:
        """Publish those that the reviews change. Of two with one key, the later is current."""
        current = list({result_key(verdict): verdict for verdict in verdicts}.values())
        changed = list(compress(current, await in_batches(self._is_outdated, current)))
        held = {(p.key, p.verdict.id): p.correction for p in given if isinstance(p, Post)}
        posts = [
            Post(post.verdict, post.correction or held.get((post.key, post.verdict.id)))
            for post in await self._posts.with_corrections(changed)
        ]
        return await in_batches(self.publish, posts)


def _require_seen(current: Review | None, seen: str | None) -> None:
    if current and current.id != seen:
        raise ReviewConflict(current)


def _place(verdict: Verdict, sentence: int) -> int:
    if not 0 <= sentence < len(verdict.sentences):
        raise ReviewError(f"there is no such sentence: the message has {len(verdict.sentences)}.")
    return sentence


def _only_claim(machine: Verdict) -> int:
    """Return the place of the sentence that gave the message its label."""
    places = [n for n, sentence in enumerate(machine.sentences) if sentence.label is machine.label]
    if len(places) != 1:
        listed = "".join(f"\n  {n + 1}. {machine.sentences[n].text}" for n in places)
        raise ReviewError(f"say which sentence makes the claim:{listed or ' there is none.'}")
    return places[0]


def _origin(verdict: Verdict, text: str) -> dict[str, Any]:
    return {
        "text": text,
        "key": result_key(verdict),
        "author": author_of(verdict),
        "created_at": verdict.created_at,
        "has_context": bool(verdict.provenance.get("context")),
        "source": verdict.source,
        "source_timestamp": verdict.source_timestamp,
        "source_topic_id": verdict.source_topic_id,
    }


def _draft(machine: Verdict, decision: Decision, scope: Scope, subject: str, text: str) -> Review:
    return Review(
        id="",
        reviewed_at=datetime.now(UTC),
        scope=scope,
        subject=subject,
        machine_label=machine.label,
        **decision.model_dump(),
        **_origin(machine, text),
    )


def _heir(review: Review, verdicts: list[Verdict]) -> dict[str, Any]:
    """Return the fields that put the commonest wording of its copies in the place of its own."""
    copies = [(claim_of(s), v) for v in verdicts for s in v.sentences if s.review_id == review.id]
    for wording, _ in Counter(wording for wording, _ in copies).most_common(1):
        return _origin(dict(copies)[wording], wording)
    return {}
