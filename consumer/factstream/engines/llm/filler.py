"""Asks for a claim's correction at each of its masks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from factstream.correct.scoring import rouge_l
from factstream.correct.steps import Candidate, FillingFailed, MaskedClaim
from factstream.engines.llm.asking import Answer, Given, Step, Unusable, ask
from factstream.engines.llm.server import LLMServer
from factstream.language.en.changes import keeps_topic
from factstream.language.sentences import split_sentences
from factstream.verify.steps import Finding

_MASK = "[MASK]"
# Below this ROUGE-L it is another sentence, and no correction of this one.
_MIN_CLOSENESS = 0.4


class LLMFiller:
    reads_together = True

    def __init__(self, server: LLMServer) -> None:
        self._server = server

    async def fill(self, masked: MaskedClaim) -> list[Candidate]:
        each = [replace(masked, masks=(mask,)) for mask in masked.masks]
        answers = await ask(self._server, _Filling(), each)
        failures = [answer for answer in answers if isinstance(answer, Finding)]
        if failures and len(failures) == len(answers):
            raise FillingFailed(failures[0].reason)
        return [
            Candidate(text, is_last_resort=not keeps_topic(masked.claim, text))
            for text in dict.fromkeys(answer for answer in answers if isinstance(answer, str))
            if text != masked.claim and rouge_l(masked.claim, text) >= _MIN_CLOSENESS
        ]


class _Corrected(Answer):
    corrected: str


class _Filling(Step[MaskedClaim, str]):
    """Each input has one mask, and all those of a call have the same claim."""

    name = "filling"
    per_call = 50  # The most masks that a claim can have.

    def data(self, inputs: dict[str, MaskedClaim]) -> dict[str, Any]:
        first = next(iter(inputs.values()))
        return {
            "evidence": first.passages,
            "claim": first.claim,
            "masked": {
                key: item.claim[: item.masks[0].start] + _MASK + item.claim[item.masks[0].end :]
                for key, item in inputs.items()
            },
        }

    def answer_type(self, inputs: Sequence[MaskedClaim]) -> type[Answer]:
        return _Corrected

    def answer_tokens(self, item: MaskedClaim) -> int:
        return 32 + len(item.claim) // 2

    def read(self, item: MaskedClaim, given: Given, inputs: Sequence[MaskedClaim]) -> str:
        # M2C+ keeps only what the evidence entails, so the facts need no check here.
        text = " ".join(given.answer.corrected.split())
        if _MASK in text and _MASK not in item.claim:
            raise Unusable(f"it still had {_MASK} in it")
        return text

    def shrunk(self, item: MaskedClaim) -> MaskedClaim | None:
        if len(item.passages) > 1:
            return replace(item, passages=item.passages[:-1])
        sentences = split_sentences(item.passages[0])
        if len(sentences) < 2:
            return None
        return replace(item, passages=(item.passages[0][: sentences[-2].end],))
