"""Sends Jetstream's posts to Kafka, and moves the cursor only past what Kafka has."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

from factstream_producers.errors import InputError, RecordTooLarge
from factstream_producers.jetstream.cursor import Cursor, CursorFile
from factstream_producers.jetstream.settings import JetstreamSettings
from factstream_producers.jetstream.stream import Frame, Stream
from factstream_producers.pipeline import confirm_in_order
from factstream_producers.publisher import Publisher, Receipt
from factstream_producers.readers import Skip, bluesky
from factstream_producers.readers.messages import delete

logger = logging.getLogger(__name__)

_SAVE_SECONDS = 1
_REPORT_EVERY_SAVES = 60
_Mark = tuple[str, Cursor | None]


class JetstreamFeed:
    def __init__(self, settings: JetstreamSettings, publisher: Publisher, topic: str) -> None:
        self._settings = settings
        self._publisher = publisher
        self._topic = topic
        self._file = CursorFile(settings.cursor_file)
        self._saved: Cursor | None = None
        self._confirmed: Cursor | None = None
        self._reading: asyncio.Timeout | None = None
        self._stopping = False
        self.counts: Counter[str] = Counter()

    async def run(self) -> None:
        """Run until `stop`. Raises BrokerError or InputError; a new run resumes with no loss."""
        with self._file.locked():
            self._saved = self._confirmed = self._file.load()
            sending = asyncio.create_task(
                confirm_in_order(self._publisher, self._queued(), self._on_confirmed)
            )
            try:
                saves = 0
                while not sending.done():
                    await asyncio.wait([sending], timeout=_SAVE_SECONDS)
                    self._save()
                    if (saves := saves + 1) % _REPORT_EVERY_SAVES == 0:
                        logger.info("%s", self.summary())
                sending.result()
            finally:
                sending.cancel()
                await asyncio.gather(sending, return_exceptions=True)

    def stop(self) -> None:
        """Read no more. `run` returns when Kafka has what was read, and the cursor is saved."""
        if self._reading and not self._stopping:
            self._reading.reschedule(0)
        self._stopping = True

    def summary(self) -> str:
        counts = ", ".join(f"{name} {count:,}" for name, count in sorted(self.counts.items()))
        return f"Events so far: {counts or 'none'}."

    async def _queued(self) -> AsyncIterator[tuple[Receipt | None, _Mark]]:
        stream = Stream(self._settings.jetstream_url, self._saved)
        async with aclosing(stream.frames()) as frames:
            while frame := await self._next(frames):
                if self._saved is None and frame.cursor:
                    self._save_start(frame.cursor)
                try:
                    receipt, outcome = await self._send(frame)
                except RecordTooLarge as error:
                    logger.error("Left out an event: %s.", error)
                    receipt, outcome = None, "too large"
                yield receipt, (outcome, frame.cursor)

    async def _next(self, frames: AsyncIterator[Frame]) -> Frame | None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._reading:
                    return None if self._stopping else await anext(frames)
            return None
        finally:
            self._reading = None

    async def _send(self, frame: Frame) -> tuple[Receipt | None, str]:
        try:
            if frame.event is None:
                raise InputError("not a Jetstream event")
            found = bluesky.read_event(frame.event)
        except InputError as error:
            if not error.message_ids:
                logger.error("Left out a frame: %s.", error)
                return None, "unreadable"
            # A worker dead-letters it, and takes back the verdict on the post's earlier text.
            key = error.message_ids[0]
            return await self._publisher.enqueue_raw(self._topic, key, frame.data), "unreadable"
        if isinstance(found, Skip):
            return None, "skipped"
        (message,) = found
        if not message.deleted and not self._settings.wants(message):
            if frame.event["operation"] == "create":
                return None, "filtered out"
            message = delete(str(message.id))  # Its earlier text may have been sent.
        receipt = await self._publisher.enqueue(message, self._topic)
        if bluesky.is_account(message.id):
            return receipt, "deleted accounts sent"
        return receipt, "deletes sent" if message.deleted else "posts sent"

    def _on_confirmed(self, mark: _Mark) -> None:
        outcome, cursor = mark
        self.counts[outcome] += 1
        self._confirmed = cursor or self._confirmed

    def _save_start(self, first: Cursor) -> None:
        """Or a first run that dies before any acknowledgement would resume at a later post."""
        self._confirmed = Cursor(server=first.server, time_us=first.time_us)
        self._save()

    def _save(self) -> None:
        if self._confirmed and self._confirmed != self._saved:
            self._file.save(self._confirmed)
            self._saved = self._confirmed
