"""What may stand in a masked span: something of the same kind, that keeps the claim a claim."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

import regex

from factstream.language.en.grammar import Tokens, main_verb, names, noun_phrases
from factstream.language.en.quantities import CALENDAR_WORDS, MONTHS, Quantity, find_quantities
from factstream.language.en.words import (
    AUXILIARIES,
    content_stems,
    inflect,
    is_demonym,
    is_english_word,
    span_of,
    stems,
    tokenize,
    verb_lemma,
)
from factstream.language.spans import Span

Kind = Literal["number", "calendar", "name", "verb", "noun", "modifier"]

_MAX_FILL_WORDS = 5
_MEASURED = {"length", "mass", "percent", "$", "€", "£"}
_DEFINES = regex.compile(r"\b(?:is|was) an? (?:[\w-]+ ){0,3}$")
_DEFINITION = regex.compile(r"(?:\b(?:is|was|are|were|as) (?:an?|the) |\()(?:[\w,-]+ ){0,10}$")
_ARTICLE = regex.compile(r"(?i)(?<![\w-])(a)n? $")
_VOWEL_SOUND = regex.compile(
    r"(?i:(?!uni[^nmd]|us[eu]|u[rt][aio]|eu|one\b|uk)[aeio]|u[^sk]|hon[eo]|hour|heir)(?!\p{Lu})"
    r"|[AEFHILMNORSX]\p{Lu}|8|1[18](?!\d)"
)


def masked_tokens(claim: str, mask: Span) -> Tokens:
    return tuple(t for t in tokenize(claim) if mask.overlaps(Span(t.start, t.end)))


def is_value(claim: str, mask: Span) -> bool:
    has_negation = any(token.is_negation for token in masked_tokens(claim, mask))
    return kind_of(claim, mask) in ("number", "calendar", "name") and not has_negation


def is_one_word(claim: str, mask: Span) -> bool:
    """Tell whether it is one ordinary word. Names and numbers must come from the evidence."""
    ordinary = kind_of(claim, mask) in ("verb", "modifier", "noun")
    return ordinary and len(masked_tokens(claim, mask)) == 1


def kind_of(claim: str, mask: Span) -> Kind:
    tokens, masked = tokenize(claim), masked_tokens(claim, mask)
    verb = main_verb(tokens)
    if any(t.tag == "CD" for t in masked) and not all(t.is_name for t in masked[:1]):
        return "number"
    if masked[0].text in CALENDAR_WORDS:
        return "calendar" if len(masked) == 1 else "number"
    if masked[-1].is_name or masked[-1].tag == "CD":
        return "name"
    if (verb is not None and tokens[verb] is masked[0]) or masked[-1].tag.startswith("VB"):
        return "verb"
    return "noun" if masked[-1].tag.startswith("NN") else "modifier"


def options(claim: str, mask: Span, evidence: str) -> list[str]:
    """Return the evidence's phrases that are of the masked span's kind."""
    kind, tokens = kind_of(claim, mask), tokenize(evidence)
    found: Iterable[str]
    if kind == "number":
        found = _values(claim, mask, evidence)
    elif kind == "calendar":
        same_sort = CALENDAR_WORDS.difference(MONTHS) if mask.of(claim).endswith("day") else MONTHS
        found = (token.text for token in tokens if token.text in same_sort)
    elif kind == "verb":
        # Another sentence's verb seldom takes the same objects.
        found = ()
    else:
        runs = _phrases(claim, mask, tokens)
        if kind == "noun" and _DEFINES.search(claim, 0, mask.start):
            # What something is must come from where the evidence says what something is.
            runs = (run for run in runs if _DEFINITION.search(evidence, 0, run[0].start))
        found = (span_of(run).of(evidence) for run in runs)
    return [fill for fill in dict.fromkeys(found) if is_informative(claim, mask, fill)]


def admitted(claim: str, mask: Span, fill: str, evidence: str) -> list[str]:
    """Return what can be used of a model's fill: "March 23, 2007" gives a year's mask "2007"."""
    fill = fill.strip(" .,\"'")
    kind = kind_of(claim, mask)
    offered = options(claim, mask, evidence)
    if fill in offered:
        return [fill]
    inside = [o for o in offered if regex.search(rf"(?i)(?<!\w){regex.escape(o)}(?!\w)", fill)]
    if fill.isalpha() and is_one_word(claim, mask):
        word = in_form_of(mask.of(claim), fill) if kind == "verb" else fill.lower()
        if is_informative(claim, mask, word) and _is_same_kind(claim, mask, word):
            return [word]
    return sorted(inside, key=len, reverse=True)[:2]


def _is_same_kind(claim: str, mask: Span, word: str) -> bool:
    text = claim[: mask.start] + word + claim[mask.end :]
    span = Span(mask.start, mask.start + len(word))
    old, new = masked_tokens(claim, mask)[0], masked_tokens(text, span)[0]
    if kind_of(claim, mask) == "verb":
        return verb_lemma(word) is not None and word not in AUXILIARIES
    defining = kind_of(claim, mask) == "noun" and _DEFINES.search(claim, 0, mask.start)
    return old.tag == new.tag and is_english_word(word) and not defining


def is_informative(claim: str, mask: Span, fill: str) -> bool:
    """A fill that only repeats the claim would make it true by making it empty."""
    rest = stems(f"{claim[: mask.start]} {claim[mask.end :]}")
    words = content_stems(tokenize(fill)) or stems(fill)
    is_new = stems(fill) != stems(mask.of(claim)) and bool(words - rest)
    # A name may share a word with another, as the Black Sea does with the Red Sea.
    repeats = (
        bool(words & rest) and not tokenize(fill)[-1].is_name and kind_of(claim, mask) != "number"
    )
    return is_new and not repeats and len(fill.split()) <= _MAX_FILL_WORDS


def is_deletable(claim: str, mask: Span) -> bool:
    """Only a modifier can go, and only if the predicate still says something without it."""
    tokens, masked = tokenize(claim), masked_tokens(claim, mask)
    following = next((token for token in tokens if token.start >= mask.end), None)
    if all(token.tag == "RB" and token.lower.endswith("ly") for token in masked):
        return True
    predicate = tuple(t for t in tokens[main_verb(tokens) or 0 :] if t not in masked)
    return (
        all(token.tag == "JJ" for token in masked)
        and following is not None
        and following.tag.startswith(("NN", "JJ"))
        and len(content_stems(predicate)) > 1
    )


def filled(claim: str, mask: Span, fill: str, evidence: str) -> str:
    """Return the claim with the fill in place, and the article that suits it."""
    before, after = claim[: mask.start], claim[mask.end :]
    masked = masked_tokens(claim, mask)
    if fill and kind_of(claim, mask) == "name" and not _describes(masked, tokenize(claim)):
        # "the United States", but "Italy": the evidence knows which names take one.
        takes_article = f"the {fill}".casefold() in evidence.casefold()
        if not takes_article:
            before = regex.sub(r"(?i)\bthe $", "", before)
        elif regex.search(r"\b(?:in|at|on|to|of|by|from|into|for) $", before):
            before += "the "
    if not after and claim.endswith(".") and not fill.endswith("."):
        # The dot of "U.S." was also the full stop.
        after = "."
    rest = fill + after if fill else after.lstrip()
    if not fill and rest[:1] in ".,;":
        before = before.rstrip()
    return _ARTICLE.sub(r"\1n " if _VOWEL_SOUND.match(rest) else r"\1 ", before) + rest


def in_form_of(model: str, verb: str) -> str:
    """Inflect `verb` as `model` is."""
    model_lemma, lemma = verb_lemma(model), verb_lemma(verb)
    if model_lemma is None or lemma is None or verb.lower() in AUXILIARIES:
        return verb
    tags = ("VBZ", "VBG", "VBD", "VBN")
    return inflect(lemma, next((t for t in tags if inflect(model_lemma, t) == model.lower()), "VB"))


def _phrases(claim: str, mask: Span, tokens: Tokens) -> Iterator[Tokens]:
    """Yield the phrases that play the masked one's part: naming a thing, or describing one."""
    masked, kind = masked_tokens(claim, mask), kind_of(claim, mask)
    describes = _describes(masked, tokenize(claim))
    # Without capitals to go by, any noun may be a name.
    uncased = claim.isupper() or claim[1:].islower()
    if kind == "name" or (kind == "noun" and uncased):
        for name in names(tokens):
            name = name[1:] if name[0].tag == "CD" and len(name[0].text) == 4 else name
            if is_demonym(masked[-1].text) and not any(t.is_name for t in masked[:-1]):
                yield from ((token,) for token in name if is_demonym(token.text))
            elif not (
                any(t.text in CALENDAR_WORDS for t in name)
                or (is_demonym(name[0].text) and len(name) == 1)
            ):
                yield name
    if kind == "name":
        return
    for phrase in noun_phrases(tokens):
        for common, group in groupby(phrase, lambda t: not t.is_name and t.tag != "CD"):
            run = tuple(group) if common else ()
            for part in (run[i : i + n] for n in (3, 2, 1) for i in range(len(run) - n + 1)):
                if describes:
                    fits = _describes(part, tokens) and masked[-1].tag != "RB"
                else:
                    fits = part[-1].tag == masked[-1].tag and not _describes(part, tokens)
                if fits:
                    yield part


