"""The worker's producer, which is replaced after any failed delivery."""

import asyncio
import logging
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError, RecordListTooLargeError
from tenacity import AsyncRetrying, retry_if_exception_type, wait_random_exponential

from factstream.stream.retries import retried
from factstream.stream.transport import Headers
from factstream_producers import BrokerError, KafkaSettings, RecordTooLarge
from factstream_producers.connection import close_client

logger = logging.getLogger(__name__)

_BATCH_BYTES = 128 * 1024
_RETRIES = AsyncRetrying(
    retry=retry_if_exception_type(KafkaError), wait=wait_random_exponential(multiplier=0.2, max=2)
)


class _RefusedByTopic(RecordTooLarge):
    def __init__(self, size: int, topic: str) -> None:
        cause = f"a record of {size:,} bytes does not fit in the max.message.bytes of '{topic}'"
        Exception.__init__(self, cause)


class _Producer(AIOKafkaProducer):  # type: ignore[misc]
    """aiokafka never wakes a `send` that still waits for its topic's partitions at `stop`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._queueing = 0
        self._all_queued = asyncio.Event()

    async def send(self, *record: Any, **options: Any) -> Any:
        self._queueing += 1
        self._all_queued.clear()
        try:
            return await super().send(*record, **options)
        finally:
            self._queueing -= 1
            if not self._queueing:
                self._all_queued.set()

    async def finish(self) -> None:
        """Deliver or fail all that it was given, so that nothing is sent twice, and stop."""
        await self._all_queued.wait()
        await self.stop()


class Sender:
    """A failed batch has used its sequence numbers, so its producer can send nothing after it."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._producer: _Producer | None = None
        self._batch_bytes = _BATCH_BYTES
        self._starting = asyncio.Lock()
        self._sending: set[asyncio.Task[Any]] = set()
        self._retiring: set[asyncio.Task[None]] = set()
        self._last_failure = ""

    async def send(
        self,
        topic: str,
        key: str,
        value: bytes | None,
        headers: Headers,
        partition: int | None = None,
    ) -> None:
        """Return once Kafka has it. Raises RecordTooLarge, or BrokerError at the timeout."""
        loop, sending = asyncio.get_running_loop(), asyncio.current_task()
        assert sending is not None

        tick: asyncio.TimerHandle

        # In slices, so that a frozen process does not take its own absence for Kafka's.
        def count_down(seconds: float) -> None:
            nonlocal tick
            if seconds > 0:
                tick = loop.call_later(1, count_down, seconds - 1)
            else:
                limit.reschedule(0)

        self._sending.add(sending)
        tick = loop.call_later(1, count_down, self._settings.broker_timeout - 1)
        try:
            async with asyncio.timeout(None) as limit:
                send = partial(self._send_once, topic, key.encode(), value, headers, partition)
                await retried(send, _RETRIES)
        except TimeoutError:
            raise BrokerError(
                f"cannot publish to '{topic}' at {self._settings.bootstrap_servers}: Kafka did not "
                f"take the record in {self._settings.broker_timeout:g} s{self._last_failure}."
            ) from None
        finally:
            tick.cancel()
            self._sending.discard(sending)

    async def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            await close_client(producer.stop())
        for task in self._sending | self._retiring:
            task.cancel()

    async def _send_once(
        self, topic: str, key: bytes, value: bytes | None, headers: Headers, partition: int | None
    ) -> None:
        size = len(value or b"")
        producer = self._producer or await self._current()
        batch_bytes = producer._message_accumulator._batch_size
        try:
            receipt = await producer.send(topic, value, key, partition, headers=list(headers))
        except MessageSizeTooLargeError:
            raise RecordTooLarge(size, self._settings.max_record_bytes) from None
        except KafkaError as error:
            self._retire(producer, error)
            raise
        try:
            await receipt
        except KafkaError as error:
            self._retire(producer, error)
            if isinstance(error, MessageSizeTooLargeError | RecordListTooLargeError):
                # The topic's limit is on a batch. Only a record that fills one is alone in it.
                if size >= batch_bytes:
                    raise _RefusedByTopic(size, topic) from None
                self._batch_bytes = min(self._batch_bytes, batch_bytes // 2)
            raise
        self._last_failure = ""

    async def _current(self) -> _Producer:
        async with self._starting:
            if self._producer is None:
                options = self._settings.producer_options()
                producer = _Producer(**options, max_batch_size=self._batch_bytes)
                try:
                    await producer.start()
                except BaseException:
                    await close_client(producer.stop())
                    raise
                self._producer = producer
            return self._producer

    def _retire(self, spent: _Producer, error: KafkaError) -> None:
        if self._producer is None or spent is not self._producer:
            return
        self._last_failure = f" (last error: {type(error).__name__})"
        logger.warning("Replacing the Kafka producer after %s.", type(error).__name__)
        retiring = asyncio.create_task(spent.finish())
        self._producer = None
        self._retiring.add(retiring)
        retiring.add_done_callback(self._retiring.discard)
