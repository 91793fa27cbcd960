"""Chooses between the CPU and the GPUs, and recognises a GPU that has run out of memory."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pynvml
import torch

from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.runtime.gpus import nvml, visible_gpus

# An estimate: the default models in 16 bits, CUDA's own context, and a batch.
_NEEDED_BYTES = 3 * 10**9
_FIRST_DRIVER_OF_CUDA = {12: 525, 13: 580}
# cuBLAS, cuDNN and the driver allocate outside torch, and raise a plain RuntimeError.
_OUT_OF_MEMORY = re.compile(r"CUDA (?:error: )?out of memory|CU\w+_STATUS_ALLOC_FAILED")


@dataclass(frozen=True)
class Device:
    name: str
    """As torch names it."""
    description: str
    unused_gpu: str | None = None
    """Why the CPU was chosen although there is a GPU."""


def find_device(setting: str) -> Device:
    """`auto` is the usable GPU with the most free memory, so it avoids an LLM server's."""
    if setting == "cpu":
        return Device("cpu", "the CPU")
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if setting != "auto":
        number = int(setting.partition(":")[2] or 0)
        if not count:
            cause = _why_no_cuda() or "no CUDA GPU was found"
        elif number >= count:
            cause = f"the last GPU is cuda:{count - 1}"
        elif not (cause := _why_too_old(number)):
            return _gpu(number)
        raise FactstreamError(f"device is '{setting}', but {cause}. Correct --device.")
    if not count:
        return Device("cpu", "the CPU", _why_no_cuda() or None)
    free = {number: _free_bytes(number) for number in range(count) if not _why_too_old(number)}
    if not free:
        return Device("cpu", "the CPU", _why_too_old(0))
    best = max(free, key=free.__getitem__)
    if free[best] < _NEEDED_BYTES:
        cause = (
            f"cuda:{best} has {free[best] / 1e9:.1f} GB free, and the models need about "
            f"{_NEEDED_BYTES / 1e9:.0f}. --device cuda:{best} uses it all the same"
        )
        return Device("cpu", "the CPU", cause)
    return _gpu(best)


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))


def memory_outage() -> DependencyDown:
    """Inputs are cut to a model's window, so if one does not fit, no message is to blame."""
    return DependencyDown(
        "gpu", "the GPU is out of memory. Free some, run fewer workers on it, or set --device cpu."
    )


@contextmanager
def out_of_memory_as_outage() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise memory_outage() from None
        raise


def _gpu(number: int) -> Device:
    return Device(f"cuda:{number}", f"cuda:{number} ({torch.cuda.get_device_name(number)})")


def _why_too_old(number: int) -> str:
    """torch counts such a GPU as available, and then fails on every input."""
    built_for = [int(found) for found in re.findall(r"sm_(\d+)", str(torch.cuda.get_arch_list()))]
    major, minor = torch.cuda.get_device_capability(number)
    if 10 * major + minor >= min(built_for, default=0):
        return ""
    return (
        f"the {torch.cuda.get_device_name(number)} has compute capability {major}.{minor}, and "
        f"torch {torch.__version__} needs {min(built_for) / 10:.1f}"
    )


def _why_no_cuda() -> str:
    """Return why torch cannot use the GPU that the driver shows, or "" if it shows none."""
    with nvml() as has_driver:
        if not has_driver or not visible_gpus():
            return ""
        if torch.version.cuda is None:
            return f"torch {torch.__version__} is built for the CPU only"
        driver = str(pynvml.nvmlSystemGetDriverVersion())
    needed = _FIRST_DRIVER_OF_CUDA.get(int(torch.version.cuda.partition(".")[0]), 0)
    if int(driver.partition(".")[0]) < needed:
        return f"the NVIDIA driver is {driver}, and torch {torch.__version__} needs {needed}"
    return f"CUDA {torch.version.cuda} does not start with the NVIDIA driver {driver}"


def _free_bytes(number: int) -> int:
    """Through NVML, since torch would first take some memory on each GPU that it is asked about."""
    properties = torch.cuda.get_device_properties(number)
    with nvml(), suppress(pynvml.NVMLError):
        handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{properties.uuid}")
        return int(pynvml.nvmlDeviceGetMemoryInfo(handle).free)
    return int(properties.total_memory)
