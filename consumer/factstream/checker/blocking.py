"""Checking without `await`, for scripts and notebooks."""

import asyncio
import threading
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from typing import Any, Literal, NamedTuple, Self, overload

from pydantic import ValidationError

from factstream.checker.settings import CheckerSettings
from factstream.correct.settings import calls_for_correction
from factstream.runtime.background import BackgroundLoop
from factstream.runtime.errors import FactstreamError
from factstream.runtime.limits import require_within_limits
from factstream.runtime.overlap import MAX_IN_FLIGHT, Overlap, is_long
from factstream.runtime.tasks import concurrently
from factstream_producers.readers.messages import first_problem, without_none
from factstream_schemas import Correction, Message, Verdict
from factstream_schemas.message import EVIDENCE_NAMES, PROMPT_NAMES

MessageLike = Message | Mapping[str, Any] | str
_OWN_NAMES = dict.fromkeys(PROMPT_NAMES, "prompt") | dict.fromkeys(EVIDENCE_NAMES, "evidence")


class CheckResult(NamedTuple):
    verdict: Verdict
    correction: Correction | None
    """None unless the message is refuted and a correction was asked for."""


class BlockingChecker:
    """A Checker for any thread. Making one loads the models; closing it is optional."""

    def __init__(
        self,
        settings: CheckerSettings | None = None,
        /,
        *,
        max_in_flight: int = MAX_IN_FLIGHT,
        **options: Any,
    ) -> None:
        """`options` are Checker's. `max_in_flight` limits the messages that each batch overlaps."""
        if max_in_flight < 1:
            raise FactstreamError(f"max_in_flight is {max_in_flight}, and must be 1 or more")
        from factstream.checker.checker import Checker

        self._checker = Checker(settings, **options)
        self._max_in_flight = max_in_flight
        self._loop, self._stack = BackgroundLoop(), AsyncExitStack()
        self._calls: set[asyncio.Task[Any]] = set()
        self._closing = threading.Lock()
        self._is_closed = False
        try:
            self._loop.run_first(self._stack.enter_async_context(self._checker))
        except BaseException:
            self._loop.close()
            raise

    def check(self, message: MessageLike, *, correct: bool = True, **fields: Any) -> CheckResult:
        """`fields` are a message's, such as `evidence`, `prompt` and `history`."""
        return self._loop.run(self._check(_message(message, fields), correct))

    @overload
    def check_many(
        self,
        messages: Iterable[MessageLike],
        *,
        correct: bool = True,
        return_exceptions: Literal[False] = False,
    ) -> list[CheckResult]: ...

    @overload
    def check_many(
        self, messages: Iterable[MessageLike], *, correct: bool = True, return_exceptions: bool
    ) -> list[CheckResult | Exception]: ...

    def check_many(
        self,
        messages: Iterable[MessageLike],
        *,
        correct: bool = True,
        return_exceptions: bool = False,
    ) -> list[Any]:
        """Overlap the messages, and return their results in order.

        An invalid message raises before any is checked, and the first failure cancels the rest.
        With `return_exceptions`, each is returned in its message's place instead.
        """
        if isinstance(messages, str | Mapping | Message):
            raise FactstreamError("check_many takes a list of messages. For one, call check.")
        items: list[Message | Exception] = []
        for number, message in enumerate(messages):
            try:
                items.append(_message(message, {}))
            except FactstreamError as error:
                if not return_exceptions:
                    raise FactstreamError(f"messages[{number}]: {error}") from None
                items.append(error)
        overlap = Overlap(self._max_in_flight)

        async def result(item: Message | Exception) -> CheckResult | Exception:
            if isinstance(item, Exception):
                return item
            try:
                async with overlap.turn(is_long=is_long(item)):
                    return await self._check(item, correct)
            except Exception as error:
                if return_exceptions:
                    return error
                raise

        return self._loop.run(concurrently(map(result, items)))

    def close(self) -> None:
        """Free the models. Calls that other threads are waiting for raise FactstreamError."""
        with self._closing:
            if not self._is_closed:
                self._is_closed = True
                try:
                    self._loop.run(self._close())
                finally:
                    self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _check(self, message: Message, correct: bool) -> CheckResult:
        if self._is_closed or not (task := asyncio.current_task()):
            raise asyncio.CancelledError
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        verdict = await self._checker.verify(message)
        if correct and calls_for_correction(self._checker.settings, verdict):
            return CheckResult(verdict, await self._checker.correct(message, verdict))
        return CheckResult(verdict, None)

    async def _close(self) -> None:
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._stack.aclose()


_shared: BlockingChecker | None = None
_loading = threading.Lock()


def check(message: MessageLike, *, correct: bool = True, **fields: Any) -> CheckResult:
    """Check a text with the default settings. The first call loads the models, which then stay.

    `fields` are a message's, such as `evidence`, `prompt` and `history`.
    """
    message = _message(message, fields)  # A mistake need not wait for the models.
    return _shared_checker().check(message, correct=correct)


def check_many(messages: Iterable[MessageLike], **options: bool) -> list[Any]:
    """BlockingChecker.check_many, with the models that `check` uses."""
    return _shared_checker().check_many(messages, **options)


def _shared_checker() -> BlockingChecker:
    global _shared
    with _loading:
        _shared = _shared or BlockingChecker()
        return _shared


def _message(given: MessageLike, fields: dict[str, Any]) -> Message:
    fields = {_OWN_NAMES.get(name, name): value for name, value in without_none(fields).items()}
    # A message ignores unknown fields, so a mistyped `evidence` would silently be left out.
    if unknown := fields.keys() - Message.model_fields.keys():
        names = ", ".join(name for name in Message.model_fields if name != "deleted")
        raise FactstreamError(f"a message has no '{min(unknown)}'. Its fields are {names}.")
    own = dict(given) if isinstance(given, Message | Mapping) else {"text": given}
    try:
        message = Message.model_validate(without_none(own) | fields)
    except ValidationError as error:
        raise FactstreamError(first_problem(error)) from None
    if message.deleted:
        raise FactstreamError("a delete has no text to check")
    require_within_limits(message)
    return message
