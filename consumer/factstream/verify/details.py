"""Finds the details that must be copied exactly, and that a context lacks."""

import html
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse

import regex

from factstream.evidence.protocols import Hit
from factstream.language.markup import Sentence
from factstream.language.spans import Span
from factstream.verify.elementcheck import Outcome
from factstream.verify.steps import Fault, Finding
from factstream_schemas import Label

_LACKING = Finding(Label.NOT_ENOUGH_INFO, "detail_not_in_context", support=0.02)
_LINK = regex.compile(
    r"(?:https?://|\bwww\.)[^\s<>\"'`\[\])“”’—|]*[^\W_]"
    r"|(?<![\w.+-])[\w.+-]++@(?:[\w-]++\.)+[a-z]{2,}"
    r"|(?<![\w.@/-])(?:[a-z0-9-]++\.){1,4}(?:com|org|net|io|gov|edu|co\.uk)\b(?:/[\w/-]*+)?"
)
_PHONE = regex.compile(
    r"(?i)(?<![\w.,$€£])(?:\+\d(?:[ ().-]{0,2}\d){6,14}|\(?0\d{2,4}\)?(?:[ -]\d{2,7}){1,3}"
    r"|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4}|\d{10,14}"
    r"|(?<=\b(?:call|ring|phone|dial|tel)\b\D{1,20})\d{3}[-. ]\d{4})(?!\d)"
)
# A number is the same with or without its country's code.
_NATIONAL_DIGITS = 9
_STREET = regex.compile(
    r"(?<![\w,.])(\d{1,5}) (?:[NSEW]\w*\.? )?(\p{Lu}\w++) (?:\p{Lu}\w++ )?"
    r"(?:St(?:reet)?|R(?:oa)?d|Ave(?:nue)?|Lane|Drive|Boulevard|Blvd)\b"
)
# An order number, a voucher or an error code, such as #88213, SAVE20 or A-20417.
_CODE = regex.compile(
    r"(?<![\w-])(?:(?=[A-Z\d_-]{5})[A-Z]++(?:[_-]\d{3}|\d)[A-Z\d_-]*+|#\d{4,}+)(?!\w)"
)
# As in FY2023 and USD100, so few letters may be the writer's own.
_PREFIX_LETTERS = 3
_INLINE_CODE = regex.compile(r"`([^`\n]{1,200})`")
_CALL = regex.compile(r"(?<![\w-])--[a-z][\w-]+|(?<![\w.])[A-Za-z]\w++(?:\.[A-Za-z]\w++)++(?=\()")
_LONE_NAME = regex.compile(r"[A-Za-z]\w*[_.]\w[\w.]*")
_MARK = regex.compile(
    r"(?i)(?<![a-z_])\[\^?(?:doc|source )?([1-9]\d?(?:, ?[1-9]\d?)*)\^?\]|【([1-9]\d?)†"
)
_WORD = regex.compile(r"\p{L}+|\d+")


class Details:
    def __init__(self, documents: Sequence[Hit], said: Sequence[str]) -> None:
        self._documents = documents
        self._said = said

    def apply(
        self, text: str, sentences: Sequence[Sentence], outcomes: Sequence[Outcome]
    ) -> list[Outcome]:
        """A link or a phone number is right or wrong to the letter, which no model sees. Blocks."""

        def checked(sentence: Sentence, outcome: Outcome) -> Outcome:
            if outcome.finding.label is Label.REFUTED or sentence.kind == "thinking":
                return outcome
            source = sentence.span.of(text)
            details = self.lacking(source, sentence.kind == "code")
            places = (regex.search(regex.escape(detail), source) for detail in details)
            faults = tuple(Fault(source, Span(*place.span())) for place in places if place)
            finding = replace(_LACKING, faults=faults)
            return replace(outcome, finding=finding) if details else outcome

        return [checked(*pair) for pair in zip(sentences, outcomes, strict=True)]

    def lacking(self, source: str, is_code: bool) -> list[str]:
        """Return the sentence's links, numbers, codes and citation marks that are not here."""
        if is_code:
            # An example's other names are its own, or the language's.
            calls = (call for call in _CALL.findall(source) if "." in call)
            return [c for c in calls if self._has(c.rpartition(".")[0]) and not self._has(c)]
        inline, prose = _INLINE_CODE.findall(source), _INLINE_CODE.sub(" ", source)
        names = [name for code in inline for name in _CALL.findall(code)]
        names += filter(_LONE_NAME.fullmatch, inline)
        streets, marks = _STREET.finditer(prose), _MARK.finditer(prose)
        return [
            *(link for link in _LINK.findall(source) if not self._has(_without_scheme(link))),
            *(name for name in names if not all(map(self._has, filter(None, name.split("."))))),
            *filterfalse(self._has_code, _CODE.findall(source)),
            *filterfalse(self._has_phone, _PHONE.findall(_LINK.sub(" ", prose))),
            *(street[0] for street in streets if not all(map(self._has, street.groups()))),
            *(m[0] for m in marks if not all(map(self._has_mark, _WORD.findall(m[1] or m[2])))),
        ]

    def _has(self, detail: str) -> bool:
        pattern = rf"(?<![^\W_]){regex.escape(detail.lower())}(?!-?[^\W_])"
        return detail.lower() in self._lower and regex.search(pattern, self._lower) is not None

    def _has_code(self, code: str) -> bool:
        parts = _WORD.findall(code)
        return all(p in self._words or (p.isalpha() and len(p) <= _PREFIX_LETTERS) for p in parts)

    def _has_phone(self, phone: str) -> bool:
        return regex.sub(r"\D", "", phone)[-_NATIONAL_DIGITS:] in self._digits

    def _has_mark(self, number: str) -> bool:
        """A list of the context's own numbers, such as [10, 20], is no mark."""
        ids = (document.id for document in self._documents)
        is_listed = f"[{number}]" in self._text or (len(number) > 1 and number in self._words)
        return int(number) <= len(self._documents) or number in ids or is_listed

    @cached_property
    def _text(self) -> str:
        parts = (part for d in self._documents for part in (d.id, d.title, d.url or "", d.text))
        text = html.unescape("\n".join([*parts, *self._said]))
        return regex.sub(r"\\(?=[\W_])", "", text.replace("\\n", " "))  # JSON's and Markdown's.

    @cached_property
    def _lower(self) -> str:
        return self._text.lower()

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(self._text))

    @cached_property
    def _digits(self) -> str:
        return regex.sub(r"[\s().-]+", "", self._text)


def _without_scheme(link: str) -> str:
    return regex.sub(r"^_*(?:https?://)?(?:www\.)?", "", link).rstrip("/")
