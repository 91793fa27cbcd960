"""Are the local models at hand, and the device? It loads and downloads none of them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from huggingface_hub import constants, model_info
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from factstream.checker.settings import CheckerSettings
from factstream.cli.diagnostics.diagnosis import Diagnosis
from factstream.cli.diagnostics.evidence import can_create_in
from factstream.engines.local.devices import find_device
from factstream.engines.local.embedding import ENCODER
from factstream.engines.local.loading import cached_folder
from factstream.engines.local.same_claim import PAIR_MODEL
from factstream.runtime.errors import FactstreamError

_HUB_SECONDS = 5


def check_models(settings: CheckerSettings) -> Iterator[Diagnosis]:
    with ThreadPoolExecutor() as pool:
        grouping = pool.submit(_find, PAIR_MODEL)
        yield from pool.map(_find, needed_models(settings))
    # Workers do without it, so its absence fails nothing.
    status, detail = grouping.result().status, grouping.result().detail
    use = "Only the monitor and notify need it, to group claims."
    yield Diagnosis("ok" if status == "ok" else "note", "model", f"{detail} {use}")
    if settings.segmenter and not find_spec("wtpsplit"):
        yield Diagnosis("FAIL", "model", "--segmenter needs an extra: pip install '.[sat]'")
    yield _check_device(settings.device)


def needed_models(settings: CheckerSettings) -> list[str]:
    by_llm, corrects = settings.steps_by_llm, settings.correct
    models = [
        (settings.embedding_model, True),
        (settings.reranker_model, True),
        (settings.nli_model, corrects or not {"checkworthiness", "verification"} <= set(by_llm)),
        (ENCODER, corrects or "checkworthiness" not in by_llm),
        (settings.colbert_model, corrects and "colbert" in settings.retrievers),
        (settings.infill_model, corrects and "filling" not in by_llm),
        (settings.fluency_model, corrects and settings.remove_unsupported),
        (settings.entailment_model, corrects),
    ]
    return list(dict.fromkeys(name for name, needed in models if name and needed))


def _find(name: str) -> Diagnosis:
    if Path(name).is_dir():
        if any(Path(name, file).is_file() for file in ("config.json", "modules.json")):
            return Diagnosis("ok", "model", f"{name} is a model's folder.")
        return Diagnosis(
            "FAIL", "model", f"{name} has no config.json. Give the model's own folder."
        )
    if Path(name).is_file():
        return Diagnosis("note", "model", f"{name} is a file, so it must be DocNLI's checkpoint.")
    try:
        if cached_folder(name):
            return Diagnosis("ok", "model", f"{name} is cached.")
        obstacle = _why_no_download(name)
    except HFValidationError:
        return Diagnosis("FAIL", "model", f"{name} is no folder and no model's name. Correct it.")
    if obstacle:
        return Diagnosis("FAIL", "model", f"{name} is not cached, and {obstacle}")
    return Diagnosis("note", "model", f"{name} is not cached. The first start downloads it.")


def _why_no_download(name: str) -> str | None:
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it, or give the folder of a copy."
    if not can_create_in(Path(constants.HF_HUB_CACHE)):
        return f"{constants.HF_HUB_CACHE} is not writable. Set HF_HOME to a folder that is."
    try:
        model_info(name, timeout=_HUB_SECONDS)
    except RepositoryNotFoundError:
        return "Hugging Face shows no such model. Check its name, or set HF_TOKEN."
    except Exception as error:
        cause = f"Hugging Face did not offer it ({type(error).__name__})"
        return f"{cause}. Check the network, or give the folder of a copy."
    return None


def _check_device(setting: str) -> Diagnosis:
    try:
        device = find_device(setting)
    except FactstreamError as error:
        return Diagnosis("FAIL", "device", str(error))
    if device.unused_gpu:
        detail = f"There is a GPU, but the local models run on the CPU: {device.unused_gpu}."
        return Diagnosis("note", "device", detail)
    return Diagnosis("ok", "device", f"The local models run on {device.description}.")
