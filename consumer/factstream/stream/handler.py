"""Takes one record to its end: a verdict, a deletion, a counted skip or a dead letter."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from factstream import records
from factstream.runtime.log_context import log_about
from factstream.runtime.tasks import concurrently
from factstream.stream.attempts import Attempts, CheckFailed
from factstream.stream.corrections import CorrectionQueue
from factstream.stream.history import Earlier
from factstream.stream.metrics import ALREADY_CHECKED, SUPERSEDED
from factstream.stream.outbox import Outbox
from factstream.stream.reader import RecordReader
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Record
from factstream.stream.trimming import fallback_forms, verdict_forms
from factstream.stream.turns import Turn, Turns
from factstream_producers import InputError, RecordTooLarge
from factstream_producers.errors import LimitExceeded
from factstream_producers.limits import MAX_RECORD_BYTES, require_within
from factstream_producers.readers import Batch, Skip, bluesky
from factstream_schemas import Correction, DeadLetterReason, Label, Message, Verdict, Version

EraseAccount = Callable[[Record, str, RecordReader], Awaitable[None]]
"""Returns once the posts of the Bluesky account that the record deletes are erased."""

_UNACKNOWLEDGED_VERDICTS = 256


@dataclass(frozen=True)
class Job:
    record: Record
    outbox: Outbox
    turns: Turns
    free_slot: Callable[[], None]
    """Lets another record be verified, once this one only waits for Kafka or for a correction."""
    earlier: Callable[[str], Awaitable[Earlier]]
    """What was published for a message's id, if this record was read before."""
    kills_workers: bool = False


@dataclass
class _Checked:
    message: Message
    verdict: Verdict
    """As it was last published."""
    turn: Turn
    earlier: Earlier
    correction: Correction | None = None
    has_changed: bool = False


