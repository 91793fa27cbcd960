import inspect
import time
from dataclasses import replace

import pynvml
import pytest
from prometheus_client import CollectorRegistry

from factstream.runtime import gpus
from factstream.stream import gpu_metrics
from factstream.stream.lane import Lane
from factstream.stream.transport import Partition, Record
from fake_nvml import pynvml as fake_nvml
from harness import MemoryCluster, ScriptedChecker, eventually


def samples(registry):
    return {
        (sample.name.removeprefix("factstream_gpu_"), sample.labels["uuid"]): sample.value
        for family in registry.collect()
        for sample in family.samples
    }


@pytest.fixture
def imitated_gpus(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for module in (gpu_metrics, gpus):
        monkeypatch.setattr(module, "pynvml", fake_nvml)


@pytest.mark.parametrize(
    ("listed", "reported"),
    [("2", "2"), ("GPU-2, 0", "02"), ("MIG-abc", "2"), ("0,7,2", "0"), ("-1", ""), ("", "")],
)
def test_only_the_gpus_that_cuda_may_use_are_reported(imitated_gpus, monkeypatch, listed, reported):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    with gpu_metrics.watching_gpus(registry := CollectorRegistry()):
        assert {uuid for _, uuid in samples(registry)} == {f"GPU-{n}" for n in reported}


def test_gpus_are_reported_in_base_units_without_what_cannot_be_read(imitated_gpus):
    with gpu_metrics.watching_gpus(registry := CollectorRegistry()):
        found = samples(registry)

    readings = {"memory_used_bytes": 9 << 30, "memory_size_bytes": 24 << 30}
    readings |= {"power_watts": 215.5, "power_limit_watts": 300}
    assert found == {("utilization_ratio", "GPU-0"): 0.87} | {
        (name, gpu): value for name, value in readings.items() for gpu in ("GPU-0", "GPU-2")
    }


@pytest.mark.parametrize("failing", ["nvmlInit", "nvmlDeviceGetCount"])
def test_without_a_working_driver_the_series_are_absent(monkeypatch, failing):
    def fail():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_DRIVER_NOT_LOADED)

    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, failing, fail)
    with gpu_metrics.watching_gpus(registry := CollectorRegistry()):
        assert list(registry.collect()) == []


def test_the_fake_has_the_signatures_of_the_real_library():
    names = [name for name in vars(fake_nvml) if name.startswith("nvml")]
    assert names
    for name in names:
        real, fake = getattr(pynvml, name), getattr(fake_nvml, name)
        if callable(fake):
            assert len(inspect.signature(real).parameters) == len(
                inspect.signature(fake).parameters
            )


def test_a_lane_waits_since_its_first_unfinished_record_that_has_a_timestamp():
    lane = Lane(partition := Partition("posts", 0))
    undated = Record(partition, 0, None, b"", -1)
    first, second = (replace(undated, offset=n, timestamp=100.0 * n) for n in (1, 2))
    for record in (undated, first, second):
        lane.receive(record)

    assert lane.waiting_since == 100
    lane.finish(first)
    assert lane.waiting_since == 200
    lane.finish(second)
    assert lane.waiting_since is None


async def test_the_oldest_message_ages_until_it_is_finished(topics):
    cluster, checker = MemoryCluster(topics), ScriptedChecker()
    before = time.time()
    await cluster.post("slow", "a")
    await cluster.post("quick", "b")
    async with cluster.worker(checker) as worker:
        await cluster.outputs_once(topics.verdicts_topic, 1)
        await eventually(lambda: worker.metric("oldest_waiting_age_seconds") > 0.2)
        assert worker.metric("oldest_waiting_age_seconds") <= time.time() - before
        checker.release("slow")
        await eventually(lambda: worker.metric("oldest_waiting_age_seconds") == 0)


async def test_reasons_are_counted_as_they_are_published(topics):
    cluster = MemoryCluster(topics)
    sent = [await cluster.post(text, text) for text in ("crash", "false, broken fix", "false")]
    async with cluster.worker(ScriptedChecker(), attempts=1) as worker:
        await cluster.committed_past(*sent)

    assert worker.metric("sentence_reasons_total", label="unchecked", reason="checker_failed") == 1
    assert worker.metric("withheld_corrections_total", reason="corrector_failed") == 1
    assert worker.metric("corrections_total", status="corrected") == 1
