"""Computes each result once: recent ones are kept, and those under way are shared."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from cachetools import LRUCache
from pydantic import TypeAdapter

from factstream.runtime.deadlines import not_counted

Input = TypeVar("Input")
Result = TypeVar("Result")

_ENTRY_OVERHEAD_BYTES = 400


class Memo(Generic[Result]):
    """Results are kept as JSON, so the bound is in bytes and no two callers share an object."""

    def __init__(
        self,
        kind: TypeAdapter[Result],
        max_bytes: int,
        worth_keeping: Callable[[Result], bool],
        count: Callable[[str], None],
    ) -> None:
        """`count` is told of each lookup: hit, shared or miss."""
        self._kind = kind
        self._kept = LRUCache[bytes, bytes](max_bytes, getsizeof=_size)
        self._worth_keeping = worth_keeping
        self._count = count
        self._under_way: dict[bytes, asyncio.Future[bytes | None]] = {}

    async def get(
        self,
        inputs: Sequence[Input],
        key: Callable[[Input], object],
        compute: Callable[[list[Input]], Awaitable[list[Result]]],
    ) -> list[Result]:
        """Return compute(inputs). The repr of a key must hold all that its result depends on."""
        digests = [hashlib.sha256(repr(key(item)).encode()).digest() for item in inputs]
        missing = dict(zip(digests, inputs, strict=True))
        found: dict[bytes, bytes] = {}
        while missing:
            for digest in [digest for digest in missing if digest in self._kept]:
                found[digest] = self._kept[digest]
                del missing[digest]
                self._count("hit")
            others = {d: self._under_way[d] for d in missing if d in self._under_way}
            # Its own come first, so that two callers never wait for each other.
            if own := {d: missing.pop(d) for d in list(missing) if d not in others}:
                found |= await self._compute(own, compute)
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

    async def _compute(
        self, own: dict[bytes, Input], compute: Callable[[list[Input]], Awaitable[list[Result]]]
    ) -> dict[bytes, bytes]:
        for digest in own:
            self._under_way[digest] = asyncio.get_running_loop().create_future()
            self._count("miss")
        found: dict[bytes, bytes] = {}
        try:
            for digest, result in zip(own, await compute(list(own.values())), strict=True):
                found[digest] = self._kind.dump_json(result)
                if self._worth_keeping(result) and _size(found[digest]) <= self._kept.maxsize:
                    self._kept[digest] = found[digest]
        finally:
            for digest in own:
                self._under_way.pop(digest).set_result(found.get(digest))
        return found


def _size(entry: bytes) -> int:
    return len(entry) + _ENTRY_OVERHEAD_BYTES
