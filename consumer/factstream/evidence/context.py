"""Makes the evidence that a message brings with it searchable."""

import asyncio
from collections.abc import Sequence

from factstream.errors import FactstreamError
from factstream.evidence.passages import passages_of
from factstream.evidence.protocols import Embedder, Hit, Vectors
from factstream.evidence.store import Store, StoreWriter
from factstream_schemas import Passage

MAX_CONTEXT_DOCUMENTS = 1000
MAX_CONTEXT_CHARACTERS = 500_000


def require_within_limits(context: Sequence[Passage]) -> None:
    characters = sum(len(document.title) + len(document.text) for document in context)
    for size, limit, unit in (
        (len(context), MAX_CONTEXT_DOCUMENTS, "passages"),
        (characters, MAX_CONTEXT_CHARACTERS, "characters"),
    ):
        if size > limit:
            raise FactstreamError(
                f"the message's evidence has {size:,} {unit}, and the limit is {limit:,}. "
                "Send less, or put it in an index."
            )


async def index_context(context: Sequence[Passage], embedder: Embedder) -> Store | None:
    """Return None if the context has no text."""
    hits = await asyncio.to_thread(_split, context)
    if not hits:
        return None
    vectors = await embedder.embed_passages([hit.titled_text for hit in hits])
    return await asyncio.to_thread(_store, hits, vectors)


def _split(context: Sequence[Passage]) -> list[Hit]:
    hits = (
        hit
        for position, document in enumerate(context, start=1)
        for hit in passages_of(document, document.id or f"context-{position}", "context")
    )
    return list(dict.fromkeys(hits))


def _store(hits: list[Hit], vectors: Vectors) -> Store:
    writer = StoreWriter()
    writer.add([(key, b"", hit) for key, hit in enumerate(hits)], vectors)
    return writer.finish()
