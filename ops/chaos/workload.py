"""A seeded stream of posts and answers, with edits, deletes and poison."""

import asyncio
import random
import time
from collections import deque
from contextlib import suppress
from zlib import crc32

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import DefaultPartitioner

from factstream_producers import KafkaSettings
from factstream_schemas import Topics

_CAPITALS = {"France": "Paris", "Italy": "Rome", "Spain": "Madrid", "Austria": "Vienna"}
_KINDS = {"new": 70, "edit": 20, "delete": 7, "skip": 1, "unreadable": 1, "failing edit": 1}


def _like_librdkafka(key: bytes, partitions: list[int], _: object) -> int:
    return sorted(partitions)[crc32(key) % len(partitions)]


def _like_no_key(_: bytes, partitions: list[int], __: object) -> int:
    return random.choice(partitions)


# With the first, aiokafka hashes a key as Java does.
_PARTITIONERS = [DefaultPartitioner(), _like_librdkafka, _like_no_key]


class Workload:
    def __init__(
        self, kafka: KafkaSettings, topics: Topics, seed: int, *, real_models: bool = False
    ) -> None:
        self.sending = asyncio.Lock()
        self._kafka = kafka
        self._inputs = sorted(topics.inputs)
        self._random = random.Random(seed)
        self._real_models = real_models
        self._count = 0
        self._timestamps: dict[bytes, int] = {}
        # Most edits and deletes arrive while the version before them is still being checked.
        self._recent: deque[tuple[str, str]] = deque(maxlen=200)

    async def send(self, count: int, *, calm: bool = False) -> None:
        """`calm` marks records that no fault will touch, so the audit allows them no repeat."""
        async with (
            self.sending,
            AIOKafkaProducer(
                **self._kafka.producer_options(), partitioner=self._partition
            ) as producer,
        ):
            receipts = []
            for _ in range(count):
                topic, value, key = self._next()
                # Two versions of a message are a millisecond apart, or nothing could order them.
                now = time.time_ns() // 1_000_000
                timestamp = self._timestamps[key] = max(now, self._timestamps.get(key, 0) + 1)
                headers = [("number", b"%d" % self._count), *[("calm", b"")] * calm]
                receipts.append(await producer.send(topic, value, key, None, timestamp, headers))
            await asyncio.gather(*receipts)

    async def abort_a_transaction(self) -> None:
        """These deletes never happened, so no result may come of them."""
        options = self._kafka.producer_options() | {"transactional_id": self._inputs[0]}
        async with AIOKafkaProducer(**options) as producer:
            with suppress(InterruptedError):
                async with producer.transaction():
                    for topic, message_id in list(self._recent)[-20:]:
                        delete = orjson.dumps({"id": message_id, "deleted": True})
                        await producer.send_and_wait(topic, delete, message_id.encode())
                    raise InterruptedError

    def _partition(self, key: bytes, partitions: list[int], available: list[int]) -> int:
        (partitioner,) = self._random.choices(_PARTITIONERS, [6, 3, 1])
        number: int = partitioner(key, partitions, available)
        return number

    def _next(self) -> tuple[str, bytes, bytes]:
        self._count += 1
        (kind,) = self._random.choices(list(_KINDS), list(_KINDS.values()))
        if kind == "new" or not self._recent:
            self._recent.append((self._random.choice(self._inputs), f"m{self._count}"))
            topic, message_id = self._recent[-1]
        else:
            topic, message_id = self._random.choice(self._recent)
        values = {
            "delete": orjson.dumps({"id": message_id, "deleted": True}),
            "skip": b"",
            "unreadable": b"\xff\x00" + self._random.randbytes(20),
        }
        if kind not in values:
            values[kind] = orjson.dumps({"id": message_id} | self._content(kind))
        # Whether a key names a damaged record depends on what its worker has read before.
        return topic, values[kind], b"" if kind == "unreadable" else message_id.encode()

    def _content(self, kind: str) -> dict[str, object]:
        is_false = self._random.random() < 0.2
        if self._real_models:
            country, other = self._random.sample(sorted(_CAPITALS), 2)
            claim = f"The capital of {country} is {_CAPITALS[other if is_false else country]}."
            passage = {"text": f"The capital of {country} is {_CAPITALS[country]}."}
            return {
                "text": f"{claim} Thanks for reading part {self._count}!",
                "evidence": [passage],
            }
        word = "crash" if kind == "failing edit" else "false" if is_false else "true"
        return {"text": f"{word} {self._count} {'.' * self._random.randrange(400)}"}
