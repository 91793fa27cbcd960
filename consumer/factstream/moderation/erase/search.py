"""Finds every record that Kafka has of some messages, or of their authors."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import aclosing, suppress
from dataclasses import dataclass

from factstream.moderation.broker import Broker
from factstream.moderation.erase.deletions import Rank
from factstream.moderation.inputs import messages_in
from factstream.moderation.posts import result_in
from factstream.stream.dead_letters import at_original_position, replay_of
from factstream.stream.reader import RecordReader
from factstream.stream.transport import Record
from factstream_schemas import DeadLetter, Deletion, Review, Topics, result_key
from factstream_schemas.posts import author_of


@dataclass
class Remains:
    """The records of one topic that hold the messages' text."""

    count: int = 0
    newest: float = 0
    """The latest of their Kafka timestamps, in seconds."""


class Search:
    def __init__(self, topics: Topics, keys: Collection[str], authors: Collection[str]) -> None:
        self.found = defaultdict[str, Rank](Rank)
        self.remains = defaultdict[str, Remains](Remains)
        self.found_authors: set[str] = set()
        self._topics = topics
        self._keys = set(keys)
        self._authors = set(authors)
        self._ends = defaultdict[str, Rank](Rank)
        self._claim_reviews: list[bytes] = []
        """The ids of those in the messages' words, which their copies' verdicts quote."""

    async def run(
        self,
        broker: Broker,
        reader: RecordReader,
        reviews: Collection[Review],
        on_progress: Callable[[int], None] = lambda records_read: None,
    ) -> None:
        """The inputs are read too, since they have the messages that wait to be checked."""
        topics = self._topics
        for review in reviews:
            if self._wants(review.key, review.author) and review.source:
                self.found[review.key].cover(review.source, review.source_timestamp)
                if review.scope == "claim":
                    self._claim_reviews.append(review.id.encode())
        for topic in (*topics.results, *topics.inputs, topics.dead_letters_topic):
            async with aclosing(broker.read(topic, 0)) as batches:
                async for batch in batches:
                    for record in batch:
                        if await self._holds_text(record, reader):
                            remains = self.remains[topic]
                            remains.count += 1
                            remains.newest = max(remains.newest, record.timestamp)
                    on_progress(len(batch))

    @property
    def to_erase(self) -> dict[str, Rank]:
        """A reader may still have a message that Kafka has dropped, so every key is erased."""
        return {key: self._ends[key.partition("/")[0]] for key in self._keys} | self.found

    async def _holds_text(self, record: Record, reader: RecordReader) -> bool:
        topic = record.partition.topic
        if topic in self._topics.inputs:
            self._ends[topic].cover(record.source, None)
            return await self._in_input(at_original_position(record), reader)
        if topic in self._topics.results and self._in_result(record):
            return True
        if topic == self._topics.verdicts_topic and (value := record.value):
            return any(review_id in value for review_id in self._claim_reviews)
        if topic == self._topics.dead_letters_topic:
            with suppress(ValueError):  # Not ours.
                letter = DeadLetter.model_validate_json(record.value or b"")
                return bool(letter.value_base64) and await self._in_input(replay_of(letter), reader)
        return False

    def _in_result(self, record: Record) -> bool:
        if not (self._authors or (record.key or b"").decode(errors="replace") in self._keys):
            return False
        result = result_in(record)
        if not (result and result.source and self._wants(result_key(result), author_of(result))):
            return False
        self.found[result_key(result)].cover(result.source, result.source_timestamp)
        return not isinstance(result, Deletion)

    async def _in_input(self, record: Record, reader: RecordReader) -> bool:
        holds_text = False
        for message in await messages_in(record, reader):
            key = f"{record.partition.topic}/{message.id}"
            if self._wants(key, author_of(message)):
                self.found[key].cover(record.source, record.source_timestamp)
                holds_text |= not message.deleted
        return holds_text

    def _wants(self, key: str, author: str | None) -> bool:
        if author is not None and author in self._authors:
            self.found_authors.add(author)
            return True
        return key in self._keys or key in self.found
