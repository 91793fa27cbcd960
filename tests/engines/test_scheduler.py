import asyncio
import threading

import pytest

from factstream.engines.local.scheduler import Scheduler, deferred
from factstream.engines.usage import count_model_inputs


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


async def test_deferred_work_is_overtaken_and_cancelled_work_never_runs(scheduler):
    model = Model()
    running = await submit(scheduler, model, "running")
    with deferred():
        correction = await submit(scheduler, model, "correction")
    cancelled = await submit(scheduler, model, "cancelled")
    verdict = await submit(scheduler, model, "verdict")
    cancelled.cancel()
    model.gate.set()
    await asyncio.gather(running, correction, verdict)
    assert model.batches == [["running"], ["verdict"], ["correction"]]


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
