"""Changing one document among 100,000 passages against among 10,000, with no model.

The ratios are of medians. The means include the merges that some updates set off, which cost most
in the small index: Tantivy merges a segment of up to about 17,000 passages with the tiny ones.
"""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from huggingface_hub import cached_assets_path

from bench.index import synthetic_parts
from bench.report import Row
from factstream.evidence.build import build_index
from factstream.evidence.index.live import LiveFolder
from factstream.evidence.index.manifest import read_manifest
from factstream.evidence.ingest.corpus import read_corpus
from factstream.evidence.protocols import Vectors
from factstream.evidence.settings import EvidenceSettings

_SMALL, _LARGE, _UPDATES = 10_000, 100_000, 40


class _Embedder:
    """Hands out the synthetic vectors in their order."""

    name = "synthetic"

    def __init__(self) -> None:
        self._rest: Iterator[Vectors] = (v for _, part in synthetic_parts(_LARGE) for v in part)

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return np.array([next(self._rest) for _ in texts])

    embed_queries = embed_passages


async def _index(folder: Path, file: Path, texts: dict[int, str], embedder: _Embedder) -> None:
    lines = (json.dumps({"id": str(number), "text": text}) for number, text in texts.items())
    file.write_text("\n".join(lines), encoding="utf-8")  # noqa: ASYNC240
    await build_index(folder, read_corpus([file]), embedder)


async def _copy(passages: int, scratch: Path) -> Path:
    built = cached_assets_path("factstream", "bench", "updates") / str(passages)
    if read_manifest(built) is None:
        texts = dict(enumerate(text for part, _ in synthetic_parts(passages) for text in part))
        await _index(built, scratch / "all.jsonl", texts, _Embedder())
    return shutil.copytree(built, scratch / str(passages))


def _bytes_written() -> int:
    return int(Path("/proc/self/io").read_text().partition("wchar:")[2].split()[0])


async def measure(data: Path) -> list[Row]:
    embedder, settings = _Embedder(), EvidenceSettings(embedding_model=_Embedder.name)
    texts, vectors = next(synthetic_parts(_SMALL))
    costs = np.zeros((_UPDATES + 1, 2, 3))
    with TemporaryDirectory() as name:
        scratch = Path(name)
        folders = [await _copy(passages, scratch) for passages in (_SMALL, _LARGE)]
        workers = [LiveFolder(folder, settings) for folder in folders]
        # In turns, so that both meet the same machine.
        for update, side in np.ndindex(costs.shape[:2]):
            changed = {update * 97: f"{texts[update]} revised"}
            written, started = _bytes_written(), time.perf_counter()
            await _index(folders[side], scratch / "one.jsonl", changed, embedder)
            written, built = _bytes_written() - written, time.perf_counter()
            index = await workers[side].newest()
            index.by_words(texts[update], 3, "bm25")
            index.by_vector(vectors[update], 1)
            costs[update, side] = built - started, written, time.perf_counter() - built
    costs = costs[1:] * [1000, 0.001, 1000]  # The first update flushes the copy.

    def row(work: str, column: int, unit: str) -> Row:
        (small, large), means = np.median(costs[..., column], 0), costs[..., column].mean(0)
        figures = (
            f"{large:.0f} against {small:.0f} {unit} among 10,000 "
            f"(means {means[1]:.0f} and {means[0]:.0f})"
        )
        return Row(work, figures, large / small, target=("≤", 2))

    return [
        row("Changing one document among 100,000 passages", 0, "ms"),
        row("Its bytes written", 1, "kB"),
        replace(row("A worker's reopening and first search", 2, "ms"), target=None),
    ]
