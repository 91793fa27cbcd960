"""Publishes an application's messages, and hands each caller its own results."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Self
from uuid import uuid4

from pydantic import ValidationError

from factstream_producers.connection import KafkaSettings
from factstream_producers.errors import BrokerError, InputError
from factstream_producers.publisher import Publisher
from factstream_producers.readers.json_values import as_id
from factstream_producers.readers.messages import require_within_limits
from factstream_producers.readers.privacy import is_private
from factstream_producers.subscriber import TopicReader
from factstream_producers.topics import ensure_topics
from factstream_schemas import (
    Correction,
    Label,
    Message,
    Output,
    Source,
    Topics,
    Verdict,
    parse_output,
)

_Inbox = asyncio.Queue[Output | BrokerError]


class Client:
    """Use it as `async with Client() as client`, once for the application. Calls may overlap.

    It reads the result topics from their end, in no consumer group, so it takes nothing from
    other readers.
    """

    def __init__(
        self,
        settings: KafkaSettings | None = None,
        topics: Topics | None = None,
        *,
        wait_seconds: float = 300,
    ) -> None:
        self._settings = settings or KafkaSettings()
        self._topics = topics or Topics()
        self._wait_seconds = wait_seconds
        self._inboxes: dict[_Inbox, str] = {}
        self._failure: BrokerError | None = None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._publisher = await stack.enter_async_context(Publisher(self._settings))
            await ensure_topics(self._settings, self._topics.results)
            reader = TopicReader(self._settings, self._topics.results)
            await stack.enter_async_context(reader)
            reader.seek(reader.ends)
            stack.callback(asyncio.create_task(self._deliver(reader)).cancel)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def verify(self, message: Message, topic: str | None = None) -> Verdict:
        """Publish to `topic`, by default that of LLM answers, and wait for the verdict.

        That is `unchecked` if a worker dead-letters the message. Raises InputError or
        RecordTooLarge if it was not sent, TimeoutError after `wait_seconds`, and BrokerError.
        """
        verdict, _ = await self._results(message, topic, with_correction=False)
        return verdict

    async def check(
        self, message: Message, topic: str | None = None
    ) -> tuple[Verdict, Correction | None]:
        """The same, but also wait for the correction of a refuted message."""
        return await self._results(message, topic, with_correction=True)

    async def _results(
        self, message: Message, topic: str | None, *, with_correction: bool
    ) -> tuple[Verdict, Correction | None]:
        if message.deleted:
            raise InputError("a delete gets no verdict. Send it with Publisher.publish.")
        if is_private({"metadata": message.metadata}):
            raise InputError("its metadata marks it as private, so it would get no verdict.")
        require_within_limits(message)
        message = message.model_copy(update={"id": as_id(message.id) or uuid4().hex})
        verdict, correction = None, None
        with suppress(TimeoutError):
            outputs = self._outputs_of(message, topic or self._topics.llm_outputs_topic)
            async with aclosing(outputs), asyncio.timeout(self._wait_seconds):
                async for output in outputs:
                    verdict = output if isinstance(output, Verdict) else verdict
                    correction = output if isinstance(output, Correction) else correction
                    if verdict and not (with_correction and verdict.label is Label.REFUTED):
                        return verdict, None
                    if verdict and correction and correction.verdict_id == verdict.id:
                        return verdict, correction
        missing, question = (
            ("correction", "Do the workers run with --no-correct?")
            if verdict
            else ("verdict", "Is a worker running on these topics?")
        )
        raise TimeoutError(f"no {missing} for {message.id} in {self._wait_seconds:g} s. {question}")

    async def _outputs_of(self, message: Message, topic: str) -> AsyncGenerator[Output, None]:
        if self._failure:
            raise self._failure
        # A result can arrive before the acknowledgement that tells its offset.
        inbox = _Inbox()
        self._inboxes[inbox] = str(message.id)
        try:
            receipt = await self._publisher.enqueue(message, topic)
            await self._publisher.confirm([receipt])
            sent = receipt.result()
            source = Source(topic=topic, partition=sent.partition, offset=sent.offset)
            while not isinstance(output := await inbox.get(), BrokerError):
                if output.source == source:  # Not the result of another edit of the same message.
                    yield output
            raise output
        finally:
            del self._inboxes[inbox]

    async def _deliver(self, reader: TopicReader) -> None:
        try:
            while True:
                for record in await reader.poll():
                    if self._inboxes:
                        with suppress(ValidationError):
                            self._hand_over(parse_output(record.value or b""))
        except BrokerError as error:
            self._failure = error
            for inbox in self._inboxes:
                inbox.put_nowait(self._failure)

    def _hand_over(self, output: Output) -> None:
        for inbox, awaited in self._inboxes.items():
            if isinstance(output, Verdict | Correction) and output.message_id == awaited:
                inbox.put_nowait(output)
