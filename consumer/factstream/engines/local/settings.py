"""Settings for the local engine's models."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

CpuRuntime = Literal["openvino", "torch"]


class LocalEngineSettings(BaseModel):
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="Where models run: auto, cpu, cuda or cuda:N.",
    )
    cpu_runtime: CpuRuntime = Field(
        "openvino",
        description="How an x86-64 CPU runs the models. With openvino they are all in 8 bits, and "
        "the larger ones run in OpenVINO if the CPU has VNNI. With torch they keep their weights.",
    )
    nli_model: str = Field(
        "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
        description="The three-label NLI model that verifies claims.",
    )
    decision_weights: Path | None = Field(
        None, description="Weights that 'make fit' fitted to your NLI model and reranker."
    )
    infill_model: str = Field(
        "google/flan-t5-base",
        description="The instruction-tuned T5 model that fills masks.",
    )
    fluency_model: str = Field(
        "distilbert/distilgpt2",
        description="The language model that judges a removal's fluency, for remove_unsupported.",
    )
    entailment_model: str | None = Field(
        None,
        description="Scores candidate corrections in place of the NLI model. It may have two "
        "labels, like DocNLI.",
    )