class Handler:
    def __init__(
        self,
        attempts: Attempts,
        settings: WorkerSettings,
        *,
        correct: bool,
        remove_unsupported: bool = False,
        erase_account: EraseAccount | None = None,
    ) -> None:
        self._erase_account = erase_account
        self.corrections = CorrectionQueue(settings)
        self.reader = RecordReader(settings, attempts.outages)
        self._attempts = attempts
        self._reviews = attempts.reviews
        self._settings = settings
        self._corrects = correct
        self._to_correct = partial(records.to_correct, remove_unsupported=remove_unsupported)
        self._publish_permits = asyncio.Semaphore(_UNACKNOWLEDGED_VERDICTS)

    async def handle(self, job: Job) -> None:
        """Return once all of the record's outputs are acknowledged. If it raises, some are not."""
        record = job.record
        log_about(record.position)
        try:
            reading = await self._read(record)
        except Exception as error:
            await self._refuse(job, error, _refused_versions(job, [error]))
            return
        if isinstance(reading, Skip):
            job.outbox.skip(reading)
            return
        versions = _with_turns(job, reading)
        if isinstance(reading, Batch):
            await self._account_for(job, reading.left_out)
        checked = []
        for message, turn in versions:
            log_about(record.position, message.id)
            if message.deleted:
                await self._delete(job, message, turn)
                continue
            earlier = await job.earlier(str(message.id))
            verdict = await self._check(job, message, turn, earlier, is_sole=len(reading) == 1)
            if verdict:
                checked.append(_Checked(message, verdict, turn, earlier))
        job.free_slot()
        waits = any(self._needs_correction(item.verdict) for item in checked)
        with self.corrections.holding(i.verdict for i in checked) if waits else nullcontext():
            await concurrently(self._finish(job, item) for item in checked)

    async def _finish(self, job: Job, item: _Checked) -> None:
        """The queue may be hours long, so no review or other message waits for a correction."""
        log_about(job.record.position, item.message.id)
        if self._needs_correction(item.verdict):
            await self._follow_reviews(job, item)
        if self._needs_correction(item.verdict):
            await self._correct(job, item)
        await self._publish_corrections(job, item)
        await self._settle(job, item)
        item.turn.end()

    async def _correct(self, job: Job, item: _Checked) -> None:
        machine = item.verdict.without_review()
        sentences = len(self._to_correct(machine)) or 1
        correct = partial(self._attempts.correct, job.record, item.message, machine, sentences)
        made = await self.corrections.run(correct, unless=item.turn.superseded)
        item.correction = made or records.withheld(item.message, machine, SUPERSEDED)
        await self._follow_reviews(job, item)  # One may have voided it meanwhile.

    async def _settle(self, job: Job, item: _Checked) -> None:
        """A reviewer who acted while this was on its way to Kafka has not seen it."""
        while await self._follow_reviews(job, item):
            await self._publish_corrections(job, item)

    async def _follow_reviews(self, job: Job, item: _Checked) -> bool:
        """Publish the verdict again if the reviews have changed it, and say whether they have."""
        if item.turn.superseded.is_set():
            return False
        verdict = await self._waiting(job, partial(self._reviews.settle, item.verdict))
        if verdict.id == item.verdict.id or item.turn.superseded.is_set():
            return False
        item.verdict, item.has_changed = verdict, True
        try:
            await job.outbox.verdict(verdict_forms(verdict))
        except RecordTooLarge as error:
            await self._dead_letter_too_large(job, error)
        return True

    async def _publish_corrections(self, job: Job, item: _Checked) -> None:
        if not self._corrects:
            return
        for one in records.corrections_for(
            item.verdict, item.correction, is_final=item.has_changed
        ):
            if not (one.verdict_id in item.earlier.corrected and Version.of(one).is_fallback):
                await self._publish_correction(job, _correction_forms(one, item.message))

    async def _waiting(self, job: Job, call: Callable[[], Awaitable[Verdict]]) -> Verdict:
        return await self._attempts.outages.retry_while_down(call, job.record.position)

    async def _read(self, record: Record) -> list[Message] | Skip:
        """The start of a record that was cut is read only to learn which messages it replaces."""
        try:
            reading = await self.reader.read(record)
        except InputError as error:
            _refuse_if_cut(record, error.message_ids)
            raise
        ids = () if isinstance(reading, Skip) else (str(message.id) for message in reading)
        _refuse_if_cut(record, tuple(name for name in ids if name != record.position))
        return reading

    def _needs_correction(self, verdict: Verdict) -> bool:
        machine = verdict.without_review()
        has_errors = machine.label is Label.REFUTED or bool(self._to_correct(machine))
        return has_errors and self._corrects and records.keeps_correction(verdict)

    async def _account_for(self, job: Job, left_out: list[Skip | InputError]) -> None:
        """Count the skips among a record's calls, and give those that are broken one letter."""
        for skip in left_out:
            if isinstance(skip, Skip):
                job.outbox.skip(skip)
        if errors := [error for error in left_out if isinstance(error, InputError)]:
            await self._refuse(job, errors[0], _refused_versions(job, errors))

    async def _refuse(
        self, job: Job, error: Exception, versions: list[tuple[Message, Turn]]
    ) -> None:
        reason, cause = DeadLetterReason.UNREADABLE, str(error)
        if isinstance(error, InputError):
            reason = DeadLetterReason.REFUSED if isinstance(error, LimitExceeded) else reason
        else:
            cause = f"the reader failed with {type(error).__name__}"
        ids = [str(message.id) for message, _ in versions]
        log_about(job.record.position, next(iter(ids), None))
        earlier = [await job.earlier(message_id) for message_id in ids]
        if earlier and all(found.is_superseded for found in earlier):
            job.outbox.skip(SUPERSEDED)
            return
        await job.outbox.dead_letter(reason, cause)
        for (message, turn), found in zip(versions, earlier, strict=True):
            log_about(job.record.position, message.id)
            await turn.wait()
            await self._mark_unchecked(job, message, found, reason)

    async def _delete(self, job: Job, message: Message, turn: Turn) -> None:
        await turn.wait()
        if self._erase_account and bluesky.is_account(message.id):
            job.free_slot()
            await self._erase_account(job.record, str(message.id), self.reader)
        deletion = records.deletion(message, job.record.source)
        await self._reviews.end_if_changed(job.outbox.stamped(deletion))
        try:
            await job.outbox.deletion(deletion)
        except RecordTooLarge as error:
            await self._dead_letter_too_large(job, error)

    async def _check(
        self, job: Job, message: Message, turn: Turn, earlier: Earlier, *, is_sole: bool
    ) -> Verdict | None:
        """Publish the message's result, and return it if it is the checker's verdict."""
        if earlier.is_superseded:
            await self._withhold_missing(job, Message(id=message.id, text=""), earlier, SUPERSEDED)
            job.outbox.skip(SUPERSEDED)
            return None
        if self._is_too_old(job.record):
            await turn.wait()
            await self._mark_unchecked(job, message, earlier, "too_old")
            if earlier.has_verdict:
                job.outbox.skip(ALREADY_CHECKED)
            return None
        try:
            if job.kills_workers:
                cause = "workers died repeatedly while they were checking only this record"
                raise CheckFailed(DeadLetterReason.WORKER_DIED, cause)
            verdict = job.outbox.stamped(await self._attempts.verify(job.record, message))
            await turn.wait()
            await self._reviews.end_if_changed(verdict)
            async with self._publish_permits:
                if is_sole and not self._needs_correction(verdict):
                    job.free_slot()
                await job.outbox.verdict(verdict_forms(verdict))
            return verdict
        except CheckFailed as failure:
            reason = failure.reason
            await job.outbox.dead_letter(reason, str(failure))
        except RecordTooLarge as error:
            reason = DeadLetterReason.RESULT_TOO_LARGE
            await self._dead_letter_too_large(job, error)
        # Any message may be an edit, whose old verdict must not stand, unless its place is its id.
        if earlier.has_verdict or message.id != job.record.position:
            await turn.wait()
            await self._mark_unchecked(job, message, earlier, reason)
        return None

    async def _mark_unchecked(
        self, job: Job, message: Message, earlier: Earlier, reason: str
    ) -> None:
        """A verdict that this very record got before stays in place."""
        if earlier.has_verdict:
            await self._withhold_missing(job, message, earlier, reason)
            return
        verdict = job.outbox.stamped(records.unchecked(message, job.record.source, reason))
        verdict = await self._waiting(job, partial(self._reviews.apply, verdict))
        await self._reviews.end_if_changed(verdict)
        try:
            await job.outbox.verdict(fallback_forms(verdict))
        except RecordTooLarge as error:
            await self._dead_letter_too_large(job, error)

    async def _withhold_missing(
        self, job: Job, message: Message, earlier: Earlier, reason: str
    ) -> None:
        """The first reading may have ended between a refuted verdict and its correction."""
        for verdict_id in earlier.uncorrected if self._corrects else ():
            withheld = records.withheld_for(message, job.record.source, verdict_id, reason)
            await self._publish_correction(job, fallback_forms(withheld))

    async def _publish_correction(self, job: Job, forms: Iterator[Correction]) -> None:
        try:
            await job.outbox.correction(forms)
        except RecordTooLarge as error:
            await self._dead_letter_too_large(job, error)

    async def _dead_letter_too_large(self, job: Job, error: RecordTooLarge) -> None:
        cause = f"its result is too large: {error}"
        await job.outbox.dead_letter(DeadLetterReason.RESULT_TOO_LARGE, cause)

    def _is_too_old(self, record: Record) -> bool:
        limit = self._settings.max_age
        return limit is not None and 0 < record.timestamp < time.time() - limit


def _refuse_if_cut(record: Record, message_ids: tuple[str, ...]) -> None:
    try:
        require_within("the record", record.cut_from or 0, MAX_RECORD_BYTES, "bytes")
    except LimitExceeded as error:
        error.message_ids = message_ids
        raise


def _correction_forms(correction: Correction, message: Message) -> Iterator[Correction]:
    yield correction
    reason = DeadLetterReason.RESULT_TOO_LARGE
    withheld = records.withheld_for(message, correction.source, correction.verdict_id, reason)
    yield from fallback_forms(withheld)


def _refused_versions(job: Job, errors: Sequence[Exception]) -> list[tuple[Message, Turn]]:
    ids = (name for e in errors if isinstance(e, InputError) for name in e.message_ids)
    return _with_turns(job, [Message(id=name, text="") for name in ids])


def _with_turns(job: Job, messages: Sequence[Message]) -> list[tuple[Message, Turn]]:
    """Call it before the job's first await, so that turns are in offset order."""
    return [(message, job.turns.claim(str(message.id), job.record.offset)) for message in messages]
