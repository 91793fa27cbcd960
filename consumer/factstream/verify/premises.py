"""Cuts retrieved passages to the sentences that bear on a claim. It never changes a word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

from factstream.evidence.protocols import Hit, Reranker
from factstream.language.en.references import has_unnamed_subject
from factstream.language.markup import Kind, find_spans
from factstream.language.spans import Span
from factstream.verify.steps import Finding
from factstream_schemas import Citation, Label

# Relevance is in log-odds. Below this, a passage costs model time and adds only noise.
_MIN_RELEVANCE = -5.0
MIN_RELEVANCE_TO_CITE = -2.0
_MAX_SENTENCE_GAP = 6.0
_SHORT_PASSAGE_WORDS = 60
_MAX_PREMISE_WORDS = 90
_BEST_SENTENCES = 3
# "Rating: False", "No." and "Common myths" mean nothing without their neighbours, nor those
# without them.
_FRAGMENT_WORDS = 7
_TITLE_CHARACTERS = 300


class Voice(Protocol):
    async def reported(self, sentences: Sequence[str]) -> list[bool]:
        """Tell which sentences only pass on someone else's claim."""


@dataclass(frozen=True)
class Premise:
    """Some of a passage's sentences, in their order."""

    hit: Hit
    sentences: tuple[Span, ...]
    relevance: float

    @property
    def quotes(self) -> list[str]:
        """Each run of neighbouring sentences, verbatim."""
        order = {span: place for place, (span, _) in enumerate(_layout(self.hit.text))}
        runs: list[list[Span]] = []
        for span in self.sentences:
            if runs and order[runs[-1][-1]] + 1 == order[span]:
                runs[-1].append(span)
            else:
                runs.append([span])
        return [self.hit.text[run[0].start : run[-1].end] for run in runs]

    @property
    def body(self) -> str:
        return " ".join(self.quotes)

    @property
    def text(self) -> str:
        return _titled(self.hit.title, self.body)

    @property
    def below_headline(self) -> "Premise":
        """Without its title, which a page's text may repeat as its first line."""
        title, text = self.hit.title.casefold(), self.hit.text
        lines = {span: span.of(text).casefold().rstrip(".") for span in self.sentences}
        own = tuple(s for s, line in lines.items() if " " not in line or not title.startswith(line))
        return Premise(replace(self.hit, title=""), own, self.relevance)

    def citations(self) -> tuple[Citation, ...]:
        return tuple(map(self.hit.cite, self.quotes))


async def rank(claim: str, hits: Sequence[Hit], reranker: Reranker) -> list[Premise]:
    """Return the whole passages, best first, leaving out the irrelevant ones."""
    scores = await reranker.relevance([(claim, hit.titled_text) for hit in hits])
    return [
        Premise(hit, tuple(span for span, _ in _layout(hit.text)), score)
        for score, hit in sorted(zip(scores, hits, strict=True), key=lambda pair: -pair[0])
        if score >= _MIN_RELEVANCE and _layout(hit.text)
    ]


async def narrow(claim: str, premise: Premise, reranker: Reranker) -> Premise:
    """Keep a whole passage's best sentences, with those that give them their meaning."""
    spans, text = premise.sentences, premise.hit.text
    if len(spans) == 1 or _words(text, range(len(spans))) <= _SHORT_PASSAGE_WORDS:
        return premise
    scores = await reranker.relevance([(claim, span.of(text)) for span in spans])
    best, *others = sorted(range(len(spans)), key=lambda place: -scores[place])
    # What follows a claim that a passage repeats is often what debunks it.
    chosen = in_context(text, best) | in_context(text, min(best + 1, len(spans) - 1))
    for place in others[: _BEST_SENTENCES - 1]:
        more = chosen | in_context(text, place)
        is_near = scores[place] >= scores[best] - _MAX_SENTENCE_GAP
        if is_near and _words(text, more) <= _MAX_PREMISE_WORDS:
            chosen = more
    sentences = tuple(spans[place] for place in sorted(chosen))
    return Premise(premise.hit, sentences, max(premise.relevance, scores[best]))


async def by_voice(premise: Premise, voice: Voice) -> tuple[Premise, list[str]]:
    """Return what the premise says itself, and what it only reports."""
    texts = {span: span.of(premise.hit.text) for span in premise.sentences}
    judged = zip(texts.items(), await voice.reported(list(texts.values())), strict=True)
    # The NLI model knows a question when it sees one, and needs it to read the answer.
    reports = {s: text for (s, text), is_report in judged if is_report and text[-1] != "?"}
    own = tuple(span for span in texts if span not in reports)
    return replace(premise, sentences=own), list(reports.values())


def undecided(closest: Premise | None) -> Finding:
    """A person can often decide from the closest passage, if it is on the subject at all."""
    if closest is None or closest.relevance < MIN_RELEVANCE_TO_CITE:
        return Finding(Label.NOT_ENOUGH_INFO, "no_evidence")
    return Finding(Label.NOT_ENOUGH_INFO, "inconclusive_evidence", citations=closest.citations())


def joined_text(premises: Iterable[Premise]) -> str:
    bodies: dict[str, list[str]] = {}
    for premise in premises:
        bodies.setdefault(premise.hit.title, []).append(premise.body)
    return " ".join(_titled(title, " ".join(parts)) for title, parts in bodies.items())


def in_context(text: str, place: int) -> set[int]:
    """Return the sentence's place, and those of the sentences that it cannot be read without."""
    layout = _layout(text)
    if layout[place][1] == "table_row":
        return {place, *[n for n in range(place) if layout[n][1] == "table_header"][-1:]}

    def is_open(n: int) -> bool:
        return layout[n][0].of(text).endswith(("?", ":"))

    def is_fragment(n: int) -> bool:
        return _words(text, [n]) <= _FRAGMENT_WORDS

    headings = [
        n for n in range(place) if layout[n][1] == "heading" or layout[n][0].of(text)[-1] == ":"
    ]
    places = {place, *headings[-1:]}
    if place and (
        is_open(place - 1) or is_fragment(place) or has_unnamed_subject(layout[place][0].of(text))
    ):
        places.add(place - 1)
    if place + 1 < len(layout) and (is_open(place) or is_fragment(place + 1)):
        places.add(place + 1)
    return places


def _words(text: str, places: Iterable[int]) -> int:
    return sum(len(_layout(text)[place][0].of(text).split()) for place in places)


def _titled(title: str, text: str) -> str:
    title = title[:_TITLE_CHARACTERS]
    return f"{title}{'' if title[-1] in '.?!' else ':'} {text}" if title else text


@lru_cache(maxsize=4096)
def _layout(text: str) -> tuple[tuple[Span, Kind], ...]:
    return tuple(find_spans(text))
