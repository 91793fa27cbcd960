"""The NVIDIA GPUs that this process may use, as NVML sees them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pynvml


@contextmanager
def nvml() -> Iterator[bool]:
    """Yield whether there is a working NVIDIA driver."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        has_driver = False
    else:
        has_driver = True
    try:
        yield has_driver
    finally:
        if has_driver:
            with suppress(pynvml.NVMLError):
                pynvml.nvmlShutdown()


def visible_gpus() -> dict[str, Any]:
    """Return their handles by UUID. NVML itself ignores CUDA_VISIBLE_DEVICES."""
    uuids: dict[int, str] = {}
    handles: dict[str, Any] = {}
    with suppress(pynvml.NVMLError):
        for number in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):  # One that was lost must not hide the others.
                handle = pynvml.nvmlDeviceGetHandleByIndex(number)
                uuids[number] = pynvml.nvmlDeviceGetUUID(handle)
                handles[uuids[number]] = handle
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return handles
    visible = {}
    for entry in listed.split(","):
        # As in CUDA, an entry that names no GPU ends the list.
        if (uuid := _named_by(entry.strip(), uuids)) is None:
            break
        visible[uuid] = handles[uuid]
    return visible


def _named_by(entry: str, uuids: dict[int, str]) -> str | None:
    """An entry is a number, the start of a UUID, or the UUID of a partition."""
    if entry.isdecimal():
        return uuids.get(int(entry))
    if entry.startswith("MIG-"):
        with suppress(pynvml.NVMLError):
            partition = pynvml.nvmlDeviceGetHandleByUUID(entry)
            whole = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(partition)
            entry = pynvml.nvmlDeviceGetUUID(whole)
    matches = [uuid for uuid in uuids.values() if entry and uuid.startswith(entry)]
    return matches[0] if len(matches) == 1 else None
