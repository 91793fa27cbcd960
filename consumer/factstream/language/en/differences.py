"""Measures how two claims differ in their numbers, names, negation and order."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, groupby, pairwise

import regex

from factstream.language.en.casing import in_sentence_case
from factstream.language.en.quantities import Quantity, find_quantities
from factstream.language.en.words import (
    AUXILIARIES,
    Token,
    folded,
    is_demonym,
    is_english_word,
    is_listed_name,
    stem,
    tokenize,
    word_set,
)
from factstream.language.markup import topic_wording

_ONES = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_ONES.split(), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
}
_SPELLED = regex.compile(
    rf"(?i)\b(?:(?P<part>{'|'.join(_TENS.split())})[- ](?=\p{{L}}))?(?P<part>{'|'.join(_VALUES)})\b"
)
_HUNDREDS = regex.compile(r"(?i)\b([0-9]{1,2}) hundred\b(?: (?:and )?([0-9]{1,2})\b)?")
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth"
_RESPELLED = [
    (regex.compile(rf"(?i){pattern}"), plain)
    for pattern, plain in {
        r"\b(?:a|one) (?=hundred|thousand|[mb]illion)": "1 ",
        **{rf"\b{word}\b": f"{value}th" for value, word in enumerate(_ORDINALS.split(), 3)},
        r"\b(?:twice|doubl(?:e[sd]?|ing))\b|(?<!\d[- ]|per |an? )\bsecond\b": "2 times",
        r"\b(?:tripl(?:e[sd]?|ing)|threefold)\b": "3 times",
        r"\bhal(?:f|ve[sd]?|ving)\b": "0.5",
        r"(?<=\d) ?per cent\b": "%",
        r"(\d[\d,.]*(?: ?(?:[mb]illion|k|m|bn))?) dollars?\b": r"$\1",
        r"(\d[\d,.]*(?: ?(?:[mb]illion|k|m|bn))?) euros?\b": r"€\1",
        r"(?<=\d)m (?=(?!long|wide|deep|high|tall)\p{L}{4})": " million ",
    }.items()
]
_MEASURED = ("length", "mass", "percent", "$", "€", "£")
_UNMARKED_NEGATION = regex.compile(r"(?i)\b(do|does|did|is|are|was|were|has|have|ca|wo)nt\b")
# With one of these before it, a name is another's: South Sudan, West Virginia.
_QUALIFIERS = word_set("north south east west northern southern eastern western new")
_TIMES = regex.compile(
    r"(?i)\b(?:(second|minute|hour|day|week|month|year|decade)(?:s|ly)?|(today|tomorrow|yesterday))\b"
)
_HEDGES = frozenset(map(stem, word_set("if some try want plan consider threaten")))
# As stems, "would" and "could" are "will" and "can", which do not hedge.
_HEDGING_MODALS = word_set("may might could should would")
_PREPOSITIONS = ("IN", "TO")
_MOST_ORDERED = 20


@dataclass(frozen=True)
class Wording:
    text: str
    """Without links and emphasis, as the models read it."""
    tokens: tuple[Token, ...]
    content: tuple[Token, ...]
    stems: frozenset[str]
    names: tuple[tuple[Token, ...], ...]
    numbers: tuple[Quantity, ...]
    times: frozenset[str]
    negations: int


@lru_cache(maxsize=20_000)
def read_wording(claim: str) -> Wording:
    text = in_sentence_case(_UNMARKED_NEGATION.sub(r"\1n't", topic_wording(claim)))
    text = _SPELLED.sub(_in_digits, text[:1].upper() + text[1:].rstrip(".! ") + ".")
    text = _HUNDREDS.sub(lambda match: str(100 * int(match[1]) + int(match[2] or 0)), text)
    tokens = tuple(token for token in tokenize(text.replace("-", " ")) if token.is_word)
    runs = (tuple(run) for is_name, run in groupby(tokens, _is_name) if is_name)
    return Wording(
        text,
        tokens,
        tuple(token for token in tokens if token.is_content and token.lower not in AUXILIARIES),
        frozenset(stem(token.text) for token in tokens),
        tuple(runs),
        tuple(find_quantities(_for_numbers(text))),
        frozenset("".join(found).lower() for found in _TIMES.findall(_for_times(text))),
        sum(token.is_negation for token in tokens),
    )


def conflict(one: Wording, other: Wording) -> bool:
    """Tell whether they plainly differ in a negation, a number, a name or who does what."""
    return (
        one.negations != other.negations
        or _lacks_number(one, other)
        or _lacks_number(other, one)
        or bool(one.times - other.times and other.times - one.times)
        or _names_differ(one, other)
        or _has_other_object(one, other)
        or (one.stems == other.stems and _is_swapped(one, other))
    )


def differences(one: Wording, other: Wording) -> dict[str, float]:
    """Return the same for either order."""
    names = _unmatched_names(one, other) + _unmatched_names(other, one)
    extra = sorted(
        sum(stem(token.text) not in b.stems for token in a.content)
        for a, b in ((one, other), (other, one))
    )
    swapped = _is_swapped(one, other)
    voice_changed = ("by" in one.stems) != ("by" in other.stems)
    return {
        "name_unmatched": bool(names),
        "no_new_words": extra[1] == 0,
        "only_added_words": extra[0] == 0 < extra[1],
        "same_frame": _frame(one, other) == _frame(other, one),
        "hedged": _is_hedged(one) != _is_hedged(other),
        "noun_added": _adds_noun(one, other) or _adds_noun(other, one),
        "words_added": min(extra[1] - extra[0], 4) / 4,
        "swapped": swapped and not voice_changed,
        "voice_changed": swapped and voice_changed,
    }


def _is_hedged(wording: Wording) -> bool:
    return bool(wording.stems & _HEDGES) or any(t.lower in _HEDGING_MODALS for t in wording.tokens)


def _for_times(text: str) -> str:
    return text.lower().replace("daily", "day").replace("tonight", "today")


def _in_digits(number: regex.Match[str]) -> str:
    value = sum(_VALUES.get(folded(part), 0) for part in number.captures("part"))
    return str(value) if value > 1 else number[0]


def _for_numbers(text: str) -> str:
    for pattern, plain in _RESPELLED:
        text = pattern.sub(plain, text)
    return text


def _lacks_number(one: Wording, other: Wording) -> bool:
    """ "One" may be a mere article, so it needs no partner."""
    return any(
        not any(_is_same_number(number, partner) for partner in other.numbers)
        for number in one.numbers
        if number.value != 1 or number.kind in _MEASURED
    )


def _is_same_number(one: Quantity, other: Quantity) -> bool:
    if one.kind != other.kind and one.kind in _MEASURED and other.kind in _MEASURED:
        return False
    return math.isclose(one.value, other.value, rel_tol=1e-12)


def _names_differ(one: Wording, other: Wording) -> bool:
    own, others = _unmatched_names(one, other), _unmatched_names(other, one)
    if any(token.lower in _QUALIFIERS for token in own + others):
        return True
    # "French" may stand for "France", which only a model can tell.
    if own and others and _has_demonym(own, others) != _has_demonym(others, own):
        return False
    if _sure_names(own) and _sure_names(others):
        return True
    return _has_own_name(one, own) or _has_own_name(other, others)


def _has_demonym(names: list[Token], places: list[Token]) -> bool:
    return any(
        is_demonym(name.text) or name.lower in (f"{place.lower}n" for place in places)
        for name in names
    )


def _is_name(token: Token) -> bool:
    return (token.is_name or is_demonym(token.text)) and not token.is_negation


def _sure_names(tokens: list[Token]) -> list[Token]:
    """The first word has a capital in any case."""
    return [
        token
        for token in tokens
        if token.start or is_listed_name(token.text) or not is_english_word(token.text)
    ]


def _unmatched_names(one: Wording, other: Wording) -> list[Token]:
    return [
        token
        for run in one.names
        if not any(_abbreviates(run, theirs) or _abbreviates(theirs, run) for theirs in other.names)
        for token in run
        if stem(token.text) not in other.stems
    ]


def _has_own_name(wording: Wording, unmatched: list[Token]) -> bool:
    """Tell whether a whole name is unmatched, and not only its "Albert" or "Mount"."""
    return any(
        run[0].start and run[0].text.istitle() and set(run) <= set(unmatched)
        for run in wording.names
    )


def _abbreviates(short: tuple[Token, ...], full: tuple[Token, ...]) -> bool:
    """ "US" and "USA" both stand for "United States"."""
    letters = "".join(folded(t.text) if t.text.isupper() else t.lower[0] for t in full)
    return len(short) == 1 < len(letters) and short[0].text.replace(".", "") in (
        letters.upper(),
        f"{letters}a".upper(),
    )


def _adds_noun(one: Wording, other: Wording) -> bool:
    """Tell whether a shared word has come to describe another thing: "vaccine", "vaccine box"."""
    return any(
        stem(word.text) in other.stems and stem(noun.text) not in other.stems
        for word, noun in pairwise(t for t in one.tokens if t.lower != "s")
        if word.tag.startswith("NN") and noun.tag == "NN"
    )


def _frame(one: Wording, other: Wording) -> list[str]:
    """Return the words, with a gap for each that the other lacks. An edit keeps it the same."""
    kept = (word if (word := stem(token.text)) in other.stems else "" for token in one.tokens)
    return [word for word, _ in groupby(kept)]


def _is_swapped(one: Wording, other: Wording) -> bool:
    """Tell whether two shared words have changed sides around a third: A beat B, B beat A."""
    # "In London" has the same role wherever it stands.
    fixed = {word for _, word in _objects(one) & _objects(other)}
    places = {stem(token.text): place for place, token in enumerate(other.content)}
    words = dict.fromkeys(stem(token.text) for token in one.content if token.tag != "CD")
    order = [places[word] for word in words if word in places and word not in fixed]
    return any(a > b > c for a, b, c in combinations(order[:_MOST_ORDERED], 3))


def _has_other_object(one: Wording, other: Wording) -> bool:
    """Tell whether two prepositions have traded their words: from A to B, from B to A."""
    own, others = _objects(one) - _objects(other), _objects(other) - _objects(one)
    return any({(p, b), (q, a)} <= others for (p, a), (q, b) in combinations(own, 2))


def _objects(wording: Wording) -> set[tuple[str, str]]:
    kept = (token for token in wording.tokens if token.tag in _PREPOSITIONS or token.is_content)
    return {(a.lower, stem(b.text)) for a, b in pairwise(kept) if a.tag in _PREPOSITIONS}
