"""Which sentences of a message are copies of reviewed claims."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Protocol

from factstream.moderation.overlay import Applied
from factstream.moderation.reviews import Reviews
from factstream_schemas import (
    Label,
    Review,
    SentenceVerdict,
    Stance,
    Verdict,
    Version,
    result_id,
    result_key,
)

_NOT_ASSERTED = "quoted_to_reject"


class Matcher(Protocol):
    """The models' part, which a Checker has. Either call may raise DependencyDown."""

    async def find_copies(
        self, verdict: Verdict, claims: Mapping[str, Label]
    ) -> dict[int, tuple[str, float]]:
        """Return, by a sentence's place, the claim whose label it must take, and how surely."""

    async def stance_on(self, claim: str, verdict: Verdict, place: int) -> Stance:
        """Tell what the author makes of a claim, in and around one sentence."""


def claim_of(sentence: SentenceVerdict) -> str:
    return " ".join((sentence.claim or sentence.text).split())


def subject_of(claim: str) -> str:
    return f"claim:{result_id(_wording(claim))}"


def mark_of(verdict: Verdict, place: int) -> str:
    """Return a hash that the sentence has in every message with the same text and claim.

    "It is in Rome." answers many prompts. An answer with a context has a hash of its own.
    """
    sentence = verdict.sentences[place]
    own = result_key(verdict) if verdict.provenance.get("context") else None
    return result_id(verdict.text, sentence.start, _wording(claim_of(sentence)), own)[:16]


async def stance_on(claim: str, machine: Verdict, place: int, matcher: Matcher | None) -> Stance:
    """For a sentence that is said to be a copy. It may be there only to be denied."""
    sentence = machine.sentences[place]
    if sentence.reason == _NOT_ASSERTED:
        return "denies"
    if _wording(machine.text) == _wording(claim):
        return "asserts"
    if matcher and (stance := await matcher.stance_on(claim, machine, place)) != "related":
        return stance
    own = claim_of(sentence)
    if sentence.label is Label.REFUTED or _wording(machine.text) == _wording(own):
        return "asserts"
    return await matcher.stance_on(own, machine, place) if matcher else "related"


class ReviewedClaims:
    """The claim reviews that are in force at one moment."""

    def __init__(self, reviews: Sequence[Review]) -> None:
        """Of two with one claim, the later counts."""
        self._by_wording = {_wording(review.text): review for review in reviews}
        self._by_mark = {mark: review for review in reviews for mark in review.copies}
        self._labels = {review.text: review.label for review in self._by_wording.values()}

    async def copies_in(self, machine: Verdict, matcher: Matcher | None) -> dict[int, Applied]:
        if not self._labels:
            return {}
        found = {}
        # As with a published fact-check, an answer with a context is held to that context alone.
        if not machine.provenance.get("context"):
            if len(machine.sentences) == 1 and (
                own := self._by_wording.get(_wording(machine.text))
            ):
                found[0] = Applied(own)
            elif matcher and not Version.of(machine).is_fallback:
                matches = await matcher.find_copies(machine, self._labels)
                for place, (claim, score) in matches.items():
                    found[place] = Applied(self._by_wording[_wording(claim)], score)
        for place in range(len(machine.sentences)):
            if review := self._by_mark.get(mark_of(machine, place)):
                found[place] = Applied(review)
        return found


def still_applied(verdict: Verdict, reviews: Reviews) -> dict[int, Applied]:
    """Return the copies that were found before, for where there are no models to look again."""
    scores = {match.id: match.score for match in verdict.fact_checks}
    found = {}
    for place, sentence in enumerate(verdict.sentences):
        before = reviews.get(sentence.review_id or "")
        now = before and reviews.current(before.subject)
        if before and now and now.scope == "claim" and now.label is before.label:
            found[place] = Applied(now, scores.get(before.id, 1))
    return found


def _wording(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".! ")
