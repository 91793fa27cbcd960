"""Reads a statement against the best lines of its context, and describes that in numbers."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from factstream.engines.local.doubts import Words
from factstream.engines.local.readings import Features, Reader, Reading, nli_features
from factstream.evidence.protocols import Hit, Vectors
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.grammar import has_verb, is_question
from factstream.language.en.numbers import (
    derived_numbers,
    numbers_in,
    readings_of_numbers,
    with_clock_of,
)
from factstream.language.en.overlap import is_addressed, overlap
from factstream.language.en.quantities import find_quantities, value_gap
from factstream.language.en.words import content_stems, is_english_word, stem, stems, tokenize
from factstream.verify.context import Line, Sheet
from factstream.verify.conversation import Conversation, with_question
from factstream_schemas import Citation

_PROMPT = "prompt"
_LONG_STATEMENT_WORDS = 20
_OVERLAPS = ("words_covered", "name_swapped", "premise_negated", "other_value", "same_values")


@dataclass(frozen=True)
class ContextReading:
    reading: Reading
    citations: tuple[Citation, ...]


class ContextReader:
    """Serves one message."""

    def __init__(self, models: Reader, context: Sequence[Hit], conversation: Conversation) -> None:
        self._models = models
        self._context = context
        self._conversation = conversation
        self._question = conversation.question
        self._sheets: dict[bool, Sheet] = {}
        self._vectors: dict[str, Vectors] = {}
        self._preparing = asyncio.Lock()

    async def read(self, statement: str) -> ContextReading | None:
        """Return None if the context is empty."""
        sheet = await self._sheet(with_prompt=False)
        return await self._read(sheet, statement, *await self._select(sheet, statement))

    async def read_with_prompt(self, statement: str, *, echoes: bool) -> ContextReading | None:
        """Return None unless the user stated something that bears on it.

        Without `echoes`, what says much the same as the statement is left out.
        """
        if not self._conversation.said:
            return None
        sheet = await self._sheet(with_prompt=True)
        lines, cosine = await self._select(sheet, statement)
        lines = [
            line
            for line in lines
            if line.document.id != _PROMPT
            or (_states(line.wording) and (echoes or not is_addressed(statement, line.wording)))
        ]
        if all(line.document.id != _PROMPT for line in lines):
            return None
        return await self._read(sheet, statement, lines, cosine)

    async def read_refusal(self, refusal: str) -> ContextReading | None:
        sheet, asked = await self._sheet(with_prompt=False), self._question or refusal
        lines, cosine = await self._select(sheet, f"{self._question} {refusal}")
        if (read := await self._read(sheet, refusal, lines, cosine)) is None:
            return None
        pairs = [(query, sheet.premise(lines)) for query in (asked, refusal)]
        to_question, to_refusal = await self._models.reranker.relevance(pairs)
        words = content_stems(tokenize(asked))
        read.reading.features.update(
            relevance=to_question / 10,
            relevance_to_refusal=to_refusal / 10,
            question_covered=len(words & sheet.words) / (len(words) or 1),
        )
        return read

    async def _select(self, sheet: Sheet, statement: str) -> tuple[list[Line], float]:
        """Return the lines to read, and how close in meaning the closest is."""
        query = with_question(self._question, statement)
        candidates = await asyncio.to_thread(sheet.candidates, query)
        if not candidates:
            return [], 0
        async with self._preparing:
            new = list({line.wording for line in candidates} - self._vectors.keys())
            self._vectors |= zip(new, await self._models.embedder.embed_passages(new), strict=True)
        [vector] = await self._models.embedder.embed_queries([sheet.without_subject(query)])
        similarity = {line: float(self._vectors[line.wording] @ vector) for line in candidates}
        lines = await asyncio.to_thread(sheet.select, query, self._question, similarity)
        return lines, max(similarity.values())

    async def _read(
        self, sheet: Sheet, statement: str, lines: list[Line], cosine: float
    ) -> ContextReading | None:
        if not lines:
            return None
        statement = in_sentence_case(statement)
        source, own = await self._models.voice.reported([lines[0].wording, statement])
        if is_reported := source and not own:
            # What follows a claim that a page repeats is often what debunks it.
            lines = lines + sheet.following(lines[0])
        premise, asked = sheet.premise(lines), with_question(self._question, statement)
        hypothesis = with_clock_of(premise, asked)
        [inference] = await self._models.nli.infer([(premise, hypothesis)])
        start = len(hypothesis) - len(with_clock_of(premise, statement))
        words = Words.of(hypothesis, inference, premise, sheet.words | stems(self._question), start)
        features = await asyncio.to_thread(_described, statement, premise, sheet, self._question)
        features |= words.summary()
        features |= nli_features("", *inference[:2]) | {
            "cosine": cosine,
            "reported": is_reported,
            "from_record": lines[0].field is not None,
            "with_question": asked != statement,
        }
        reading = Reading((), features, inference.state, words)
        # Results travel further than prompts do, so a prompt is quoted only as a last resort.
        cited = [line for line in lines if line.document.id != _PROMPT] or lines
        return ContextReading(reading, sheet.citations(cited))

    async def _sheet(self, with_prompt: bool) -> Sheet:
        async with self._preparing:
            if with_prompt not in self._sheets:
                said = self._conversation.said if with_prompt else []
                turns = [Hit(_PROMPT, "", turn, origin="context") for turn in said]
                self._sheets[with_prompt] = await asyncio.to_thread(Sheet, [*turns, *self._context])
            return self._sheets[with_prompt]


def _states(sentence: str) -> bool:
    return has_verb(sentence) and not is_question(sentence)


def _described(statement: str, premise: str, sheet: Sheet, question: str) -> Features:
    tokens, known = tokenize(statement), sheet.words | stems(question)
    words = [token for token in tokens if token.is_content and token.tag != "CD"]
    is_new = [not stems(word.text) <= known for word in words]
    new = [word for word, lacking in zip(words, is_new, strict=True) if lacking]
    longest = max((len(list(run)) for lacking, run in groupby(is_new) if lacking), default=0)
    read, asked = numbers_in(premise), numbers_in(question)
    unread = [own for own in readings_of_numbers(statement) if not own & (read | asked)]
    derived = derived_numbers(f"{premise} {question}")
    shared = overlap(statement, "", premise, premise)
    is_negated = any(token.is_negation for token in tokens)
    said = {stem(word.text) for word in words}
    denied, blank = (sheet.names_field(value, said) for value in ("no", None))
    gap = value_gap(f"{premise} {question}", statement)
    is_bound = any(quantity.is_bound for quantity in find_quantities(statement))
    is_comparison = any(token.lower == "than" for token in tokens)
    return {name: shared[name] for name in _OVERLAPS} | {
        "value_gap": gap,
        # To an NLI model a looser limit follows from the true one, as in "no more than 60 days".
        "bound_gap": gap * is_bound,
        "negated_gap": gap * (is_negated and (is_bound or is_comparison)),
        "length": min(len(words) / _LONG_STATEMENT_WORDS, 2),
        "new_share": len(new) / (len(words) or 1),
        "new_words": min(len(new), 8) / 8,
        "new_nouns": min(sum(word.tag.startswith("NN") for word in new), 4) / 4,
        "new_names": min(sum(w.is_name and not is_english_word(w.text) for w in new), 2) / 2,
        "new_run": min(longest, 5) / 5,
        "number_unread": any(not own & derived for own in unread),
        "number_new": any(not own & derived and not own & sheet.numbers for own in unread),
        "number_derived": any(own & derived for own in unread),
        "lead_in": statement.endswith(":"),
        "negated": is_negated,
        "denied_field": denied and not is_negated,
        "blank_field": blank,
    }
