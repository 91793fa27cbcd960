import asyncio
from collections import Counter

import pytest
from pydantic import TypeAdapter

from factstream.checker import cache
from factstream.checker.cache import MemoryCache, ReadThrough
from harness import eventually


class Rig:
    """Doubles each input's letters into a list, once it is let through."""

    def __init__(self, max_bytes=100_000):
        self.lookups, self.computed, self.gate = Counter(), [], asyncio.Event()
        self.gate.set()
        keep = lambda result: result != ["fleeting"] * 2  # noqa: E731
        self.results = ReadThrough(
            MemoryCache(max_bytes),
            "",
            TypeAdapter(list[str]),
            keep,
            lambda k: self.lookups.update([k]),
        )

    async def compute(self, inputs):
        self.computed += inputs
        await self.gate.wait()
        if self.computed == ["fails once"]:
            raise RuntimeError
        return [[text, text] for text in inputs]

    async def get(self, *inputs):
        return await self.results.get(inputs, str, self.compute)

    async def start(self, *inputs):
        self.gate.clear()
        task = asyncio.create_task(self.get(*inputs))
        await asyncio.sleep(0)
        return task


async def test_each_input_is_computed_once_and_callers_share_no_object():
    rig = Rig()
    first = await rig.get("a", "b", "a")
    first[0].clear()
    assert first == [[], ["b", "b"], ["a", "a"]]
    assert await rig.get("c", "a") == [["c", "c"], ["a", "a"]]
    assert (rig.computed, rig.lookups) == (["a", "b", "c"], {"miss": 3, "hit": 1})


async def test_callers_share_what_is_under_way():
    rig = Rig()
    tasks = [await rig.start("a", "b"), await rig.start("b", "c"), await rig.start("c", "a")]
    rig.gate.set()
    assert [[pair[0] for pair in await task] for task in tasks] == [[*"ab"], [*"bc"], [*"ca"]]
    assert rig.computed == ["a", "b", "c"]


async def test_one_callers_failure_or_cancellation_is_not_anothers():
    rig = Rig()
    failing, cancelled, waiting, last = [await rig.start("fails once") for _ in range(4)]
    cancelled.cancel()
    rig.gate.set()
    with pytest.raises(RuntimeError):
        await failing
    assert await waiting == await last == [["fails once"] * 2]

    owner, waiting = await rig.start("a"), await rig.start("a")
    owner.cancel()
    rig.gate.set()
    assert await waiting == [["a", "a"]]


async def test_it_is_bounded_and_keeps_only_what_is_worth_it():
    rig = Rig(max_bytes=5000)
    inputs = ["fleeting", "huge" * 5000, *map(str, range(100))]
    await rig.get(*inputs)
    await rig.get(*inputs)
    assert 0 < rig.lookups["hit"] <= 12
    assert rig.computed.count("fleeting") == 2


async def test_an_idle_cache_lets_go_of_its_texts(monkeypatch):
    monkeypatch.setattr(cache, "_KEPT_SECONDS", 0.05)
    monkeypatch.setattr(cache, "_SWEEP_SECONDS", 0.01)
    freed = []

    class Text(bytes):
        def __del__(self):
            freed.append(bytes(self))

    entries = MemoryCache(1000)
    for text in (b"first", b"after it was empty"):
        await entries.set("key", Text(text))
        await eventually(lambda text=text: text in freed)
