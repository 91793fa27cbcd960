"""Asks whether the evidence supports or refutes each statement, and which sentences of it do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal

from pydantic import Field, create_model

from factstream.engines.llm.asking import Answer, Given, Step, Unusable, ask
from factstream.engines.llm.server import LLMServer
from factstream.evidence.protocols import Hit, Reranker
from factstream.language.en.references import has_unnamed_subject
from factstream.language.spans import Span
from factstream.runtime.tasks import concurrently
from factstream.verify.premises import Premise, narrow, rank, undecided
from factstream.verify.steps import Finding, Inquiry
from factstream_schemas import Label

# The paper's ten snippets fit, or about three full passages.
_EVIDENCE_CHARACTERS = 5000
_TITLE_CHARACTERS = 200
_MAX_CITED = 4
_FINDINGS = {
    "supported": Finding(Label.SUPPORTED),
    "refuted": Finding(Label.REFUTED),
    "conflicting": Finding(Label.NOT_ENOUGH_INFO, "conflicting_evidence"),
    "outdated": Finding(Label.NOT_ENOUGH_INFO, "stale_evidence"),
}
_LABELS = (*_FINDINGS, "unknown")


@dataclass(frozen=True)
class _Question:
    inquiry: Inquiry
    premises: tuple[Premise, ...]
    """Best first."""
    narrowed: tuple[Premise, ...]
    """The best one cut to its best sentences, for a window that has no room for it whole."""


class LLMVerifier:
    def __init__(self, server: LLMServer, reranker: Reranker) -> None:
        self._server = server
        self._reranker = reranker

    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        """With no relevant passage there is nothing to read, and no call is made."""
        questions = await concurrently(map(self._question, inquiries))
        findings = [undecided(None)] * len(inquiries)

        async def answer(step: _Direct, *, of_parts: bool) -> None:
            own = {
                position: question
                for position, question in enumerate(questions)
                if question.premises and (question.inquiry.part_of is not None) is of_parts
            }
            answers = await ask(self._server, step, list(own.values()))
            for position, finding in zip(own, answers, strict=True):
                findings[position] = finding

        await concurrently([answer(_Direct(), of_parts=False), answer(_ByElement(), of_parts=True)])
        return findings

    async def _question(self, inquiry: Inquiry) -> _Question:
        ranked = await rank(inquiry.statement, inquiry.hits, self._reranker)
        premises: list[Premise] = []
        room = _EVIDENCE_CHARACTERS
        for premise in ranked:
            if (room := room - len(premise.body)) >= 0 or not premises:
                premises.append(premise)
        narrowed = [await narrow(inquiry.statement, best, self._reranker) for best in ranked[:1]]
        return _Question(inquiry, tuple(premises), tuple(narrowed))


class _Direct(Step[_Question, Finding]):
    name = "direct_verification"
    per_call = 4

    def data(self, inputs: dict[str, _Question]) -> dict[str, Any]:
        passages: dict[Hit, dict[str, Any]] = {}
        for key, (premise, span) in _sentences(list(inputs.values())).items():
            about = {"title": premise.hit.title, "date": premise.hit.date}
            known = {name: value[:_TITLE_CHARACTERS] for name, value in about.items() if value}
            passage = passages.setdefault(premise.hit, {**known, "sentences": {}})
            passage["sentences"][key] = span.of(premise.hit.text)
        made_at = next(iter(inputs.values())).inquiry.made_at
        return {
            "evidence": list(passages.values()),
            "claims_made_on": made_at.date().isoformat(),
            "claims": {key: self._claim(question.inquiry) for key, question in inputs.items()},
        }

    def _claim(self, inquiry: Inquiry) -> Any:
        return inquiry.statement

    def answer_type(self, inputs: Sequence[_Question]) -> type[Answer]:
        return _ruling_type(len(_sentences(inputs)))

    def answer_tokens(self, item: _Question) -> int:
        return 64

    def read(self, item: _Question, given: Given, inputs: Sequence[_Question]) -> Finding:
        label, ids = given.answer.label, given.answer.evidence
        if label == "unknown":
            return undecided(item.narrowed[0])
        if not ids:
            raise Unusable(f"it was '{label}', but cited no evidence")
        sentences = _sentences(inputs)
        # "She" takes its meaning from the sentence before.
        for (before, (premise, _)), (key, (other, span)) in pairwise(sentences.items()):
            if (
                key in ids
                and premise.hit == other.hit
                and has_unnamed_subject(span.of(other.hit.text))
            ):
                ids = [*ids, before]
        cited: dict[Hit, Premise] = {}
        for premise, span in (pair for key, pair in sentences.items() if key in ids):
            earlier = cited[premise.hit].sentences if premise.hit in cited else ()
            cited[premise.hit] = replace(premise, sentences=(*earlier, span))
        finding = _FINDINGS[label]
        # Nothing has calibrated the model's certainty, so it can stop a refutation but is no
        # confidence.
        certainty = given.completion.probability(
            rf'"{given.id}"\s*:\s*\{{[^{{}}]*"label"\s*:\s*"(\w+)'
        )
        if label == "refuted" and certainty < item.inquiry.min_refutation_confidence:
            finding = Finding(Label.NOT_ENOUGH_INFO, "weak_contradiction")
        return replace(finding, citations=tuple(c for p in cited.values() for c in p.citations()))

    def shrunk(self, item: _Question) -> _Question | None:
        less = item.premises[:-1] or item.narrowed
        return None if less == item.premises else replace(item, premises=less)


class _ByElement(_Direct):
    name = "element_verification"
    per_call = 12

    def _claim(self, inquiry: Inquiry) -> Any:
        return {"sentence": inquiry.part_of, "part": inquiry.statement}


def _sentences(questions: Sequence[_Question]) -> dict[str, tuple[Premise, Span]]:
    """Number the evidence's sentences. The model cites numbers, so every quote is verbatim."""
    by_hit: dict[Hit, dict[Span, Premise]] = {}
    for premise in (premise for question in questions for premise in question.premises):
        by_hit.setdefault(premise.hit, {}).update(dict.fromkeys(premise.sentences, premise))
    ordered = [(own[span], span) for own in by_hit.values() for span in sorted(own)]
    return {f"e{number}": pair for number, pair in enumerate(ordered, start=1)}


@lru_cache(maxsize=256)
def _ruling_type(sentences: int) -> type[Answer]:
    literal: Any = Literal
    ids = literal[tuple(f"e{number}" for number in range(1, sentences + 1))]
    return create_model(
        "Ruling",
        __base__=Answer,
        # The evidence comes first, so that the label follows from it.
        evidence=(list[ids], Field(max_length=_MAX_CITED)),  # type: ignore[valid-type]
        label=(literal[_LABELS], ...),
    )
