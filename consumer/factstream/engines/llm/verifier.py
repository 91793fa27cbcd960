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
from factstream.runtime.tasks import concurrently
from factstream.verify.premises import Premise, Statement, narrow, rank
from factstream.verify.steps import Finding, Inquiry
from factstream.verify.weighing import vet
from factstream_schemas import Label

# The paper's ten snippets fit, or about three full passages.
_EVIDENCE_CHARACTERS = 5000
_TITLE_CHARACTERS = 200
_MAX_CITED = 4
_LABELS = {
    "supported": Label.SUPPORTED,
    "refuted": Label.REFUTED,
    "conflicting": Label.NOT_ENOUGH_INFO,
    "unknown": Label.NOT_ENOUGH_INFO,
}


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
        findings = [vet(inquiry, Label.NOT_ENOUGH_INFO, (), 0) for inquiry in inquiries]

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
        narrowed = await narrow(inquiry.statement, ranked[:1], self._reranker)
        return _Question(inquiry, tuple(premises), tuple(narrowed))


class _Direct(Step[_Question, Finding]):
    name = "direct_verification"
    per_call = 4

    def data(self, inputs: dict[str, _Question]) -> dict[str, Any]:
        passages: dict[Hit, dict[str, Any]] = {}
        for key, (premise, statement) in _sentences(list(inputs.values())).items():
            about = {"title": premise.heading[:_TITLE_CHARACTERS], "date": premise.hit.date}
            known = {name: value[:_TITLE_CHARACTERS] for name, value in about.items() if value}
            passage = passages.setdefault(premise.hit, {**known, "sentences": {}})
            passage["sentences"][key] = statement.wording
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
        if label != "unknown" and not ids:
            raise Unusable(f"it was '{label}', but cited no evidence")
        cited: dict[Hit, Premise] = {}
        sentences = _sentences(inputs)
        # "She" takes its meaning from the sentence before.
        for (before, (premise, _)), (key, (other, statement)) in pairwise(sentences.items()):
            if key in ids and premise.hit == other.hit and has_unnamed_subject(statement.wording):
                ids = [*ids, before]
        for key, (premise, statement) in sentences.items():
            if key in ids and label != "unknown":
                earlier = cited[premise.hit].statements if premise.hit in cited else ()
                cited[premise.hit] = replace(premise, statements=(*earlier, statement))
        certainty = given.completion.probability(
            rf'"{given.id}"\s*:\s*\{{[^{{}}]*"label"\s*:\s*"(\w+)'
        )
        return vet(item.inquiry, _LABELS[label], tuple(cited.values()), certainty)

    def shrunk(self, item: _Question) -> _Question | None:
        less = item.premises[:-1] or item.narrowed
        return None if less == item.premises else replace(item, premises=less)


class _ByElement(_Direct):
    name = "element_verification"
    per_call = 12

    def _claim(self, inquiry: Inquiry) -> Any:
        return {"sentence": inquiry.part_of, "part": inquiry.statement}


def _sentences(questions: Sequence[_Question]) -> dict[str, tuple[Premise, Statement]]:
    """Number the evidence's sentences. The model cites numbers, so every quote is verbatim."""
    by_hit: dict[Hit, dict[Statement, Premise]] = {}
    for premise in (premise for question in questions for premise in question.premises):
        by_hit.setdefault(premise.hit, {}).update(dict.fromkeys(premise.statements, premise))
    ordered = [
        (own[statement], statement)
        for own in by_hit.values()
        for statement in sorted(own, key=lambda statement: statement.span)
    ]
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
        label=(literal[tuple(_LABELS)], ...),
    )
