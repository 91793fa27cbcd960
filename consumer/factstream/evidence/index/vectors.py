"""Vectors in segments that never change, so that generations share them.

An update writes one small segment, and masks the rows that it removes from the others. A segment
is its sorted keys, the numbers of its removed rows, and either a matrix or a graph.
"""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import numkong
import numpy as np
from numpy.typing import NDArray
from usearch.index import Index as VectorIndex

from factstream.evidence.index.files import share
from factstream.evidence.protocols import Vectors

_FOLDER = "vectors"
_FORMAT_1_FILE = "vectors.usearch"
_KEYS, _REMOVED, _MATRIX, _GRAPH = ".keys", ".removed", ".matrix", ".usearch"

# Up to this size, comparing with every vector is as quick as a graph and misses nothing.
_EXACT_SEARCH_LIMIT = 25_000
# A graph is built in memory, where this many take about 600 MB.
_LARGEST_SEGMENT = 500_000
MOST_REMOVED = 0.2
_COPIED_AT_ONCE = 10_000
_GRAPH_LINKS = 32
_GRAPH_SEARCH_BREADTH = 256

Keys = NDArray[np.uint64]
_Rows = NDArray[np.intp]
_Halves = NDArray[np.float16]


class _Matrix:
    def __init__(self, vectors: _Halves) -> None:
        self._vectors = vectors

    def get(self, rows: _Rows) -> _Halves:
        return self._vectors[rows]

    def candidates(self, query: _Halves, k: int, removed: _Rows) -> _Rows:
        """Scan in 8 bits, and keep every row that rounding may have pushed out of the best k."""
        if len(self._vectors) <= 8 * k + len(removed):
            return np.delete(np.arange(len(self._vectors)), removed)
        codes, scales, error = self._rounded
        query_codes, [scale], query_error = _in_8_bits(query[None])
        scores = _dots(query_codes, codes).astype(np.float32) * scales
        scores[removed] = -np.inf
        margin = 2.01 * (error + query_error + error * query_error) / scale
        return np.flatnonzero(scores >= np.partition(scores, -k)[-k] - margin)

    @cached_property
    def _rounded(self) -> tuple[NDArray[np.int8], Vectors, float]:
        parts = np.array_split(self._vectors, len(self._vectors) // 1000 + 1)
        codes, scales, errors = zip(*map(_in_8_bits, parts), strict=True)
        return np.concatenate(codes), np.concatenate(scales), max(errors)


class _Graph:
    def __init__(self, index: VectorIndex, keys: Keys) -> None:
        self._index = index
        self._keys = keys
        self._lock = threading.Lock()

    def get(self, rows: _Rows) -> _Halves:
        with self._lock:
            return np.asarray(self._index.get(self._keys[rows], "f16"), np.float16)

    def candidates(self, query: _Halves, k: int, removed: _Rows) -> _Rows:
        wanted = 2 * k
        while True:
            with self._lock:
                found = self._index.search(query, wanted, threads=1).keys
            rows = np.searchsorted(self._keys, found)
            rows = rows[~_among(removed, rows)]
            if len(rows) >= k or len(found) < wanted:
                return rows[:k]
            wanted *= 4


# So that a worker's next generation costs only its new segments.
_LOADED = WeakValueDictionary[object, _Matrix | _Graph]()


class Segment:
    """Its calls block and are thread-safe."""

    def __init__(self, keys: Keys, file: Path, removed: _Rows | None = None) -> None:
        self.keys = keys
        self.file = file
        self.removed = np.empty(0, np.intp) if removed is None else removed

    @classmethod
    def of(cls, vectors: Vectors) -> "Segment":
        """Return one in memory, whose keys count from 0."""
        segment = cls(np.arange(len(vectors), dtype=np.uint64), Path())
        segment.vectors = _Matrix(_unit(vectors))
        return segment

    def __len__(self) -> int:
        return len(self.keys) - len(self.removed)

    @cached_property
    def vectors(self) -> _Matrix | _Graph:
        """Maps the file into memory, where it outlives its deletion from the folder."""
        status = self.file.stat()
        identity = self.file.name, status.st_ino, status.st_mtime_ns
        if (loaded := _LOADED.get(identity)) is None:
            if self.file.suffix == _MATRIX:
                loaded = _Matrix(_load(self.file))
            else:
                loaded = _Graph(_view(self.file), self.keys)
                if len(self.keys) <= _EXACT_SEARCH_LIMIT:  # Format 1 had only graphs.
                    loaded = _Matrix(loaded.get(np.arange(len(self.keys))))
            _LOADED[identity] = loaded
        return loaded

    def rows_of(self, keys: Iterable[int]) -> _Rows:
        """Leave out the keys that it lacks, or no longer has."""
        wanted = np.fromiter(keys, np.uint64)
        rows = np.searchsorted(self.keys, wanted[_among(self.keys, wanted)])
        return rows[~_among(self.removed, rows)]

    def cosines(self, query: _Halves, rows: _Rows) -> dict[int, float]:
        """A row's cosine is the same to the last bit in any segment, which BLAS does not ensure."""
        if not len(rows):
            return {}
        found = _dots(query[None], self.vectors.get(rows))
        return dict(zip(self.keys[rows].tolist(), found.tolist(), strict=True))


def read_segments(folder: Path) -> list[Segment]:
    """Read their keys. Raise OSError, ValueError or RuntimeError if one is damaged."""
    if (file := folder / _FORMAT_1_FILE).exists():
        keys = np.sort(np.asarray(_view(file).keys, np.uint64))
        return [Segment(keys, file)] if len(keys) else []
    segments = []
    for file in sorted((folder / _FOLDER).glob("*")):
        if file.suffix in (_MATRIX, _GRAPH):
            mask = file.with_suffix(_REMOVED)
            removed = _load(mask).astype(np.intp) if mask.exists() else None
            segments.append(Segment(_load(file.with_suffix(_KEYS)), file, removed))
    return segments


def nearest(segments: Sequence[Segment], vector: Vectors, k: int) -> list[tuple[int, float]]:
    """Return the keys of the nearest k, each with its cosine. Equals go by their keys."""
    query = vector.astype(np.float16)
    found: dict[int, float] = {}
    for segment in segments:
        found |= segment.cosines(query, segment.vectors.candidates(query, k, segment.removed))
    return sorted(found.items(), key=lambda pair: (-pair[1], pair[0]))[:k]


def cosines(segments: Sequence[Segment], vector: Vectors, keys: Sequence[int]) -> dict[int, float]:
    query = vector.astype(np.float16)
    return {k: c for one in segments for k, c in one.cosines(query, one.rows_of(keys)).items()}


class SegmentWriter:
    """Writes a generation's vectors, starting from `old`. Its calls block."""

    def __init__(self, folder: Path, old: Sequence[Segment]) -> None:
        self._folder = folder / _FOLDER
        self._folder.mkdir(parents=True)
        self._removed = {segment: [segment.removed] for segment in old}
        self._keys: list[Keys] = []
        self._waiting: list[_Halves] = []
        self._graph: VectorIndex | None = None
        self._size = 0

    def add(self, keys: Keys, vectors: Vectors) -> None:
        self._append(keys, _unit(vectors))

    def remove(self, keys: Sequence[int]) -> None:
        for segment, removed in self._removed.items():
            removed.append(segment.rows_of(keys))

    def finish(self, *, compact: bool = False) -> None:
        """Take in each segment that is not twice the new one's size, or is much masked.

        So there are few segments, and a vector is copied only a logarithmic number of times.
        """
        most_removed = 0 if compact else MOST_REMOVED
        masked = {
            Segment(old.keys, old.file, np.sort(np.concatenate(removed))): old
            for old, removed in self._removed.items()
        }
        for segment in sorted(masked, key=len):
            is_small = len(segment) <= min(2 * self._size, _LARGEST_SEGMENT - self._size)
            if is_small or len(segment.removed) > most_removed * len(segment.keys):
                self._take_in(segment)
            else:
                self._keep(segment, is_changed=len(segment) < len(masked[segment]))
        self._flush()

    def _take_in(self, segment: Segment) -> None:
        rows = np.delete(np.arange(len(segment.keys)), segment.removed)
        for start in range(0, len(rows), _COPIED_AT_ONCE):
            part = rows[start : start + _COPIED_AT_ONCE]
            self._append(segment.keys[part], segment.vectors.get(part))

    def _keep(self, segment: Segment, is_changed: bool) -> None:
        file = self._folder / segment.file.name
        share(segment.file, file)
        if (keys := segment.file.with_suffix(_KEYS)).exists():
            share(keys, file.with_suffix(_KEYS))
        else:
            _save(file.with_suffix(_KEYS), segment.keys)
        if is_changed:
            _save(file.with_suffix(_REMOVED), segment.removed.astype(np.uint32))
        elif len(segment.removed):
            share(segment.file.with_suffix(_REMOVED), file.with_suffix(_REMOVED))

    def _append(self, keys: Keys, vectors: _Halves) -> None:
        self._keys.append(keys)
        self._waiting.append(vectors)
        self._size += len(keys)
        if self._size > _EXACT_SEARCH_LIMIT:
            if self._graph is None:
                self._graph = VectorIndex(
                    ndim=vectors.shape[1], metric="cos", dtype="f16", connectivity=_GRAPH_LINKS
                )
            for part in zip(self._keys[-len(self._waiting) :], self._waiting, strict=True):
                self._graph.add(*part)
            self._waiting.clear()
        if self._size >= _LARGEST_SEGMENT:
            self._flush()

    def _flush(self) -> None:
        if not self._size:
            return
        keys, file = np.concatenate(self._keys), self._folder / uuid4().hex
        order = np.argsort(keys)
        _save(file.with_suffix(_KEYS), keys[order])
        if self._graph is None:
            _save(file.with_suffix(_MATRIX), np.concatenate(self._waiting)[order])
        else:
            self._graph.save(file := file.with_suffix(_GRAPH))
            # USearch does not notice when its last block fails to reach the file.
            if file.stat().st_size < self._graph.serialized_length:
                raise OSError(f"{file} was written only in part")
        self._keys, self._waiting, self._graph, self._size = [], [], None, 0


def _unit(vectors: Vectors) -> _Halves:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-30), np.float16)


