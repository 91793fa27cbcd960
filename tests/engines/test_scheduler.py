import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from factstream.engines.local import scheduler as scheduling
from factstream.engines.local import urgency
from factstream.engines.local.scheduler import Scheduler
from factstream.engines.local.urgency import Shares, Urgency, taking_turn
from factstream.engines.usage import count_model_inputs
from factstream.runtime.deadlines import deadline
from factstream.runtime.errors import DependencyDown


class Model:
    """Upper-cases its inputs, once it is let through."""

    def __init__(self):
        self.batches = []
        self.gate = threading.Event()

    def __call__(self, items):
        self.gate.wait(30)
        self.batches.append(items)
        if "bad" in items:
            raise ValueError("bad input")
        return [item.upper() for item in items]


@pytest.fixture
async def scheduler():
    scheduler = Scheduler()
    yield scheduler
    await scheduler.close()


async def submit(scheduler, model, *items):
    task = asyncio.create_task(scheduler.run("model", model, items))
    for _ in range(3):
        await asyncio.sleep(0)
    return task


async def test_callers_share_batches_and_get_their_own_outputs(scheduler):
    model = Model()
    model.gate.set()
    with count_model_inputs() as counts:
        outputs = await asyncio.gather(
            scheduler.run("model", model, ["a", "b" * 500]), scheduler.run("model", model, ["c"])
        )
    assert outputs == [["A", "B" * 500], ["C"]]
    assert model.batches == [["a", "c"], ["b" * 500]]
    assert counts == {"model": 3}


async def test_less_urgent_work_is_overtaken_and_cancelled_work_never_runs(scheduler, monkeypatch):
    monkeypatch.setattr(urgency, "_LEAST_SHARE_SECONDS", 600)
    model = Model()
    running = await submit(scheduler, model, "running")
    with taking_turn(Urgency.CORRECTION):
        correction = await submit(scheduler, model, "correction")
    with taking_turn(Urgency.LONG_MESSAGE):
        answer = await submit(scheduler, model, "answer")
    cancelled = await submit(scheduler, model, "cancelled")
    verdict = await submit(scheduler, model, "verdict")
    cancelled.cancel()
    model.gate.set()
    await asyncio.gather(running, correction, answer, verdict)
    assert model.batches == [["running"], ["verdict"], ["answer"], ["correction"]]


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB."),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
async def test_a_gpu_out_of_memory_shrinks_the_batches_and_then_is_an_outage(error):
    scheduler, room, sizes = Scheduler("cuda"), 10, []

    def model(items):
        sizes.append(len(items))
        if len(items) > room:
            raise error
        return items

    items = [f"{number:03}" for number in range(64)]
    for _ in range(2):
        assert await scheduler.run("model", model, items) == items
    assert sizes == [64, 32, 16] + [8] * 16

    room = 0
    with pytest.raises(DependencyDown, match="out of memory"):
        await scheduler.run("model", model, items)
    room = 64
    for _ in range(100):
        assert await scheduler.run("model", model, items) == items
    assert max(sizes[-10:]) >= 8
    await scheduler.close()


async def test_a_bad_input_fails_only_its_own_caller(scheduler):
    model = Model()
    model.gate.set()
    good, bad = await asyncio.gather(
        scheduler.run("model", model, ["good"]),
        scheduler.run("model", model, ["bad"]),
        return_exceptions=True,
    )
    assert good == ["GOOD"]
    assert isinstance(bad, ValueError)


async def test_a_deadline_counts_its_own_model_time_and_not_the_wait_behind_others(scheduler):
    async def within_deadline(model, items):
        async with deadline(0.5):
            return await scheduler.run("model", model, items, batch_size=1)

    blocker, quick = Model(), Model()
    quick.gate.set()
    blocking = await submit(scheduler, blocker, "first")
    waiting = asyncio.create_task(within_deadline(quick, ["a"]))
    await asyncio.sleep(1)
    assert not waiting.done()
    blocker.gate.set()
    assert await asyncio.gather(blocking, waiting) == [["FIRST"], ["A"]]

    ran = []
    with pytest.raises(TimeoutError):
        await within_deadline(lambda items: [ran.append(time.sleep(0.2))], ["a"] * 50)
    assert len(ran) <= 5