def _describes(phrase: Tokens, sentence: Tokens) -> bool:
    """Tell whether it stands before a noun, like the "crime" of "crime drama"."""
    following = next((token for token in sentence if token.start >= phrase[-1].end), None)
    return following is not None and following.tag in ("NN", "NNS", "JJ")


def _values(claim: str, mask: Span, evidence: str) -> Iterator[str]:
    """Yield the evidence's values for the same thing, cut to the part that is masked."""
    claimed = next((q for q in find_quantities(claim) if q.span.overlaps(mask)), None)
    masked = mask.of(claim)
    numbers = [token.text for token in tokenize(evidence) if token.tag == "CD"]
    if regex.fullmatch(r"1\d{3}|20\d\d", masked):
        # The "'s" or "s" of a decade follows the mask, or is in it.
        decade = claimed is not None and claimed.kind == "year" and claimed.high > claimed.low
        years = regex.findall(r"\b(?:1\d{3}|20\d\d)\b", evidence)
        yield from (f"{year[:3]}0" if decade else year for year in years)
    elif claimed is not None and claimed.span == mask:
        stated = [q for q in find_quantities(evidence) if _comparable(claimed, q)]
        yield from (_spelled_like(masked, quantity, evidence) for quantity in stated)
    elif claimed is not None and claimed.kind != "date" and len(tokenize(masked)) == 1:
        stated = [q for q in find_quantities(evidence) if q.kind == claimed.kind]
        yield from (
            t.text for q in stated for t in masked_tokens(evidence, q.span) if t.tag == "CD"
        )
    elif claimed is None and len(tokenize(masked)) == 1:
        yield from (n for n in numbers if (":" in n) == (":" in masked))
    plain = claimed is None or claimed.kind not in _MEASURED
    if plain and regex.fullmatch(r"(?:\d+(?:st|nd|rd|th)|\d\d?)", masked):
        shape = r"\b\d\d?\b" if masked.isdigit() else r"\b\d+(?:st|nd|rd|th)\b"
        yield from regex.findall(shape, evidence)


def _comparable(claimed: Quantity, stated: Quantity) -> bool:
    special = _MEASURED | {"year", "date"}
    return claimed.kind == stated.kind or not {claimed.kind, stated.kind} & special


def _spelled_like(masked: str, stated: Quantity, evidence: str) -> str:
    spelling = stated.span.of(evidence)
    if stated.kind == "year":
        return f"{spelling[:3]}0{masked[4:]}"
    if stated.kind == "date":
        year, month, day = (
            int(stated.value) // 10_000,
            int(stated.value) // 100 % 100,
            int(stated.value) % 100,
        )
        if masked[0].isalpha():
            return f"{MONTHS[month - 1]} {day}, {year}"
        return (
            f"{year}-{month:02}-{day:02}" if "-" in masked else f"{day} {MONTHS[month - 1]} {year}"
        )
    return spelling
