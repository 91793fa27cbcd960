"""Makes the evidence that a message brings with it searchable."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from factstream.evidence.index.passage_index import PassageIndex
from factstream.evidence.passages import split_passages
from factstream.evidence.protocols import Embedder, Hit
from factstream_schemas import Passage


def documents_of(context: Sequence[Passage]) -> list[Hit]:
    return [
        Hit(own.id or f"context-{position}", own.title, own.text, own.url, own.date, "context")
        for position, own in enumerate(context, start=1)
    ]


async def index_context(context: Sequence[Passage], embedder: Embedder) -> PassageIndex | None:
    """Return None if the context has no text."""
    return await index_passages(await asyncio.to_thread(_split, context), embedder)


async def index_passages(hits: list[Hit], embedder: Embedder) -> PassageIndex | None:
    if not hits:
        return None
    vectors = await embedder.embed_passages([hit.titled_text for hit in hits])
    return await asyncio.to_thread(PassageIndex.of, hits, vectors)


def _split(context: Sequence[Passage]) -> list[Hit]:
    hits = (
        replace(document, text=span.of(document.text))
        for document in documents_of(context)
        for span in split_passages(document.text)
    )
    return list(dict.fromkeys(hits))
