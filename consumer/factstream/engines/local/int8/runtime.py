"""Loads a classifier's 8-bit form, converting it the first time."""

import ctypes
import hashlib
import logging
import mmap
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openvino
import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path

logger = logging.getLogger(__name__)

MODEL_FILE = "model.xml"
# Raise it when a conversion would come out differently.
_FORMAT = 4
# Attention's buffers grow with the square of the length, and OpenVINO would keep the largest.
_KEPT_TOKEN_PAIRS = 50_000


class ConversionFailed(Exception):
    pass


class Int8Model:
    def __init__(self, folder: Path) -> None:
        options = {
            "INFERENCE_PRECISION_HINT": "f32",
            # Activations are 8-bit too, but scaled in groups. One scale for all breaks DeBERTa.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            # Pinned threads would put every worker of a machine on the same cores.
            "ENABLE_CPU_PINNING": False,
            # It keeps a kernel for every input shape, which would grow for hours.
            "CPU_RUNTIME_CACHE_CAPACITY": 20,
        }
        with (folder / MODEL_FILE).with_suffix(".bin").open("rb") as file:
            self._file = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        self._weights = openvino.Tensor(np.frombuffer(self._file, np.uint8), shared_memory=True)
        core = openvino.Core()
        graph = core.read_model((folder / MODEL_FILE).read_bytes(), self._weights)
        model = core.compile_model(graph, "CPU", options)
        self._inputs = {name for port in model.inputs for name in port.names}
        self._model = model
        self._request = model.create_infer_request()
        # The first call copies the weights into the CPU's own layout, so their pages can go.
        self._request.infer([np.ones((2, 32), np.int64) for _ in model.inputs])
        self._file.madvise(mmap.MADV_DONTNEED)

    def __call__(self, inputs: Mapping[str, torch.Tensor]) -> list[torch.Tensor]:
        """One thread at a time may call it."""
        arrays = {name: rows.numpy() for name, rows in inputs.items() if name in self._inputs}
        outputs = [torch.from_numpy(o).float() for o in self._request.infer(arrays).to_tuple()]
        rows, length = inputs["input_ids"].shape
        if rows * length**2 > _KEPT_TOKEN_PAIRS:
            self._model.release_memory()
            ctypes.CDLL(None).malloc_trim(0)
        return outputs


def load_int8(name: str, folder: str) -> Int8Model:
    """Blocks. Raises ConversionFailed, or OSError if the cache is not writable."""
    target = cached_assets_path("factstream", "int8", "models") / _fingerprint(Path(folder))
    if not target.exists():
        with FileLock(target.parent / "converting.lock"):
            if not target.exists():
                _convert(name, folder, target)
    return Int8Model(target)


def _convert(name: str, folder: str, target: Path) -> None:
    logger.info("Converting the model %s for this CPU. This happens once.", name)
    with TemporaryDirectory(prefix="draft-", dir=target.parent) as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        command = [sys.executable, "-P", "-m", f"{__package__}.convert", folder, str(draft)]
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if ended.returncode < 0:
            raise ConversionFailed("its conversion was killed, perhaps for lack of memory")
        if ended.returncode:
            raise ConversionFailed(ended.stderr.strip().rpartition("\n")[2])
        draft.rename(target)


def _fingerprint(folder: Path) -> str:
    """It changes with the model's files, and with the software that converts them."""
    stats = {file.name: file.stat() for file in folder.iterdir() if file.is_file()}
    # A container image keeps a file's time only to the second.
    files = sorted((name, stat.st_size, int(stat.st_mtime)) for name, stat in stats.items())
    identity = (_FORMAT, version("openvino"), str(folder.resolve()), files)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
