"""Chooses relevant and varied phrases with KeyBERT's maximal marginal relevance."""

import asyncio
from collections.abc import Sequence

from keybert import KeyBERT
from keybert.backend import BaseEmbedder
from sklearn.feature_extraction.text import CountVectorizer

from factstream.evidence.protocols import Embedder


class KeyBERTSelector:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        # It is handed its vectors, so that all model work goes through the scheduler.
        self._keybert = KeyBERT(BaseEmbedder())

    async def select(
        self, claim: str, phrases: Sequence[str], count: int, relevance: float
    ) -> list[str]:
        vocabulary = sorted(set(phrases))
        vectors = await self._embedder.embed_passages([claim, *vocabulary])
        keywords = await asyncio.to_thread(
            self._keybert.extract_keywords,
            claim,
            # The default analyser would drop numbers and negations, and lower-case names.
            vectorizer=CountVectorizer(analyzer=lambda _: vocabulary),
            doc_embeddings=vectors[:1],
            word_embeddings=vectors[1:],
            use_mmr=True,
            diversity=1 - relevance,
            top_n=count,
        )
        return [phrase for phrase, _ in keywords]