def _in_8_bits(halves: _Halves) -> tuple[NDArray[np.int8], Vectors, float]:
    """Return the codes, each row's scale, and the length of the largest error."""
    vectors = halves.astype(np.float32)
    scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30) / 127
    codes = np.rint(vectors / scales)
    error = np.linalg.norm(vectors - codes * scales, axis=1).max()
    return codes.astype(np.int8), scales[:, 0], float(error) + 1e-6


def _dots(query: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(numkong.cdist(query, rows, metric="dot")).ravel()


def _among(ordered: NDArray[Any], values: NDArray[Any]) -> NDArray[np.bool_]:
    """Unlike `np.isin`, it does not read all of `ordered`."""
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)


def _save(file: Path, array: NDArray[Any]) -> None:
    """Given a file, NumPy does not notice when its last block fails to reach it."""
    np.save(buffer := BytesIO(), array)
    file.write_bytes(buffer.getbuffer())


def _load(file: Path) -> NDArray[Any]:
    return np.asarray(np.lib.format.open_memmap(file, "r"))


def _view(file: Path) -> VectorIndex:
    index = VectorIndex.restore(file, view=True, expansion_search=_GRAPH_SEARCH_BREADTH)
    if index is None:
        raise ValueError(f"{file} holds no vectors")
    return index
