"""Scores fact-checks against a text, and reads what its author makes of their claims."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from factstream.engines.local.decision import Decision
from factstream.engines.local.readings import NLI, Features, Reading, nli_features
from factstream.engines.local.stance import marks
from factstream.evidence.protocols import Embedder, FactCheck, FactCheckHit, Reranker
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.overlap import overlap
from factstream.language.markup import without_links
from factstream.verify.steps import Context, Match, Stances

# Nearly all posts are about no fact-check, which the search alone shows.
_LEAST_PROMISE, _LEAST_PROMISE_OF_RIVAL = 0.12, 0.004
_MOST_RERANKED = 6
# A post that is the claim and nothing else leaves no stance to judge.
_WORD_FOR_WORD = Stances(asserts=0.99)
_FEW_CHECKS, _MANY_CHECKS = 50, 10_000
_FULL_SHARED_WORDS, _LONG_QUERY_WORDS = 2.5, 35
_OVERLAPS = ("words_covered", "names_missing", "number_missing", "other_value", "name_swapped")


@dataclass(frozen=True)
class LocalMatcher:
    reranker: Reranker
    encoder: Embedder
    nli: Callable[[], Awaitable[NLI]]
    """The LLM engine needs the NLI model only once something matches."""
    decision: Decision
    reembed: bool
    """True if the index's vectors are not the encoder's, to which the weights were fitted."""

    async def match(self, query: str, hits: Sequence[FactCheckHit], least: float) -> list[Match]:
        if self.reembed:
            hits = await _with_similarity(self.encoder, query, hits)
        promises = map(self.decision.promising, search_readings(query, hits))
        ranked = sorted(zip(promises, hits, strict=True), key=lambda pair: -pair[0])
        if not ranked or ranked[0][0] < min(_LEAST_PROMISE, least):
            return []
        floor = min(_LEAST_PROMISE_OF_RIVAL, least)
        hits = [hit for promise, hit in ranked[:_MOST_RERANKED] if promise >= floor]
        scores = map(self.decision.matches, await match_readings(self.reranker, query, hits))
        matches = [Match(*pair) for pair in zip(hits, scores, strict=True)]
        return sorted((m for m in matches if m.score >= least), key=lambda match: -match.score)

    async def stances(self, read: Sequence[tuple[Context, str]]) -> list[Stances]:
        if not read:
            return []
        readings = await stance_readings(await self.nli(), self.encoder, read)
        return [
            _WORD_FOR_WORD
            if _wording(context.text) == _wording(claim)
            else Stances(self.decision.repeats(reading), self.decision.denies(reading))
            for (context, claim), reading in zip(read, readings, strict=True)
        ]

    async def closest(self, check: FactCheck, sentences: Sequence[str]) -> int:
        if len(sentences) == 1:
            return 0
        vectors = await self.encoder.embed_queries([check.text, *sentences])
        return int((vectors[1:] @ vectors[0]).argmax())


async def _with_similarity(
    encoder: Embedder, query: str, hits: Sequence[FactCheckHit]
) -> list[FactCheckHit]:
    vectors = await encoder.embed_queries([query, *(hit.check.titled_text for hit in hits)])
    cosines = (vectors[1:] @ vectors[0]).tolist()
    return [replace(hit, similarity=cosine) for hit, cosine in zip(hits, cosines, strict=True)]


def search_readings(query: str, hits: Sequence[FactCheckHit]) -> list[Reading]:
    return _with_gaps(query, list(map(_search_features, hits)))


async def match_readings(
    reranker: Reranker, query: str, hits: Sequence[FactCheckHit]
) -> list[Reading]:
    scores = await reranker.relevance([(query, hit.check.titled_text) for hit in hits])
    pairs = zip(hits, scores, strict=True)
    return _with_gaps(query, [_search_features(h) | {"relevance": s / 10} for h, s in pairs])


async def stance_readings(
    nli: NLI, encoder: Embedder, pairs: Sequence[tuple[Context, str]]
) -> list[Reading]:
    """The NLI model reads the author's words as the premise of the checked claim."""
    texts = [(without_links(context.text), in_sentence_case(claim)) for context, claim in pairs]
    inferences = await nli.infer(texts)
    vectors = await encoder.embed_queries([text for pair in texts for text in pair])
    cosines = (vectors[::2] * vectors[1::2]).sum(1).tolist()

    def features(post: str, claim: str) -> Features:
        shared = overlap(claim, "", post, post)
        return marks(Context.of(post)) | {name: shared[name] for name in _OVERLAPS}

    return [
        Reading((), nli_features("", *read[:2]) | features(*pair) | {"cosine": cosine}, read.state)
        for pair, read, cosine in zip(texts, inferences, cosines, strict=True)
    ]


def _wording(text: str) -> str:
    return in_sentence_case(without_links(text)).rstrip(".! ")


def _search_features(hit: FactCheckHit) -> Features:
    return {
        "cosine": 2 * hit.similarity - 1,
        "shared_words": min(hit.shared_words / _FULL_SHARED_WORDS, 1),
        "word_cosine": hit.word_similarity,
        "share_of_core": hit.share_of_core,
        "searched": math.log(max(hit.searched, _FEW_CHECKS), _MANY_CHECKS),
    }


def _with_gaps(query: str, rows: Sequence[Features]) -> list[Reading]:
    """A gap to the best, and never a lead: several publishers may have checked one claim."""
    best = {name: max(row[name] for row in rows) for name in rows[0]} if rows else {}
    length = {"length": min(len(query.split()) / _LONG_QUERY_WORDS, 1)}
    return [Reading((), length | row | {f"{n}_gap": best[n] - row[n] for n in row}) for row in rows]
