"""Calls an outside HTTP service: a few requests at once, each with a deadline and retries."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
import orjson
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    retry_if_not_exception_type,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from factstream.runtime.deadlines import not_counted
from factstream.runtime.errors import DependencyDown
from factstream.runtime.metrics import CheckerMetrics
from factstream.runtime.urls import shown_url

Answer = TypeVar("Answer")

_MAX_REPLY_BYTES = 8 << 20
_CONNECT_SECONDS = 10
_BACKOFF = wait_exponential(multiplier=0.5, max=8) + wait_random(0, 0.25)

# They log each URL and header, which may hold a claim or a key.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class Unavailable(Exception):
    """A failure that may pass. Its words are logged, so they never quote the reply."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class NotWorthRetrying(Unavailable):
    """A failure that will not pass within seconds."""


class ReplyTooLarge(NotWorthRetrying):
    """It is not tried again, since a service may charge by size."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes

    def json(self) -> Any:
        """Return None if the body is no JSON."""
        try:
            return orjson.loads(self.body)
        except orjson.JSONDecodeError:
            return None

    def failure(self) -> Unavailable:
        wait = self.headers.get("retry-after", "")
        cause = f"answered HTTP {self.status} {httpx.codes.get_reason_phrase(self.status)}"
        return Unavailable(cause.rstrip(), float(wait) if wait.isdecimal() else 0)


class Service:
    def __init__(
        self,
        name: str,
        title: str,
        url: str,
        metrics: CheckerMetrics,
        *,
        headers: Mapping[str, str],
        concurrency: int,
        timeout: float,
        attempts: int,
    ) -> None:
        """`name` labels its metrics. `title` is how errors call it, such as "the LLM server"."""
        self.name = name
        self.description = f"{title} at {shown_url(url).rstrip('/')}"
        self._metrics = metrics
        self._timeout = timeout
        self._attempts = attempts
        self._slots = asyncio.Semaphore(concurrency)
        self._client = httpx.AsyncClient(
            base_url=url,
            headers=headers,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=concurrency),
        )

    async def call(
        self,
        step: str,
        method: str,
        path: str,
        read: Callable[[Reply], Answer],
        *,
        before_attempt: Callable[[], Awaitable[object]] | None = None,
        **request: Any,
    ) -> Answer:
        """Return read(reply). It is tried again if `read` raises Unavailable.

        Raises DependencyDown, from the last Unavailable, when the attempts or the time run out.
        """
        retrying = AsyncRetrying(**retry_policy(self._attempts, self._timeout))

        async def attempt() -> Answer:
            if before_attempt:
                await before_attempt()
            built = self._client.build_request(method, path, **request)
            with counted_call(self._metrics, self.name, step):
                return read(await fetch(self._client, built, self._timeout))

        # The slot is kept through the backoff, so that an overloaded service gets fewer requests.
        with not_counted():
            async with self._slots:
                try:
                    return await retrying(attempt)
                except Unavailable as error:
                    raise DependencyDown(self.name, f"{self.description} {error}.") from error

    async def close(self) -> None:
        await self._client.aclose()


def retry_policy(attempts: int, seconds: float) -> dict[str, Any]:
    """Return tenacity's arguments for a call that raises Unavailable."""
    return {
        "retry": retry_if_exception_type(Unavailable)
        & retry_if_not_exception_type(NotWorthRetrying),
        "wait": _backoff,
        "stop": stop_after_attempt(attempts) | stop_before_delay(seconds),
        "reraise": True,
    }


@contextmanager
def counted_call(metrics: CheckerMetrics, service: str, step: str) -> Iterator[None]:
    try:
        with metrics.service_seconds.labels(service, step).time():
            yield
    except Exception as error:
        outcome = "unavailable" if isinstance(error, Unavailable) else "rejected"
        metrics.service_calls.labels(service, step, outcome).inc()
        raise
    metrics.service_calls.labels(service, step, "answered").inc()


async def fetch(client: httpx.AsyncClient, request: httpx.Request, seconds: float) -> Reply:
    """Make one attempt. Raises Unavailable if there is no whole reply in time."""
    with named_failures(seconds):
        async with asyncio.timeout(seconds):
            response = await client.send(request, stream=True)
            try:
                return Reply(response.status_code, response.headers, await _body(response))
            finally:
                await response.aclose()


@contextmanager
def named_failures(seconds: float) -> Iterator[None]:
    try:
        yield
    except (TimeoutError, httpx.ReadTimeout):
        raise Unavailable(f"did not answer within {seconds:g} s") from None
    except httpx.ConnectError as error:
        raise Unavailable(f"cannot be reached: {error}") from None
    except httpx.HTTPError as error:
        # Its own words may quote a header.
        raise Unavailable(f"broke off the request ({type(error).__name__})") from None


async def _body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            raise ReplyTooLarge(f"sent a reply of more than {_MAX_REPLY_BYTES >> 20} MiB")
    return bytes(body)


def _backoff(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_BACKOFF(state), error.retry_after if isinstance(error, Unavailable) else 0)
