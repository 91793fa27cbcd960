"""Puts other words in a claim's masked span, and measures how well they suit it."""

from dataclasses import dataclass
from typing import Literal

import regex

from factstream.language.en import polarity
from factstream.language.en.grammar import names, subject
from factstream.language.en.phrases import Phrase, phrase_at, phrases
from factstream.language.en.words import (
    AUXILIARIES,
    capitalized,
    content_stems,
    inflect,
    stems,
    tokenize,
    verb_lemma,
)
from factstream.language.spans import Span

Origin = Literal["evidence", "opposite", "likely", "deletion", "affirmed", "negated"]

_ARTICLE = regex.compile(r"(?i)(?<![\w-])(a)n? $")
_VOWEL_SOUND = regex.compile(
    r"(?i:(?!uni[^nmd]|us[eu]|u[rt][aio]|eu|one\b|uk)[aeio]|u[^sk]|hon[eo]|hour|heir)(?!\p{Lu})"
    r"|[AEFHILMNORSX]\p{Lu}|8|1[18](?!\d)"
)


@dataclass(frozen=True)
class Fill:
    """The claim as it reads with other words in the mask's place."""

    mask: Phrase
    before: str
    words: str
    after: str
    origin: Origin
    source: Phrase | None = None
    """Where the evidence has the words."""

    @property
    def is_safe(self) -> bool:
        """Tell whether it cannot break the sentence, as one name in place of another cannot."""
        source, mask = self.source, self.mask
        is_swap = source is not None and (source.kind, source.has_name) == (
            mask.kind,
            mask.has_name,
        )
        return (is_swap and mask.is_value) or self.origin in ("affirmed", "negated")

    @property
    def text(self) -> str:
        return self.before + self.words + self.after


def from_evidence(claim: str, mask: Phrase, evidence: str) -> list[Fill]:
    """Offer each of the evidence's phrases that adds something to the rest of the claim."""
    rest = stems(f"{claim[: mask.span.start]} {claim[mask.span.end :]}")
    return [
        filled(claim, mask, _as_written(mask, phrase), "evidence", phrase, evidence)
        for phrase in phrases(evidence)
        if (not phrase.stems or phrase.stems - rest or phrase.kind == "number")
        and phrase.text.casefold() != mask.text.casefold()
        and (phrase.tokens[0].is_word or not claim[: mask.span.start].endswith(tuple("$€£")))
        and not any(token.is_negation for token in phrase.tokens)
        and (mask.cuts_name or not phrase.cuts_name)
        and (mask.kind != "verb" or phrase.kind in ("verb", "other"))
    ]


def _as_written(mask: Phrase, phrase: Phrase) -> str:
    """Keep the author's order where one word differs: "20 July 1969" makes "July 20, 1969"."""
    old, new = ({token.text: token for token in p.tokens if token.is_word} for p in (mask, phrase))
    if mask.kind != "number" or len(old) != len(new) or len(old) < 3 or len(old.keys() - new) != 1:
        return phrase.text
    [wrong], [right] = old.keys() - new, new.keys() - old
    start, end = old[wrong].start - mask.span.start, old[wrong].end - mask.span.start
    is_alike = old[wrong].tag == new[right].tag
    return mask.text[:start] + right + mask.text[end:] if is_alike else phrase.text


def from_word(claim: str, mask: Phrase, word: str, origin: Origin) -> Fill:
    """A model's word takes the form of the verb that it replaces."""
    if lemma := verb_lemma(word) if word not in AUXILIARIES else None:
        masked = verb_lemma(mask.text) or mask.text
        for tag in ("VBZ", "VBG", "VBD", "VBN") if verb_lemma(mask.text) else ():
            if inflect(masked, tag) == mask.text:
                return filled(claim, mask, inflect(lemma, tag), origin)
    return filled(claim, mask, word, origin)


def from_polarity(claim: str, evidence: str) -> list[Fill]:
    """Offer the claim without each negation, or else with one."""
    places = [n for n, token in enumerate(tokenize(claim)) if n and token.is_negation]
    affirmed = [*(polarity.affirmed(claim, n) for n in places), polarity.without_refusal(claim)]
    if texts := [text for text in affirmed if text]:
        return [_difference(claim, text, "affirmed") for text in texts]
    # "X is not in Rome" is always safe and says little, so the evidence must deny that very word.
    denies = any(token.is_negation for token in tokenize(evidence))
    negated = polarity.negated(claim) if denies else None
    found = [_difference(claim, negated, "negated")] if negated else []
    return [fill for fill in found if fill.mask.stems <= stems(evidence)]


