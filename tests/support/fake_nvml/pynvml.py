"""Stands in for NVML: a whole GPU, one that was lost, and a partitioned one."""

from types import SimpleNamespace

nvmlMemory_v2 = 2
GIB = 1 << 30


class NVMLError(Exception):
    pass


def nvmlInit():
    pass


def nvmlShutdown():
    pass


def nvmlDeviceGetCount():
    return 3


def nvmlDeviceGetHandleByIndex(number):
    if number == 1:
        raise NVMLError("GPU is lost")
    return number


def nvmlDeviceGetHandleByUUID(uuid):
    return uuid if uuid.startswith("MIG-") else int(uuid.removeprefix("GPU-"))


def nvmlDeviceGetDeviceHandleFromMigDeviceHandle(partition):
    return 2


def nvmlSystemGetDriverVersion():
    return "580.65.06"


def nvmlDeviceGetUUID(gpu):
    return f"GPU-{gpu}"


def nvmlDeviceGetName(gpu):
    return "Imitation"


def nvmlDeviceGetUtilizationRates(gpu):
    if gpu == 2:
        raise NVMLError("Not Supported")
    return SimpleNamespace(gpu=87, memory=40)


def nvmlDeviceGetMemoryInfo(gpu, version=None):
    return SimpleNamespace(total=24 * GIB, used=(9 if version == nvmlMemory_v2 else 10) * GIB)


def nvmlDeviceGetPowerUsage(gpu):
    return 215_500


def nvmlDeviceGetEnforcedPowerLimit(gpu):
    return 300_000
