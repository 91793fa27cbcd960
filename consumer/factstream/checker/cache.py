"""Computes each result once: finished ones come from a cache, and those under way are shared."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, Protocol, TypeVar

from cachetools import TTLCache
from pydantic import TypeAdapter

from factstream.runtime.deadlines import not_counted

Input = TypeVar("Input")
Result = TypeVar("Result")

_ENTRY_OVERHEAD_BYTES = 400
# A key holds the hour in which its message was written, so an older entry is seldom asked for.
_KEPT_SECONDS = 3600
_SWEEP_SECONDS = 60


class ResultCache(Protocol):
    """Keeps results, which quote their messages. It may forget any of them at any time.

    A key is a hash of the claim, the evidence or its version, the models and the settings, so an
    entry never needs invalidating. Either call may raise DependencyDown.
    """

    async def get(self, key: str) -> bytes | None: ...

    async def set(self, key: str, value: bytes) -> None: ...


class MemoryCache:
    """Entries expire, since a worker is not told of the deletions that others publish."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: TTLCache[str, bytes] = TTLCache(max_bytes, _KEPT_SECONDS, getsizeof=_size)
        self._is_sweeping = False

    async def get(self, key: str) -> bytes | None:
        return self._entries.get(key)

    async def set(self, key: str, value: bytes) -> None:
        if _size(value) <= self._entries.maxsize:
            self._entries[key] = value
            if not self._is_sweeping:
                self._sweep()

    def _sweep(self) -> None:
        """TTLCache frees expired entries only when it is written to."""
        self._entries.expire()
        self._is_sweeping = bool(self._entries)
        if self._is_sweeping:
            asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)


class ReadThrough(Generic[Result]):
    """Results of one type. They pass through JSON, so no two callers share an object."""

    def __init__(
        self,
        cache: ResultCache,
        namespace: str,
        kind: TypeAdapter[Result],
        is_cacheable: Callable[[Result], bool],
        count: Callable[[str], None],
    ) -> None:
        """`count` is told of each lookup: hit, shared or miss."""
        self._cache = cache
        self._namespace = hashlib.sha256(namespace.encode()).digest()
        self._kind = kind
        self._is_cacheable = is_cacheable
        self._count = count
        self._in_flight: dict[str, asyncio.Future[bytes | None]] = {}

    async def get(
        self,
        inputs: Sequence[Input],
        key: Callable[[Input], object],
        compute: Callable[[list[Input]], Awaitable[list[Result]]],
    ) -> list[Result]:
        """Return compute(inputs). The repr of a key must hold all that its result depends on."""
        digests = [self._digest(key(item)) for item in inputs]
        missing = dict(zip(digests, inputs, strict=True))
        found: dict[str, bytes] = {}
        while missing:
            others = {d: self._in_flight[d] for d in missing if d in self._in_flight}
            # Its own come first, so that two callers never wait for each other.
            if own := {d: missing.pop(d) for d in list(missing) if d not in others}:
                found |= await self._load(own, compute)
            for digest, future in others.items():
                with not_counted():
                    shared = await asyncio.shield(future)
                # If the other caller failed or was cancelled, this one tries for itself.
                if shared is not None:
                    found[digest] = shared
                    del missing[digest]
                    self._count("shared")
        return [self._kind.validate_json(found[digest]) for digest in digests]

    async def get_one(self, key: object, compute: Callable[[], Awaitable[Result]]) -> Result:
        async def compute_all(_: object) -> list[Result]:
            return [await compute()]

        [result] = await self.get([key], lambda same: same, compute_all)
        return result

    def _digest(self, key: object) -> str:
        return hashlib.sha256(self._namespace + repr(key).encode()).hexdigest()

    async def _load(
        self, own: dict[str, Input], compute: Callable[[list[Input]], Awaitable[list[Result]]]
    ) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        unfinished = dict(own)
        for digest in own:
            self._in_flight[digest] = asyncio.get_running_loop().create_future()
        try:
            for digest in own:
                entry = await self._cache.get(digest)
                self._count("miss" if entry is None else "hit")
                if entry is not None:
                    found[digest] = entry
                    del unfinished[digest]
                    self._in_flight.pop(digest).set_result(entry)
            results = await compute(list(unfinished.values())) if unfinished else []
            for digest, result in zip(unfinished, results, strict=True):
                found[digest] = self._kind.dump_json(result)
                if self._is_cacheable(result):
                    await self._cache.set(digest, found[digest])
        finally:
            for digest in unfinished:
                self._in_flight.pop(digest).set_result(found.get(digest))
        return found


def _size(entry: bytes) -> int:
    return len(entry) + _ENTRY_OVERHEAD_BYTES