def filled(
    claim: str,
    mask: Phrase,
    words: str,
    origin: Origin,
    source: Phrase | None = None,
    evidence: str = "",
) -> Fill:
    """Put the words in place, with the article that suits them."""
    before, after = claim[: mask.span.start], claim[mask.span.end :]
    if source and source.kind in ("name", "year") and not mask.cuts_end:
        # "the United States", but "Italy": the evidence knows which names take one.
        if not evidence[: source.span.start].lower().endswith("the "):
            before = regex.sub(r"(?i)\bthe $", "", before)
        elif source.kind == "name" and regex.search(
            r"\b(?:in|at|on|to|of|by|from|into|for) $", before
        ):
            before += "the "
    if not after and claim.endswith(".") and not words.endswith("."):
        # The dot of "U.S." was also the full stop.
        after = "."
    if not words:
        after = after.lstrip()
        before = before.rstrip() if after[:1] in ".,;" else before
    if not before and words and claim[0].isupper():
        words = capitalized(words)
    before = _ARTICLE.sub(r"\1n " if _VOWEL_SOUND.match(words + after) else r"\1 ", before)
    return Fill(mask, before, words, after, origin, source)


def _difference(claim: str, text: str, origin: Origin) -> Fill:
    """The mask runs from the first word that changed to a content word after which none did."""
    *tokens, last = tokenize(claim)
    first = next((t for t in tokens if not text.startswith(claim[: t.end + 1])), last)
    rest = text[first.start :]
    ends = (t for t in tokens if t.end > first.start and rest.endswith(claim[t.end :]))
    end = next((t for t in ends if t.is_content or origin == "affirmed"), last).end
    mask = phrase_at(claim, Span(first.start, end))
    return Fill(mask, claim[: first.start], rest.removesuffix(claim[end:]), claim[end:], origin)


class Suitability:
    """Describes in numbers how the fills of one claim sit between it and the evidence."""

    def __init__(self, claim: str, evidence: str) -> None:
        tokens = tokenize(claim)
        self._claimed = content_stems(tokens)
        self._values = content_stems(tuple(t for t in tokens if t.is_name or t.tag == "CD"))
        self._known = stems(evidence)
        self._subject = [Span(token.start, token.end) for token in subject(tokens)]
        self._is_negated = any(token.is_negation for token in tokens)
        long_names = (run for run in names(tokenize(evidence)) if len(run) > 1 and run[0].is_name)
        self._name_endings = {run[-1].text for run in long_names}
        self._near = {
            phrase.span: self._claimed & stems(_around(evidence, phrase.span))
            for phrase in phrases(evidence)
        }

    def __call__(self, fill: Fill) -> dict[str, float]:
        mask, source = fill.mask, fill.source
        lacking = self._claimed - self._known
        features: dict[str, float] = {
            fill.origin: 1,
            "takes_lacking": bool(mask.stems & lacking),
            "takes_known": min(len(mask.stems & self._known), 3),
            "leaves_lacking": min(len(lacking - mask.stems), 3),
            "leaves_lacking_value": bool(self._values & lacking - mask.stems),
            "takes_lacking_value": bool(self._values & lacking & mask.stems),
            "mask_length": min(mask.length, 5),
            "mask_is_value": mask.is_value,
            "mask_cuts_name": mask.cuts_name,
            "mask_cuts_start": mask.cuts_start,
            "mask_is_subject": any(map(mask.span.overlaps, self._subject)),
            "stays_negated": self._is_negated and fill.origin != "affirmed",
        }
        if source is None:
            return features | {"word_is_known": bool(stems(fill.words) & self._known)}
        rest = self._claimed - mask.stems
        return features | {
            "same_kind": source.kind == mask.kind,
            "same_kind_of_value": source.kind == mask.kind and mask.is_value,
            "one_is_value": source.is_value != mask.is_value,
            "same_tag": source.tokens[-1].tag == mask.tokens[-1].tag,
            "same_unit": mask.unit is not None and source.unit == mask.unit,
            "same_before": source.before == mask.before,
            "same_after": source.after == mask.after,
            "same_ending": source.cuts_end == mask.cuts_end,
            "near_the_rest": len(self._near[source.span] & rest) / max(len(rest), 1),
            "repeats_the_rest": bool(source.stems & rest),
            "repeats_the_mask": bool(source.stems & mask.stems),
            "longer": min(max(source.length - mask.length, 0), 4),
            "shorter": min(max(mask.length - source.length, 0), 4),
            "left_hanging": source.cuts_end and not mask.cuts_end,
            "cuts_name": source.cuts_name,
            "shortens_name": source.kind == "name" and source.text in self._name_endings,
            "cuts_start": source.cuts_start,
        }


def _around(text: str, span: Span) -> str:
    return " ".join([*text[: span.start].split()[-6:], *text[span.end :].split()[:4]])
