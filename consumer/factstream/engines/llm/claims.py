"""Asks which sentences hold a claim, and has those made self-contained."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from factstream.engines.llm.asking import Answer, Given, Step, ask
from factstream.engines.llm.server import LLMServer
from factstream.language.en.paraphrase import is_restatement
from factstream.language.en.tidying import without_chatter
from factstream.language.markup import Sentence, plain_wording
from factstream.verify.screening import (
    MAX_CLAIM_CHARACTERS,
    MAX_PROMPT_CHARACTERS,
    Candidate,
    screen,
)
from factstream.verify.steps import Claim, Finding
from factstream_schemas import Label

_SENTENCES_BEFORE, _SENTENCES_AFTER = 4, 2
_SENTENCES_AT_ONCE = 48


class LLMClaimFinder:
    def __init__(self, server: LLMServer) -> None:
        self._server = server

    async def find_claims(
        self, sentences: Sequence[Sentence], prompt: str | None
    ) -> list[Claim | Finding]:
        """The model judges all that can be read, as it was written, and so its stance too."""
        screened = await asyncio.to_thread(screen, sentences, prompt)
        step = _Checkworthiness(sentences, (prompt or "")[-MAX_PROMPT_CHARACTERS:])
        found: dict[int, Claim | Finding] = {}
        undecided = []
        for position, item in enumerate(screened):
            if isinstance(item, Candidate):
                undecided.append(_Sentence(position, replace(item.claim, unworthy=None)))
            else:
                found[position] = item
        for start in range(0, len(undecided), _SENTENCES_AT_ONCE):
            group = undecided[start : start + _SENTENCES_AT_ONCE]
            answers = await ask(self._server, step, group)
            found.update(zip((item.position for item in group), answers, strict=True))
        return [found[position] for position in range(len(sentences))]


@dataclass(frozen=True)
class _Sentence:
    position: int
    by_rules: Claim
    with_context: bool = True


class _Judgement(Answer):
    kind: Literal[
        "fact",
        "unclear_fact",
        "quoted_to_reject",
        "question",
        "opinion",
        "request",
        "hypothetical",
        "not_factual",
    ]
    rewritten: str | None


@dataclass(frozen=True)
class _Checkworthiness(Step[_Sentence, Claim | Finding]):
    name = "checkworthiness"
    per_call = 12

    sentences: Sequence[Sentence]
    prompt: str

    def data(self, inputs: dict[str, _Sentence]) -> dict[str, Any]:
        ids = {item.position: key for key, item in inputs.items()}
        message = [
            {"id": ids[n], "sentence": self._text(n)} if n in ids else {"context": self._text(n)}
            for n in self._shown(list(inputs.values()))
        ]
        asked = self.prompt and all(item.with_context for item in inputs.values())
        return {"in_reply_to": self.prompt, "message": message} if asked else {"message": message}

    def answer_type(self, inputs: Sequence[_Sentence]) -> type[Answer]:
        return _Judgement

    def answer_tokens(self, item: _Sentence) -> int:
        return 64 + len(self._text(item.position)) // 3

    def read(self, item: _Sentence, given: Given, inputs: Sequence[_Sentence]) -> Claim | Finding:
        kind, rewritten = given.answer.kind, plain_wording(given.answer.rewritten or "")
        if kind not in ("fact", "unclear_fact"):
            return Finding(Label.NOT_CHECKWORTHY, kind)
        sentence = without_chatter(self.sentences[item.position].plain)
        claim = by_rules = item.by_rules
        if rewritten and rewritten != sentence:
            context = " ".join([self.prompt, *map(self._text, self._shown(inputs))])
            short = len(rewritten) <= MAX_CLAIM_CHARACTERS
            if short and is_restatement(rewritten, sentence, context):
                # If the model took a pronoun for the wrong one, a reading by rules may be true.
                readings = dict.fromkeys([by_rules.text, *by_rules.alternatives])
                others = tuple(r for r in readings if r not in (rewritten, sentence))
                claim = replace(claim, text=rewritten, alternatives=others)
        return replace(claim, unclear="ambiguous_reference") if kind == "unclear_fact" else claim

    def shrunk(self, item: _Sentence) -> _Sentence | None:
        return replace(item, with_context=False) if item.with_context else None

    def _shown(self, inputs: Sequence[_Sentence]) -> list[int]:
        """A pronoun's meaning is in the opening, the last heading or the last few sentences.

        The next ones may take a sentence back.
        """
        shown = {item.position for item in inputs}
        for position in (item.position for item in inputs if item.with_context):
            before = range(position - 1, -1, -1)
            heading = next((n for n in before if self.sentences[n].introduces), 0)
            after = range(position + 1, len(self.sentences))
            shown.update((0, heading, *before[:_SENTENCES_BEFORE], *after[:_SENTENCES_AFTER]))
        return sorted(n for n in shown if self.sentences[n].kind not in ("code", "thinking"))

    def _text(self, position: int) -> str:
        return self.sentences[position].written[:MAX_CLAIM_CHARACTERS]
