"""The choice of a device. torch's view of the GPUs and NVML's are both imitated."""

import logging
from types import SimpleNamespace

import pytest
import torch

from factstream import Checker
from factstream.engines.local import devices
from factstream.engines.local.loading import choose_device
from factstream.runtime import gpus
from factstream.runtime.errors import DependencyDown, FactstreamError
from fake_nvml import pynvml as fake_nvml


@pytest.fixture
def machine(monkeypatch, caplog):
    """Each GPU is its compute capability and its free gigabytes."""
    caplog.set_level(logging.INFO, "factstream")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(*cards, driver="580.65.06", cuda="13.2"):
        works = cuda is not None and driver >= "580" and bool(cards)
        for name, function in {
            "is_available": lambda: works,
            "device_count": lambda: len(cards),
            "get_arch_list": lambda: ["sm_75", "sm_80", "sm_120"],
            "get_device_name": lambda number: "Imitation",
            "get_device_capability": lambda number: cards[number][0],
            "get_device_properties": lambda number: SimpleNamespace(uuid=number),
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(fake_nvml, "nvmlDeviceGetCount", lambda: len(cards))
        monkeypatch.setattr(fake_nvml, "nvmlSystemGetDriverVersion", lambda: driver)
        memory = lambda gpu: SimpleNamespace(free=cards[gpu][1] * 1e9)  # noqa: E731
        monkeypatch.setattr(fake_nvml, "nvmlDeviceGetMemoryInfo", memory)
        for module in (devices, gpus):
            monkeypatch.setattr(module, "pynvml", fake_nvml)

    return install


def test_auto_avoids_the_llm_servers_card_and_one_that_is_too_old(machine, caplog):
    machine(((8, 9), 4), ((7, 0), 32), ((8, 6), 24))
    assert choose_device("auto") == "cuda:2"
    assert caplog.messages == ["The models run on cuda:2 (Imitation)."]
    assert choose_device("cuda") == "cuda:0"
    with pytest.raises(FactstreamError, match="the last GPU is cuda:2"):
        choose_device("cuda:3")


@pytest.mark.parametrize(
    ("card", "software", "cause"),
    [
        ((8, 9), {"driver": "550.54.15"}, "the NVIDIA driver is 550.54.15, and torch .* needs 580"),
        ((7, 0), {}, "has compute capability 7.0, and torch .* needs 7.5"),
        ((8, 9), {"cuda": None}, "is built for the CPU only"),
    ],
)
def test_an_unusable_gpu_is_named_with_its_cause(machine, caplog, card, software, cause):
    machine((card, 24), **software)
    assert choose_device("auto") == "cpu"
    with pytest.raises(FactstreamError, match=cause) as refusal:
        choose_device("cuda")
    [warning] = caplog.records
    assert warning.levelname == "WARNING" and warning.args[0] in str(refusal.value)


def test_a_full_card_is_left_alone_unless_it_is_named(machine, caplog):
    machine(((8, 9), 1.2))
    assert (choose_device("auto"), choose_device("cuda:0")) == ("cpu", "cuda:0")
    assert "cuda:0 has 1.2 GB free" in caplog.messages[0]


def test_no_gpu_or_a_hidden_one_is_no_warning(machine, caplog, monkeypatch):
    machine()
    assert choose_device("auto") == "cpu"
    machine(((8, 9), 24), driver="550.54.15")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device("auto") == "cpu"
    assert caplog.messages == ["The models run on the CPU."] * 2


async def test_no_memory_to_load_the_models_is_an_outage(monkeypatch):
    def load(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")

    monkeypatch.setattr("factstream.checker.engine.LocalModels", load)
    with pytest.raises(DependencyDown, match="the GPU is out of memory"):
        await Checker().__aenter__()
