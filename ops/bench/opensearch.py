"""Verdicts from OpenSearch against those from the folder index, on one corpus."""

import random
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from bench.report import Row
from bench.sets import cases, index_of, ready_checker, scaled, seconds_for
from factstream import Checker
from factstream.checker.settings import CheckerSettings
from factstream.evaluate.corpus import index_documents, read_documents
from factstream.evidence.build import build_index
from factstream.evidence.index.contents import Contents
from factstream.evidence.index.manifest import read_manifest
from factstream.evidence.protocols import Hit, Vectors
from factstream_schemas import Label, Message
from opensearch_server import OpenSearch

_SETS = ("wikipedia-leads", "fever-correction")
_CLAIMS, _POSTS, _QUERIES = scaled(100), scaled(300), 300
_TURNS = 4


class StoredVectors:
    """Stands in for the embedder with a folder's vectors, which took many minutes to make."""

    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        assert manifest
        self.name = manifest.embedding_model
        passages = Contents.open(folder, manifest).passages
        texts = {entry.key: entry.hit.titled_text for entry in passages.words.scan()}
        self._vectors: dict[str, Vectors] = {}
        for segment in passages.segments:
            rows = segment.rows_of(texts)
            vectors = segment.vectors.get(rows).astype(np.float32)
            self._vectors.update(
                zip(map(texts.__getitem__, segment.keys[rows]), vectors, strict=True)
            )

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return np.array([self._vectors[text] for text in texts])

    embed_queries = embed_passages


async def measure(data: Path) -> list[Row]:
    leads = await index_of(data / _SETS[0])
    if not (folder := leads.with_name("-and-".join(_SETS))).exists():
        shutil.copytree(leads, folder)
    documents = [one for name in _SETS for one in read_documents(data / name / "corpus.jsonl")]
    await index_documents(documents, folder, CheckerSettings(), lambda _: None)
    claims, posts = (_texts(data / name) for name in ("fever-correction", "chatter-tweets"))

    with OpenSearch() as server:
        address, vectors, started = (
            f"{server.address}/bench",
            StoredVectors(folder),
            time.monotonic(),
        )
        size = (await build_index(address, documents, vectors)).passages
        rate = size / (time.monotonic() - started)
        async with ready_checker(folder, correct=False) as local:
            both = local.with_settings(index=address), local
            # First, since it also warms OpenSearch up.
            overlap = fmean([await _overlap(both, claim) for claim in claims[-_QUERIES:]])
            same, speed = await _compare(both, claims[:_CLAIMS], "FEVER claims")
            same_posts, speed_on_posts = await _compare(both, posts[:_POSTS], "ordinary posts")
    return [
        Row(f"Indexing {size:,} passages in OpenSearch", "without embedding", rate, " a second"),
        Row("The folder's top 10 that it also finds", f"{_QUERIES} claims", 100 * overlap, "%"),
        *(same, speed, same_posts, speed_on_posts),
    ]


def _texts(folder: Path) -> list[str]:
    texts = [case["text"] for case in cases(folder)]
    random.Random(0).shuffle(texts)
    return texts


async def _overlap(both: Sequence[Checker], query: str) -> float:
    found: list[set[Hit]] = []
    for checker in both:
        evidence = await checker.evidence_store.evidence_for(Message(text=query), None)
        assert evidence
        found.append(set(await evidence.search(query, 10)))
    return len(found[0] & found[1]) / len(found[1])


async def _compare(both: Sequence[Checker], texts: list[str], name: str) -> tuple[Row, Row]:
    """They take turns to go first, since they share what the models remember of a text."""
    labels: dict[Checker, dict[str, Label]] = {checker: {} for checker in both}
    seconds = dict.fromkeys(both, 0.0)
    for turn in range(_TURNS):
        for checker in both[:: 1 if turn % 2 else -1]:

            async def verify(text: str, checker: Checker = checker) -> None:
                labels[checker][text] = (await checker.verify(text)).label

            seconds[checker] += await seconds_for(verify, texts[turn::_TURNS])
    ours, theirs = both
    same = sum(labels[ours][text] == labels[theirs][text] for text in texts)
    rates = f"{len(texts) / seconds[ours]:.1f} against {len(texts) / seconds[theirs]:.1f} a second"
    return (
        Row(
            f"Labels of {name} that are the folder's",
            f"{same} of {len(texts)}",
            100 * same / len(texts),
            "%",
            ("≥", 98),
        ),
        Row(
            "Their speed, against the folder's",
            rates,
            100 * seconds[theirs] / seconds[ours],
            "%",
            ("≥", 80),
        ),
    )
