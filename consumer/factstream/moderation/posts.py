"""Finds messages' current results in the result topics, and publishes new ones."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import aclosing
from typing import NamedTuple

from factstream.moderation.broker import Broker
from factstream.records import REVIEWED
from factstream.stream.headers import event_headers
from factstream.stream.transport import Record
from factstream.stream.trimming import fallback_forms, verdict_forms
from factstream_producers import RecordTooLarge
from factstream_schemas import (
    Correction,
    DeadLetter,
    Deletion,
    LatestResults,
    Topics,
    Verdict,
    parse_output,
    result_id,
    result_key,
    to_json,
)

CLOCK_SKEW_SECONDS = 60


class Post(NamedTuple):
    """A message's current result."""

    verdict: Verdict
    correction: Correction | None = None

    @property
    def key(self) -> str:
        return result_key(self.verdict)


class Posts:
    def __init__(self, broker: Broker, topics: Topics) -> None:
        self._broker = broker
        self._topics = topics

    async def find(self, key: str, known: Verdict | None = None) -> Verdict | None:
        """Return the current verdict, which is `known` unless the topic has a newer result."""
        since = known.checked_at.timestamp() - CLOCK_SKEW_SECONDS if known else 0
        results = await self._of_keys(self._topics.verdicts_topic, {key}, since)
        latest = LatestResults()
        for result in [known, *results] if known else results:
            latest.apply(result)
        return latest.verdict(key)

    async def select(
        self, choose: Callable[[list[Record]], Awaitable[Iterable[Record]]], since: float
    ) -> list[Verdict]:
        """Return the current verdicts of the messages that have a record which is chosen."""
        latest, keys = LatestResults(), set()
        async with aclosing(self._broker.read(self._topics.verdicts_topic, since)) as batches:
            async for batch in batches:
                keys |= {record.key for record in await choose(batch)}
                for record in batch:
                    # A late worker's verdict may follow its message's deletion.
                    is_chosen = record.key in keys
                    if is_chosen or b'"deletion"' in (record.value or b""):
                        result = result_in(record)
                        if result and (is_chosen or isinstance(result, Deletion)):
                            latest.apply(result)
        return [verdict for key in latest if (verdict := latest.verdict(key))]

    async def with_corrections(self, verdicts: Collection[Verdict]) -> list[Post]:
        """Give each the correction that the machine made, even if a review has voided it."""
        if not verdicts:
            return []
        since = min(v.source_timestamp or 0 for v in verdicts) / 1000 - CLOCK_SKEW_SECONDS
        keys = set(map(result_key, verdicts))
        made = {
            (result_key(result), result.verdict_id): result
            for result in await self._of_keys(self._topics.corrections_topic, keys, since)
            if isinstance(result, Correction) and result.reason != REVIEWED
        }
        return [Post(v, made.get((result_key(v), v.without_review().id))) for v in verdicts]

    async def publish(self, verdict: Verdict, corrections: Iterable[Correction]) -> None:
        """The verdict goes last, so that one which is there proves that all are."""
        for correction in corrections:
            await self._send(self._topics.corrections_topic, fallback_forms(correction), verdict)
        await self._send(self._topics.verdicts_topic, verdict_forms(verdict), verdict)

    async def _send(
        self, topic: str, forms: Iterable[Verdict | Correction], verdict: Verdict
    ) -> None:
        position = verdict.source.position if verdict.source else ""
        for form in forms:
            # Consumers drop a repeated event, and a withdrawal repeats the machine's result.
            event = result_id(form.id, verdict.reviews_as_of) if verdict.reviews_as_of else form.id
            headers = event_headers(form, event, form.checked_at, position)
            try:
                return await self._broker.publish(topic, result_key(form), to_json(form), headers)
            except RecordTooLarge as error:
                too_large = error
        raise too_large

    async def _of_keys(
        self, topic: str, keys: Collection[str], since: float
    ) -> list[Verdict | Correction | Deletion]:
        """One key is sought in its own partition first. Adding partitions changes which that is."""
        wanted, records = {key.encode() for key in keys}, []
        for near in (*keys, None) if len(keys) == 1 else (None,):
            async with aclosing(self._broker.read(topic, since, near)) as batches:
                records = [r async for batch in batches for r in batch if r.key in wanted]
            if records:
                break
        return list(filter(None, map(result_in, sorted(records, key=lambda r: r.timestamp))))


def result_in(record: Record) -> Verdict | Correction | Deletion | None:
    try:
        result = parse_output(record.value or b"")
    except ValueError:
        return None  # Not ours.
    return None if isinstance(result, DeadLetter) else result
