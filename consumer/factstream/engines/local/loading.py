"""Finds a model's files, and the device to run it on."""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import list_repo_files, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from joblib import cpu_count
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from factstream.engines.local import docnli
from factstream.engines.local.devices import find_device
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_CONFIGURATION = ["*.json", "*.txt", "*.model"]
# Many repositories hold the same weights in several formats. One is enough.
_WEIGHTS = [["model*.safetensors", "*/model.safetensors"], ["pytorch_model*.bin"]]


def model_folder(name: str) -> str:
    """Return the folder of a local or Hugging Face model. A cached one needs no network."""
    # Its bars and reports are about reading weights from disk. Downloads have their own bar.
    transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers_logging.set_tqdm_hook(_no_bar)
    if Path(name).is_dir():
        return name
    try:
        if Path(name).is_file():
            return docnli.as_model_folder(Path(name))
        return cached_folder(name) or _download(name)
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise FactstreamError(
            f"cannot get the model '{name}': {cause}. Check its name and the network, or give "
            "the folder of a copy."
        ) from error


@contextmanager
def naming_faults(setting: str, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FactstreamError(f"cannot use '{name}' as the {setting}: {cause}") from error


def load_classifier(folder: str, dtype: torch.dtype | str) -> Any:
    model, report = AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    if report["missing_keys"]:
        raise ValueError("it has no trained classification head")
    return model


def skip_unread_tokens(classifier: Any) -> None:
    """BERT's classifier reads the first token alone, so its last layer need finish no other."""
    if classifier.config.model_type == "bert":
        last = classifier.bert.encoder.layer[-1].attention.output
        last.register_forward_pre_hook(lambda _, states: tuple(own[:, :1] for own in states))


def shared_tokenizer(folder: str) -> Callable[..., Any]:
    """Threads take turns with it, since a call first sets its padding and truncation."""
    tokenizer, lock = AutoTokenizer.from_pretrained(folder), threading.Lock()

    def tokenize(*texts: Any, **options: Any) -> Any:
        with lock:
            return tokenizer(*texts, **options)

    return tokenize


def choose_device(setting: str) -> str:
    # torch counts the machine's cores. More threads than a container's quota get it throttled.
    torch.set_num_threads(min(torch.get_num_threads(), cpu_count()))
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        gc.collect()  # An earlier start that ran out of memory left its models there.
        torch.cuda.empty_cache()
    device = find_device(setting)
    if device.unused_gpu:
        logger.warning("There is a GPU, but the models run on the CPU: %s.", device.unused_gpu)
    else:
        logger.info("The models run on %s.", device.description)
    return device.name


def fast_dtype(device: str, *, float16: bool = False) -> torch.dtype:
    """Return bfloat16 where the hardware computes in it. Emulated, it is slower than float32.

    An older GPU has `float16` instead, for the models that do not overflow in it, as T5 does.
    """
    if not device.startswith("cuda"):
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
    if torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.bfloat16
    return torch.float16 if float16 else torch.float32


def _no_bar(factory: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return factory(*args, **kwargs | {"disable": True})


def cached_folder(name: str) -> str | None:
    for weights in _WEIGHTS:
        try:
            folder = snapshot_download(
                name, allow_patterns=_CONFIGURATION + weights, local_files_only=True
            )
        except LocalEntryNotFoundError:
            continue
        if any(Path(folder).glob(weights[0])):
            return folder
    return None


def _download(name: str) -> str:
    logger.info("Downloading the model %s. This happens once.", name)
    has_safetensors = any(Path(file).match(_WEIGHTS[0][0]) for file in list_repo_files(name))
    return snapshot_download(name, allow_patterns=_CONFIGURATION + _WEIGHTS[not has_safetensors])
