"""The GPUs' load, read through NVML at each scrape. What cannot be read is absent, never zero."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pynvml
from prometheus_client import CollectorRegistry
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from factstream.runtime.gpus import nvml, visible_gpus

GPU_LABELS = ("uuid", "model")

_READINGS: dict[str, tuple[str, Callable[[Any], float]]] = {
    "utilization_ratio": (
        "The share of time in which the GPU was busy, for any process.",
        lambda gpu: pynvml.nvmlDeviceGetUtilizationRates(gpu).gpu / 100,
    ),
    # As nvidia-smi does, the second version leaves out what the driver reserves.
    "memory_used_bytes": (
        "Its memory in use, by any process.",
        lambda gpu: pynvml.nvmlDeviceGetMemoryInfo(gpu, pynvml.nvmlMemory_v2).used,
    ),
    "memory_size_bytes": (
        "All of its memory.",
        lambda gpu: pynvml.nvmlDeviceGetMemoryInfo(gpu).total,
    ),
    "power_watts": ("Its power draw.", lambda gpu: pynvml.nvmlDeviceGetPowerUsage(gpu) / 1000),
    "power_limit_watts": (
        "The draw at which it is slowed down.",
        lambda gpu: pynvml.nvmlDeviceGetEnforcedPowerLimit(gpu) / 1000,
    ),
}


class GPUCollector(Collector):
    def describe(self) -> list[GaugeMetricFamily]:
        return [
            GaugeMetricFamily(f"factstream_gpu_{name}", meaning, labels=GPU_LABELS)
            for name, (meaning, _) in _READINGS.items()
        ]

    def collect(self) -> list[GaugeMetricFamily]:
        families = self.describe()
        for gpu, labels in _gpus():
            for family, (_, read) in zip(families, _READINGS.values(), strict=True):
                with suppress(pynvml.NVMLError):  # A partitioned GPU has no utilisation, say.
                    family.add_metric(labels, read(gpu))
        return [family for family in families if family.samples]


@contextmanager
def watching_gpus(registry: CollectorRegistry) -> Iterator[None]:
    with nvml() as has_driver, ExitStack() as stack:
        if has_driver:
            registry.register(collector := GPUCollector())
            stack.callback(registry.unregister, collector)
        yield


def _gpus() -> Iterator[tuple[Any, list[str]]]:
    """A GPU's number differs between containers, so it goes by its UUID."""
    for uuid, gpu in visible_gpus().items():
        with suppress(pynvml.NVMLError):
            yield gpu, [uuid, pynvml.nvmlDeviceGetName(gpu)]
