"""Makes the evidence that a message brings with it searchable."""

import asyncio
from collections.abc import Sequence

from factstream.evidence.index.passage_index import PassageIndex, PassageIndexWriter
from factstream.evidence.passages import passages_of
from factstream.evidence.protocols import Embedder, Hit, Vectors
from factstream_schemas import Passage


async def index_context(context: Sequence[Passage], embedder: Embedder) -> PassageIndex | None:
    """Return None if the context has no text."""
    return await index_passages(await asyncio.to_thread(_split, context), embedder)


async def index_passages(hits: list[Hit], embedder: Embedder) -> PassageIndex | None:
    if not hits:
        return None
    vectors = await embedder.embed_passages([hit.titled_text for hit in hits])
    return await asyncio.to_thread(_index, hits, vectors)


def _split(context: Sequence[Passage]) -> list[Hit]:
    hits = (
        hit
        for position, document in enumerate(context, start=1)
        for hit in passages_of(document, document.id or f"context-{position}", "context")
    )
    return list(dict.fromkeys(hits))


def _index(hits: list[Hit], vectors: Vectors) -> PassageIndex:
    writer = PassageIndexWriter()
    writer.add([(key, b"", hit) for key, hit in enumerate(hits)], vectors)
    return writer.finish()
