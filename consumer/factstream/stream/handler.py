"""Takes one record to its end: a verdict, a deletion, a counted skip or a dead letter."""

import logging
import traceback
from collections.abc import Callable, Sequence
from typing import Protocol

from factstream.errors import FactstreamError
from factstream.stream.lane import WaitForTurn
from factstream.stream.outbox import Outbox
from factstream.stream.transport import Record
from factstream_producers import InputError, RecordTooLarge
from factstream_producers.formats import read_value
from factstream_schemas import (
    Correction,
    DeadLetterReason,
    Deletion,
    Label,
    Message,
    Result,
    Source,
    Verdict,
    result_id,
)

logger = logging.getLogger(__name__)

# So many different texts failing in a row means that the checker is broken, not the input.
FAILURES_BEFORE_STOPPING = 5


class Checker(Protocol):
    async def verify(self, message: Message, source: Source) -> Verdict:
        """Raises FactstreamError for a message that it refuses."""

    async def correct(self, message: Message, verdict: Verdict) -> Correction: ...

    async def check(self, message: Message, source: Source) -> Sequence[Result]:
        """Used for a delete alone, whose only result is its Deletion."""


class Handler:
    def __init__(
        self, checker: Checker, outbox: Outbox, *, correct: bool, keys_are_ids: bool
    ) -> None:
        self._checker = checker
        self._outbox = outbox
        self._corrects = correct
        self._keys_are_ids = keys_are_ids
        self._failed_in_a_row: set[int] = set()

    async def handle(self, record: Record, claim_turn: Callable[[str], WaitForTurn]) -> None:
        """Return once all of the record's outputs are acknowledged. If it raises, some are not."""
        try:
            messages = self._read(record)
        except InputError as error:
            await self._outbox.dead_letter(record, DeadLetterReason.UNREADABLE, str(error))
            return
        if not messages:
            self._outbox.skip(record)
        # Turns are claimed before the first await, so they are in offset order.
        turns = [claim_turn(str(message.id)) for message in messages]
        for message, turn in zip(messages, turns, strict=True):
            try:
                if message.deleted:
                    await turn()
                    (deletion,) = await self._checker.check(message, record.source)
                    assert isinstance(deletion, Deletion)
                    await self._outbox.deletion(record, deletion)
                else:
                    await self._check(record, message, turn)
            except RecordTooLarge as error:
                reason = DeadLetterReason.RESULT_TOO_LARGE
                await self._outbox.dead_letter(record, reason, f"its result is too large: {error}")

    def _read(self, record: Record) -> list[Message]:
        key_id = None
        if self._keys_are_ids and record.key:
            key_id = record.key.decode(errors="backslashreplace")
        if record.value is None:
            return [Message(id=key_id, deleted=True)] if key_id else []
        messages = read_value(record.value)
        for message in messages:
            message.id = message.id or key_id or record.position
        return messages

    async def _check(self, record: Record, message: Message, turn: WaitForTurn) -> None:
        try:
            verdict = await self._checker.verify(message, record.source)
        except Exception as error:
            await turn()
            await self._give_up(record, message, error)
            return
        self._failed_in_a_row.clear()
        await turn()
        await self._outbox.verdict(record, verdict)
        if self._corrects and verdict.label is Label.REFUTED:
            await self._correct(record, message, verdict)

    async def _correct(self, record: Record, message: Message, verdict: Verdict) -> None:
        try:
            correction = await self._checker.correct(message, verdict)
        except Exception as error:
            _log_failure("Correcting", record, error)
            correction = _withheld(verdict, "corrector_failed")
        try:
            await self._outbox.correction(record, correction)
        except RecordTooLarge:
            await self._outbox.correction(record, _withheld(verdict, "result_too_large"))

    async def _give_up(self, record: Record, message: Message, error: Exception) -> None:
        if isinstance(error, FactstreamError):
            await self._outbox.dead_letter(record, DeadLetterReason.REFUSED, str(error))
            return
        _log_failure("Verifying", record, error)
        self._failed_in_a_row.add(hash(message.text))
        if len(self._failed_in_a_row) >= FAILURES_BEFORE_STOPPING:
            raise FactstreamError(
                f"the checker failed on {FAILURES_BEFORE_STOPPING} different messages in a row, "
                f"last with {type(error).__name__}. Stopped, to leave the rest on their topics."
            )
        cause = f"{type(error).__name__}: {error}"
        await self._outbox.dead_letter(record, DeadLetterReason.CHECKER_FAILED, cause)


def _log_failure(step: str, record: Record, error: Exception) -> None:
    # Only the type and the frames: the error's own words may quote the message.
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    logger.error("%s %s failed with %s:\n%s", step, record.position, type(error).__name__, frames)


def _withheld(verdict: Verdict, reason: str) -> Correction:
    """A refuted verdict always gets a correction record, so that nobody waits in vain."""
    return Correction(
        id=result_id("withheld", verdict.id, reason),
        message_id=verdict.message_id,
        metadata=verdict.metadata,
        created_at=verdict.created_at,
        source=verdict.source,
        verdict_id=verdict.id,
        status="withheld",
        reason=reason,
        text=verdict.text,
        corrected_text=None,
        sentences=[],
    )
