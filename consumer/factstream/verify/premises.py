"""Narrows retrieved passages to the sentences that bear on a claim."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from factstream.evidence.protocols import Hit, Reranker
from factstream.language.en import stance
from factstream.language.en.references import has_unnamed_subject
from factstream.language.en.words import content_stems, stems, tokenize
from factstream.language.sentences import split_sentences
from factstream.language.spans import Span
from factstream_schemas import Citation

# Relevance is in log-odds. Below these, a passage costs model time and adds only noise.
_MIN_RELEVANCE = -5.0
_MAX_RELEVANCE_GAP = 6.0
_SHORT_PASSAGE_WORDS = 45
_MAX_SENTENCES = 3
_MAX_PREMISE_WORDS = 90
_MAX_JOINED_WORDS = 150
FACT_CHECK_TITLE = regex.compile(r"(?i)\?|\b(?:fact.?check|debunk|myth|hoax|false|rumou?r)")


@dataclass(frozen=True)
class Statement:
    """Something that a passage asserts, and where it does."""

    span: Span
    wording: str


@dataclass(frozen=True)
class Premise:
    hit: Hit
    heading: str
    """The title, unless it could be the very claim that the passage disputes."""
    statements: tuple[Statement, ...]
    relevance: float

    @property
    def body(self) -> str:
        return " ".join(statement.wording for statement in self.statements)

    @property
    def text(self) -> str:
        return _titled(self.heading, self.body)

    def citations(self) -> tuple[Citation, ...]:
        """Return one verbatim quote for each run of neighbouring sentences."""
        runs: list[Span] = []
        for span in (statement.span for statement in self.statements):
            if runs and not self.hit.text[runs[-1].end : span.start].strip():
                runs[-1] = Span(runs[-1].start, span.end)
            else:
                runs.append(span)
        return tuple(self.hit.cite(run.of(self.hit.text)) for run in runs)


async def rank(claim: str, hits: Sequence[Hit], reranker: Reranker) -> list[Premise]:
    """Return all that each passage asserts, best first, leaving out the irrelevant ones."""
    scores = await reranker.relevance([(claim, _titled(hit.title, hit.text)) for hit in hits])
    premises = []
    for score, hit in sorted(zip(scores, hits, strict=True), key=lambda pair: -pair[0]):
        statements, disputes = _asserted(hit) if score >= _MIN_RELEVANCE else ([], False)
        if statements:
            premises.append(Premise(hit, "" if disputes else hit.title, tuple(statements), score))
    return premises


async def narrow(claim: str, ranked: Sequence[Premise], reranker: Reranker) -> list[Premise]:
    """Keep the passages that come near the best one, and of each the sentences that matter."""
    near = [p for p in ranked if p.relevance >= ranked[0].relevance - _MAX_RELEVANCE_GAP]
    return await asyncio.gather(*(_narrowed(claim, premise, reranker) for premise in near))


def join(claim: str, narrowed: Sequence[Premise], ranked: Sequence[Premise]) -> tuple[Premise, ...]:
    """Return what to read together, for a claim that no single premise settles.

    That is the best premise, then sentences from any passage that bring in words of the claim
    which are still missing, then the other premises while there is room.
    """
    chosen = [(narrowed[0].hit, statement) for statement in narrowed[0].statements]
    missing = content_stems(tokenize(claim)) - stems(narrowed[0].text)
    pool = {(p.hit, s): stems(_titled(p.heading, s.wording)) for p in ranked for s in p.statements}
    completing: list[tuple[Hit, Statement]] = []
    while missing and len(completing) < _MAX_SENTENCES:
        best = max(pool, key=lambda item: len(pool[item] & missing))
        if not pool[best] & missing:
            break
        completing.append(best)
        missing -= pool[best]
    for item in completing + [(p.hit, s) for p in narrowed[1:] for s in p.statements]:
        words = sum(len(statement.wording.split()) for _, statement in [*chosen, item])
        if item not in chosen and words <= _MAX_JOINED_WORDS:
            chosen.append(item)
    return tuple(
        replace(premise, statements=statements)
        for premise in ranked
        if (statements := tuple(s for s in premise.statements if (premise.hit, s) in chosen))
    )


async def _narrowed(claim: str, premise: Premise, reranker: Reranker) -> Premise:
    if len(premise.statements) == 1 or len(premise.body.split()) <= _SHORT_PASSAGE_WORDS:
        return premise
    scores = await reranker.relevance([(claim, s.wording) for s in premise.statements])
    statements = _best(premise.statements, scores)
    return replace(premise, statements=statements, relevance=max(premise.relevance, *scores))


def joined_text(premises: Sequence[Premise]) -> str:
    bodies: dict[str, list[str]] = {}
    for premise in premises:
        bodies.setdefault(premise.heading, []).append(premise.body)
    return " ".join(_titled(heading, " ".join(parts)) for heading, parts in bodies.items())


def _titled(title: str, text: str) -> str:
    return f"{title}: {text}" if title else text


def _best(statements: Sequence[Statement], scores: list[float]) -> tuple[Statement, ...]:
    order = sorted(range(len(statements)), key=lambda position: -scores[position])
    chosen = {order[0]}
    words = len(statements[order[0]].wording.split())
    for position in order[1:_MAX_SENTENCES]:
        words += len(statements[position].wording.split())
        if words <= _MAX_PREMISE_WORDS and scores[position] >= max(scores) - _MAX_RELEVANCE_GAP:
            chosen.add(position)
    # "He" or "this" takes its meaning from the sentence before.
    if order[0] and has_unnamed_subject(statements[order[0]].wording):
        chosen.add(order[0] - 1)
    return tuple(statements[position] for position in sorted(chosen))


def _asserted(hit: Hit) -> tuple[list[Statement], bool]:
    """Return what the passage says in its own voice, and whether it disputes something."""
    spans = split_sentences(hit.text)
    sentences = [" ".join(span.of(hit.text).split()) for span in spans]
    denials = [stance.denies_previous(sentence) for sentence in sentences]
    disputes = any(denials) or bool(FACT_CHECK_TITLE.search(hit.title))
    statements = []
    for position, (span, sentence) in enumerate(zip(spans, sentences, strict=True)):
        if denials[position] or stance.is_question(sentence):
            continue
        if any(denials[position + 1 : position + 2]):
            span = Span(span.start, spans[position + 1].end)
            statements.append(Statement(span, f"{sentence} {sentences[position + 1]}"))
        elif stance.rejected_statement(sentence) or not (
            stance.quotes_to_reject(sentence)
            or stance.is_hearsay(sentence)
            or (disputes and stance.reported_statement(sentence) != sentence)
        ):
            statements.append(Statement(span, sentence))
    return statements, disputes
