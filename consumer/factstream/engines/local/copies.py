"""Finds the sentences that assert a claim which a person has reviewed."""

import asyncio
import contextvars
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from factstream.engines.local.matching import LocalMatcher
from factstream.evidence.protocols import Vectors
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.grammar import is_cut_off
from factstream.language.markup import without_links
from factstream.runtime.deadlines import not_counted
from factstream.verify.assertion import MAX_POST_CHARACTERS
from factstream.verify.screening import MAX_CLAIM_CHARACTERS, NEIGHBOURS
from factstream.verify.steps import Context, Stances
from factstream_schemas import Label, SentenceVerdict, Stance, Verdict

# A claim that is further off is not worth the large model's time.
_LEAST_COSINE = 0.55
_MOST_READ = 3
_LIKELY, _SURE = 0.5, 0.8
_REMEMBERED = 4096
_NEVER_ASSERTED = (
    *("code", "thinking", "no_words", "unsupported_language"),
    *("quoted_to_reject", "ambiguous_reference"),
)


class _Claims(NamedTuple):
    texts: list[str]
    vectors: Vectors


class CopyFinder:
    """It remembers what it has read, so that a repeated post costs no model call."""

    def __init__(self, matcher: LocalMatcher, least_to_refute: float) -> None:
        self._matcher = matcher
        self._least_to_refute = least_to_refute
        self._vectors: LRUCache[str, Vectors] = LRUCache(_REMEMBERED)
        self._stances: LRUCache[tuple[str, str], Stances] = LRUCache(_REMEMBERED)
        self._claims = _Claims([], np.empty((0, 0), np.float32))
        self._embedding: asyncio.Task[None] | None = None

    async def find(
        self, verdict: Verdict, claims: Mapping[str, Label]
    ) -> dict[int, tuple[str, float]]:
        """Return, by a sentence's place, the claim whose label it takes, and how surely."""
        wordings = {
            place: _wording(sentence)
            for place, sentence in enumerate(verdict.sentences)
            if sentence.reason not in _NEVER_ASSERTED
            and len(sentence.text) <= MAX_CLAIM_CHARACTERS
            and not is_cut_off(sentence.text)
        }
        if not wordings:
            return {}
        known = await self._embedded(claims)
        cosines = await self._embed(list(wordings.values())) @ known.vectors.T
        cosines[:, [claim not in claims for claim in known.texts]] = 0  # No longer in force.
        found: dict[int, tuple[str, float]] = {}
        read = set()
        for place, claim in _nearest(cosines, list(wordings), known.texts):
            context = _context(verdict, place)
            # The stance is that of the whole context, so its closest sentence carries the claim.
            if place in found or (context, claim) in read:
                continue
            read.add((context, claim))
            score = (await self._stance(context, claim)).asserts
            if await self._takes_label(claims[claim], score, wordings[place], claim):
                found[place] = claim, round(score, 3)
        return found

    async def stance_on(self, claim: str, verdict: Verdict, place: int) -> Stance:
        stances = await self._stance(_context(verdict, place), claim)
        if stances.asserts >= _LIKELY:
            return "asserts"
        return "denies" if stances.denies >= _LIKELY else "related"

    async def _takes_label(self, label: Label, asserts: float, wording: str, claim: str) -> bool:
        """A sentence that says more than a false claim is false. Of another, nothing follows."""
        is_false = label is Label.REFUTED
        if asserts < (self._least_to_refute if is_false else _LIKELY):
            return False
        if is_false and asserts >= _SURE:
            return True
        return (await self._stance(claim, wording)).asserts >= _SURE

    async def _stance(self, context: str, claim: str) -> Stances:
        if (stances := self._stances.get((context, claim))) is None:
            [stances] = await self._matcher.stances([(Context.of(context), claim)])
            self._stances[context, claim] = stances
        return stances

    async def _embed(self, texts: list[str]) -> Vectors:
        vectors = {text: self._vectors[text] for text in texts if text in self._vectors}
        if new := [text for text in texts if text not in vectors]:
            vectors.update(zip(new, await self._matcher.encoder.embed_queries(new), strict=True))
            self._vectors.update(vectors)
        return np.stack([vectors[text] for text in texts])

    async def _embedded(self, claims: Collection[str]) -> _Claims:
        """At a start there may be thousands, which is no one message's work."""
        while not set(self._claims.texts).issuperset(claims):
            if self._embedding is None or self._embedding.done():
                adding = self._add(list(claims))
                self._embedding = asyncio.create_task(adding, context=contextvars.Context())
            with not_counted():
                await asyncio.shield(self._embedding)
        return self._claims

    async def _add(self, claims: list[str]) -> None:
        rows = dict(zip(*self._claims, strict=True))
        new = [claim for claim in claims if claim not in rows]
        rows.update(zip(new, await self._matcher.encoder.embed_queries(new), strict=True))
        self._claims = _Claims(list(rows), np.stack(list(rows.values())))


def _nearest(cosines: Vectors, places: list[int], claims: list[str]) -> list[tuple[int, str]]:
    """Return each sentence with its few nearest claims, the closest pair first."""
    pairs = [
        (row[column], place, claims[column])
        for place, row in zip(places, cosines, strict=True)
        for column in np.argsort(-row)[:_MOST_READ]
        if row[column] >= _LEAST_COSINE
    ]
    return [(place, claim) for _, place, claim in sorted(pairs, reverse=True)]


def _wording(sentence: SentenceVerdict) -> str:
    return in_sentence_case(without_links(sentence.claim or sentence.text))


def _context(verdict: Verdict, place: int) -> str:
    if len(verdict.text) <= MAX_POST_CHARACTERS:
        return verdict.text
    near = verdict.sentences[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1]
    return "\n".join(sentence.text[:MAX_CLAIM_CHARACTERS] for sentence in near)