async def test_a_backlog_of_verdicts_does_not_starve_a_correction(scheduler, monkeypatch):
    monkeypatch.setattr(urgency, "_LEAST_SHARE_SECONDS", 0)
    model = Model()
    model.gate.set()
    with taking_turn(Urgency.CORRECTION):
        correction = asyncio.create_task(scheduler.run("model", model, ["correction"]))
    await scheduler.run("model", model, ["verdict"] * 40, batch_size=1)
    await correction
    assert 0 < model.batches.index(["correction"]) < 40


@pytest.mark.parametrize("seconds", [0.01, 0.3, 2])
def test_under_a_backlog_each_kind_of_work_has_its_share(seconds):
    shares, served = Shares(), []
    for _ in range(3000):
        served.append(shares.favoured or Urgency.POST)
        shares.record(served[-1], seconds, set(Urgency))
    posts, long_messages, corrections = (served.count(own) / len(served) for own in Urgency)
    assert posts > 0.5 and long_messages > 0.15 and corrections > 0.15


async def test_a_verdict_keeps_the_models_between_its_steps(scheduler, monkeypatch):
    monkeypatch.setattr(scheduling, "_HOLD_SECONDS", 600)
    monkeypatch.setattr(urgency, "_LEAST_SHARE_SECONDS", 600)
    model = Model()
    with taking_turn(Urgency.POST):
        first = await submit(scheduler, model, "first step")
        with taking_turn(Urgency.CORRECTION):
            correction = await submit(scheduler, model, "correction")
        model.gate.set()
        await first
        await asyncio.sleep(0.01)
        await scheduler.run("model", model, ["second step"])
    await correction
    assert model.batches == [["first step"], ["second step"], ["correction"]]


async def test_a_repeated_input_is_read_once(scheduler):
    model = Model()
    model.gate.set()
    assert await scheduler.run_once("model", model, ["a", "b", "a"]) == ["A", "B", "A"]
    assert await scheduler.run_once("model", model, ["c", "b"]) == ["C", "B"]
    assert model.batches == [["a", "b"], ["c"]]


async def test_a_long_list_takes_turns_with_a_short_one_and_keeps_its_order(scheduler):
    model, items = Model(), ["ab"[n % 2] * (n % 7 + 1) for n in range(1000)]
    long = await submit(scheduler, model, *items)
    short = await submit(scheduler, model, "a post of quite another length, so it runs alone")
    model.gate.set()
    assert await long == [item.upper() for item in items]
    assert short.done()
    assert [len(batch) for batch in model.batches].index(1) < 10


@pytest.fixture
async def split():
    """A scheduler on four cores, whatever this machine has."""
    cores = torch.get_num_threads()
    torch.set_num_threads(4)
    scheduler = Scheduler(may_split=True)
    yield scheduler
    await scheduler.close()
    torch.set_num_threads(cores)


async def test_a_backlog_shares_the_cores_and_a_lone_batch_has_them_all(split):
    together = threading.Barrier(2)

    def cores(items):
        if items != ["alone"]:
            together.wait(30)
        torch.ones(300, 300).softmax(1)
        return [torch.get_num_threads()]

    assert await split.run("model", cores, ["a", "b"], batch_size=1, reentrant=True) == [2, 2]
    assert await split.run("model", cores, ["alone"], reentrant=True) == [4]
    with ThreadPoolExecutor(1) as callers_own:
        assert callers_own.submit(torch.get_num_threads).result() == 4


async def test_a_model_that_is_not_reentrant_runs_beside_others_but_not_beside_itself(split):
    entered, other = [], Model()
    other.gate.set()
    started, release = threading.Event(), threading.Event()

    def exclusive(items):
        entered.append(items)
        started.set()
        release.wait(30)
        return items

    both = asyncio.create_task(split.run("exclusive", exclusive, ["a", "b"], batch_size=1))
    await asyncio.to_thread(started.wait, 30)
    assert await split.run("other", other, ["c"]) == ["C"]
    assert entered == [["a"]]
    release.set()
    assert await both == ["a", "b"]


async def test_side_by_side_each_input_runs_once_and_a_bad_one_fails_alone(split):
    model, items = Model(), [f"input {n}" * (n % 9 + 1) for n in range(300)]
    model.gate.set()
    bad, *outputs = await asyncio.gather(
        *(split.run("model", model, [item], reentrant=True) for item in ["bad", *items]),
        return_exceptions=True,
    )
    assert isinstance(bad, ValueError)
    assert outputs == [[item.upper()] for item in items]
    read = [item for batch in model.batches if "bad" not in batch for item in batch]
    assert sorted(read) == sorted(items)
