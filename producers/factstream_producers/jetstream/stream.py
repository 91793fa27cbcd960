"""Jetstream's frames as one unbroken stream, across lost connections."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from factstream_producers.errors import InputError
from factstream_producers.jetstream.cursor import FIRST_TIME_CURSOR, Cursor, cursor_of
from factstream_producers.limits import MAX_RECORD_BYTES
from factstream_producers.readers import bluesky
from factstream_producers.readers.json_values import Object, parse_json

logger = logging.getLogger(__name__)

BACKOFF = wait_exponential(multiplier=0.5, max=60) + wait_random(0, 0.5)
_LOOK_BACK_SECONDS = 36 * 3600
_LOST = "Some posts since the saved cursor are older than Jetstream keeps, and are lost."


@dataclass(frozen=True)
class Frame:
    data: bytes
    event: Object | None
    """None if the data is no event."""
    cursor: Cursor | None


class _Reconnect(Exception):
    pass


def server_name(url: str) -> str:
    """Without the password or token that the address may hold."""
    return urlsplit(url).netloc.rpartition("@")[2]


def _is_renumbered(event: Cursor, last: Cursor) -> bool:
    """Asked for a number past its newest event, a server starts there, and need not say so."""
    if event.seq is None or last.seq is None or not (event.time_us and last.time_us):
        return False
    return event.seq <= last.seq and event.time_us > last.time_us


class Stream:
    def __init__(self, url: str, cursor: Cursor | None) -> None:
        self._url = urlsplit(url)
        self._server = server_name(url)
        self._cursor = cursor and cursor.on(self._server)

    async def frames(self) -> AsyncGenerator[Frame, None]:
        """Never ends. Raises InputError if the server refuses the request for good."""
        if (
            self._cursor
            and 0 < (self._cursor.time_us or 0) / 1e6 < time.time() - _LOOK_BACK_SECONDS
        ):
            logger.warning("The saved cursor is over 36 hours old, so posts may have been lost.")
        retrying = AsyncRetrying(
            retry=retry_if_exception_type((OSError, EOFError, WebSocketException, _Reconnect)),
            wait=BACKOFF,
            before_sleep=self._log_wait,
        )
        async for attempt in retrying:
            with attempt:
                async with await self._connect() as connection:
                    logger.info("Reading Jetstream at %s.", self._server)
                    while True:
                        if frame := self._frame(await connection.recv(decode=False)):
                            if frame.cursor:
                                # Only progress ends the backoff: a server may accept and hang up.
                                attempt.retry_state.attempt_number = 1
                            yield frame
                        await asyncio.sleep(0)  # A backlog must not keep Kafka's client waiting.

    async def _connect(self) -> ClientConnection:
        try:
            return await connect(self._address(), max_size=MAX_RECORD_BYTES, close_timeout=1)
        except InvalidStatus as error:
            status, body = error.response.status_code, bytes(error.response.body or b"")
            if b"CursorTooOld" in body:
                self._restart_at_oldest()
            if status in (408, 429) or status >= 500:
                raise
            raise InputError(
                f"Jetstream at {self._server} refused the request with HTTP {status}. "
                "Check --jetstream-url."
            ) from None

    def _address(self) -> str:
        path = self._url.path.rstrip("/") or "/subscribe"
        wanted: dict[str, object] = {"wantedCollections": bluesky.POSTS}
        if "/xrpc/" in path:
            wanted = {"kinds": ["commit", "account"], "collections": bluesky.POSTS}
        if self._cursor and self._cursor.parameter is not None:
            wanted["cursor"] = str(self._cursor.parameter)
        given = [pair for pair in parse_qsl(self._url.query) if pair[0] not in wanted]
        query = urlencode([*given, *wanted.items()], doseq=True)
        return self._url._replace(path=path, query=query).geturl()

    def _frame(self, data: bytes) -> Frame | None:
        event = None
        with suppress(InputError, UnicodeDecodeError):
            value = parse_json(data.decode())
            event = bluesky.flatten(value) if isinstance(value, dict) else None
        if event and event["kind"] in ("error", "info"):
            self._handle_notice(event)
            return None
        cursor = event and cursor_of(event, self._server)
        if cursor and self._cursor and _is_renumbered(cursor, self._cursor):
            self._cursor = Cursor(server="", time_us=self._cursor.time_us).on(self._server)
            raise _Reconnect("its events have new numbers, so the feed resumes by time")
        if cursor and self._cursor and cursor.seq is not None and cursor.seq == self._cursor.seq:
            return None  # Cursors are inclusive.
        if cursor and cursor == self._cursor:
            return Frame(data, event, None)  # Two events can share a time, so it is no repeat.
        self._cursor = cursor or self._cursor
        return Frame(data, event, cursor or None)

    def _handle_notice(self, notice: Object) -> None:
        name = str(notice.get("error") or notice.get("name"))[:50]
        if name == "CursorTooOld":
            self._restart_at_oldest()
        if name == "OutdatedCursor":
            logger.error(_LOST)
        if notice["kind"] == "error":
            raise _Reconnect(f"it said {name!r}")

    def _restart_at_oldest(self) -> None:
        """A time is moved up to the oldest event kept, where a sequence number is refused."""
        logger.error(_LOST)
        if self._cursor and self._cursor.seq is not None:
            time_us = self._cursor.time_us or FIRST_TIME_CURSOR
            self._cursor = Cursor(server=self._server, time_us=time_us)
        else:
            self._cursor = None
        raise _Reconnect("it said 'CursorTooOld'")

    def _log_wait(self, state: RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        logger.warning(
            "No connection to Jetstream at %s: %s. Trying again in %.1f s.",
            self._server,
            str(error) or type(error).__name__,
            state.upcoming_sleep,
        )
