"""Takes each verdict from the screen, through the checker, to its new record."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial

from factstream.checker.checker import Checker
from factstream.moderation.moderation import Moderation
from factstream.moderation.posts import Post
from factstream.moderation.recheck.current import CurrentResults, Due
from factstream.moderation.recheck.differences import differ, is_less_checked
from factstream.moderation.recheck.originals import Originals, had_context
from factstream.runtime.tasks import concurrently
from factstream.stream.outages import Outages
from factstream_producers import BrokerError, RecordTooLarge
from factstream_schemas import Correction, Verdict

logger = logging.getLogger(__name__)


class Result(StrEnum):
    UNAFFECTED = "unaffected"
    UNCHANGED = "checked again with no change"
    REISSUED = "reissued"
    OVERTAKEN = "edited, deleted or reviewed meanwhile"
    INPUT_GONE = "left because the input cannot be read again"
    OTHER_SETTINGS = "left because the first check used the web or an LLM, and this one does not"
    FAILED = "left because the check failed"


LEFT = (Result.INPUT_GONE, Result.OTHER_SETTINGS, Result.FAILED)
"""These verdicts may be out of date."""


class Rechecker:
    def __init__(
        self,
        checker: Checker,
        current: CurrentResults,
        originals: Originals,
        moderation: Moderation | None,
        outages: Outages,
        max_in_flight: int,
        on_change: Callable[[Verdict, Verdict], None],
    ) -> None:
        """With no `moderation`, nothing is published. `on_change` gets the old and the new."""
        self._checker = checker
        self._screen = checker.change_screen()
        self._current = current
        self._originals = originals
        self._moderation = moderation
        self._outages = outages
        self._slots = asyncio.Semaphore(max_in_flight)
        self._on_change = on_change
        self._last_pass: tuple[str, int] = ("", 0)

    async def catch_up(
        self, on_progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Counter[Result]:
        """Compare the verdicts with the newest index, each once. Raises BrokerError."""
        counts, current = Counter[Result](), self._current
        await current.read_on()
        await current.drop_expired()
        # In this order, or a worker's verdict could be from a newer index than the screen's.
        last, version = current.last_row(), await self._screen.refresh()
        after = self._last_pass[1] if self._last_pass[0] == version else 0
        versions = current.count_due(version, after)
        if unknown := await self._outages.retry_while_down(
            partial(self._count_unknown, versions), "the start"
        ):
            logger.warning(
                "The index has no record of the version behind %s of the verdicts, so they are "
                "all checked again.",
                f"{unknown:,}",
            )

        async def take(due: Due) -> None:
            async with self._slots:
                result = await self._attempt(due)
            if result not in LEFT:
                current.note_right(due, version)
            counts[result] += 1
            on_progress(counts.total(), sum(versions.values()))

        while page := current.due(version, after, last):
            await concurrently(map(take, page))
            after = page[-1].row
            await current.read_on()
        self._last_pass = version, last
        return counts

    async def _count_unknown(self, versions: Mapping[str, int]) -> int:
        return sum([n for old, n in versions.items() if old and not await self._screen.knows(old)])

    async def _attempt(self, due: Due) -> Result:
        source = due.post.verdict.source
        position = source.position if source else ""
        try:
            return await self._outages.retry_while_down(partial(self._recheck, due), position)
        except Exception as error:
            if isinstance(error, BrokerError) and not isinstance(error, RecordTooLarge):
                raise
            # The error's own words may quote the message.
            logger.error("The recheck of %s failed with %s.", position, type(error).__name__)
            return Result.FAILED

    async def _recheck(self, due: Due) -> Result:
        old, settings = due.post, self._checker.settings
        if had_context(old.verdict) and not settings.context_with_index:
            return Result.UNAFFECTED
        if not await self._screen.affects(*old, due.right_at):
            return Result.UNAFFECTED
        if self._had_more(old.verdict):
            return Result.OTHER_SETTINGS
        if not (original := await self._originals.find(old.verdict)):
            return Result.INPUT_GONE
        if original.message.evidence is not None and not settings.context_with_index:
            return Result.UNAFFECTED
        if not await self._is_current(due):
            return Result.OVERTAKEN
        # Today's report of a toll must not refute what was true when it was posted.
        checker = self._checker.as_of(datetime.fromtimestamp(original.timestamp / 1000, UTC))
        made = await checker.check(original.message, old.verdict.source)
        # It keeps the rank of its input, and so loses to an edit or a delete that is on its way.
        rank = {
            "source_timestamp": original.timestamp,
            "source_topic_id": old.verdict.source_topic_id,
            # It must replace the old one, whatever the worker's clock said.
            "checked_at": max(datetime.now(UTC), old.verdict.checked_at.astimezone(UTC)),
        }
        verdict, *others = (result.model_copy(update=rank) for result in made)
        assert isinstance(verdict, Verdict)
        new = Post(
            verdict, next((other for other in others if isinstance(other, Correction)), None)
        )
        if is_less_checked(old.verdict, verdict):
            return Result.FAILED
        if not await asyncio.to_thread(differ, old, new, self._screen.holds):
            return Result.UNCHANGED
        if not await self._is_current(due):
            return Result.OVERTAKEN
        if self._moderation:
            verdict = await self._moderation.publish(new)
        self._on_change(old.verdict, verdict)
        return Result.REISSUED

    async def _is_current(self, due: Due) -> bool:
        await self._current.read_on()
        return self._current.is_current(due)

    def _had_more(self, verdict: Verdict) -> bool:
        """A change would then come from what this checker lacks, and not from the index."""
        settings, used = self._checker.settings, verdict.provenance
        lacks_web = bool(used.get("web")) and not settings.web_search
        return lacks_web or (used.get("engine") == "llm" and settings.engine != "llm")
