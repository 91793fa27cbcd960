"""A query on 500,000 passages against one on 50,000, with synthetic text and vectors.

Words follow Zipf's law, less the stop words that are never indexed. Vectors lie in topics, in a
space of few dimensions, as sentence vectors do. The indexes are built once, in half an hour.
"""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
from huggingface_hub import cached_assets_path

from bench.report import Row
from factstream.evidence.index.passage_index import PassageIndex
from factstream.evidence.index.vectors import SegmentWriter
from factstream.evidence.index.words import Entry, WordsWriter
from factstream.evidence.protocols import Hit, Vectors

_SMALL, _LARGE, _PART = 50_000, 500_000, 10_000
_DIMENSIONS, _INNER_DIMENSIONS, _TOPICS = 384, 48, 2000
_VOCABULARY, _STOP_WORDS, _PASSAGE_WORDS, _QUERY_WORDS = 200_000, 33, 40, 8
_QUERIES, _DEPTH = 200, 30  # The depth that a search asks of each retriever.

_Query = tuple[str, Vectors]


def synthetic_parts(passages: int) -> Iterator[tuple[list[str], Vectors]]:
    draw = np.random.default_rng(0)
    frequencies = 1 / np.arange(_STOP_WORDS + 1, _VOCABULARY)
    topics = draw.normal(size=(_TOPICS, _INNER_DIMENSIONS))
    embedding = draw.normal(size=(_INNER_DIMENSIONS, _DIMENSIONS))
    for _ in range(passages // _PART):
        shape = (_PART, _PASSAGE_WORDS)
        words = draw.choice(len(frequencies), shape, p=frequencies / frequencies.sum())
        inner = topics[draw.integers(_TOPICS, size=_PART)]
        inner += draw.normal(size=inner.shape)
        vectors = inner @ embedding + 3 * draw.normal(size=(_PART, _DIMENSIONS))
        yield [" ".join(f"w{word}" for word in row) for row in words.tolist()], _unit(vectors)


def _unit(vectors: np.ndarray) -> Vectors:
    unit: Vectors = (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)
    return unit


def _built(passages: int) -> Path:
    folder = cached_assets_path("factstream", "bench", "synthetic") / str(passages)
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        words, segments = WordsWriter(draft), SegmentWriter(draft, [])
        for number, (texts, vectors) in enumerate(synthetic_parts(passages)):
            keys = range(number * _PART, (number + 1) * _PART)
            words.add(Entry(n, Hit(str(n), "", text)) for n, text in zip(keys, texts, strict=True))
            segments.add(np.array(keys, np.uint64), vectors)
        words.finish()
        segments.finish()
        draft.rename(folder)
    return folder


def _queries() -> list[_Query]:
    """Each is a part of a passage that both indexes hold, and a vector near its own."""
    texts, vectors = next(synthetic_parts(_PART))
    noise = _unit(np.random.default_rng(1).normal(size=(_QUERIES, _DIMENSIONS)))
    near = _unit(vectors[:_QUERIES] + 0.7 * noise)
    return [(" ".join(texts[n].split()[:_QUERY_WORDS]), near[n]) for n in range(_QUERIES)]


def _seconds(index: PassageIndex, query: _Query) -> float:
    started = time.perf_counter()
    index.by_words(query[0], _DEPTH)
    index.by_vector(query[1], _DEPTH)
    return time.perf_counter() - started


def _recall(index: PassageIndex, queries: list[_Query]) -> float:
    asked = np.array([vector for _, vector in queries])
    similarities = np.hstack([asked @ vectors.T for _, vectors in synthetic_parts(_LARGE)])
    exact = np.argpartition(-similarities, 10)[:, :10]
    return mean(
        len({int(hit.id) for hit, _ in index.by_vector(vector, 10)} & set(nearest)) / 10
        for vector, nearest in zip(asked, exact.tolist(), strict=True)
    )


def _private_megabytes() -> float:
    status = Path("/proc/self/status").read_text().partition("RssAnon:")[2]
    return int(status.split()[0]) / 1000


async def measure(data: Path) -> list[Row]:
    folders, queries = [_built(_SMALL), _built(_LARGE)], _queries()
    before = _private_megabytes()
    indexes = list(map(PassageIndex.open, folders))
    # In turns, so that both meet the same machine. The first round brings the files into memory.
    for _ in range(2):
        times = [[_seconds(index, query) for index in indexes] for query in queries]
    small, large = (1000 * mean(column) for column in zip(*times, strict=True))
    private = _private_megabytes() - before
    on_disk = sum(file.stat().st_size for file in folders[1].rglob("*")) / 1e6
    work, figures = "A query on 500,000 passages", f"{large:.1f} against {small:.1f} ms on 50,000"
    return [
        Row(work, figures, large / small, target=("≤", 2)),
        Row(
            "Its dense recall@10", "of exact search", _recall(indexes[1], queries), "", ("≥", 0.95)
        ),
        Row("Its private memory", f"of {on_disk:,.0f} MB, mapped from disk", private, " MB"),
    ]
