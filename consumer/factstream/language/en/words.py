"""Words with their offsets, parts of speech and base forms."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import lemminflect
import regex
from nltk.stem import PorterStemmer
from textblob.en import lexicon

from factstream.language.spans import Span

# The lexicon loads on first use, and a second thread would see it half full.
_TAGS: dict[str, str] = dict(lexicon.items())
_STEMMER = PorterStemmer()
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
_TOKEN = regex.compile(
    r"(?:\p{Lu}\.){2,}"  # U.S.
    r"|\b\p{Lu}\.(?= \p{Lu})"  # An initial.
    r"|\d+(?:[.,:]\d+)+(?:%|\p{L}*)|\d+%"
    r"|['’]s\b"
    rf"|{_LETTERS}(?:(?:-|['’](?!s\b)){_LETTERS})*"
    r"|\S"
)
_DEMONYM = regex.compile(r"\p{L}{3,}(?:ian|ican|ean|ish|ese|ani|aeli)|French|Greek|German|Irish")
_UNSPOKEN = regex.compile(r"[\p{M}.'’]")
_CONTENT_TAGS = ("NN", "VB", "JJ", "CD", "FW")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


BE = word_set("is are was were am isn't aren't wasn't weren't")
HAVE = word_set("has have had hasn't haven't hadn't")
DO = word_set("does do did doesn't don't didn't")
MODALS = word_set(
    "can cannot could may might must shall should will would can't couldn't won't wouldn't "
    "shouldn't mustn't"
)
AUXILIARIES = BE | HAVE | DO | MODALS
PAST_AUXILIARIES = word_set("was were had did wasn't weren't hadn't didn't")
REPORTING_VERB = (
    r"(?:sa(?:ys?|id|ying)|thinks?|thought|(?:believe|allege|argue)[sd]?"
    r"|(?:claim|insist)(?:s|ed|ing)?)"
)
"""A pattern for the verbs whose object the writer need not vouch for."""
OPEN_ENDING = regex.compile(
    r"(?:,|\b(?:the|an?|of|in|on|at|to|by|for|from|with|and|or|is|are|was|were))$"
)
OPPOSABLE = word_set("before after above below with all against")
"""Function words that have an opposite, and so can be what is wrong in a claim."""
NEGATIONS = word_set("not no never none neither nor nothing nobody without cannot")


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    end: int
    tag: str
    """The word's most common Penn Treebank tag, whatever stands around it."""

    @property
    def lower(self) -> str:
        return self.text.lower().replace("’", "'")

    @property
    def is_word(self) -> bool:
        return self.text[0].isalnum()

    @property
    def is_name(self) -> bool:
        return self.tag.startswith("NNP")

    @property
    def is_content(self) -> bool:
        return self.is_name or (
            self.tag.startswith(_CONTENT_TAGS) and self.lower not in AUXILIARIES
        )

    @property
    def is_past(self) -> bool:
        return self.tag in ("VBD", "VBN") or self.lower in PAST_AUXILIARIES

    @property
    def is_negation(self) -> bool:
        return self.lower in NEGATIONS or self.lower.endswith("n't")


@lru_cache(maxsize=4096)
def tokenize(text: str) -> tuple[Token, ...]:
    shouting = text.isupper()
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        word = match[0].lower() if shouting else match[0]
        opens_sentence = not tokens or tokens[-1].text in '.!?:"“'
        tokens.append(Token(match[0], match.start(), match.end(), _tag(word, opens_sentence)))
    return tuple(_with_opening_name(tokens))


def span_of(tokens: tuple[Token, ...]) -> Span:
    return Span(tokens[0].start, tokens[-1].end)


def is_english_word(word: str) -> bool:
    """Tell whether it is an ordinary word, which a name is not."""
    return _TAGS.get(word.lower(), "FW") not in ("FW", "NNP", "NNPS")


def is_listed_name(word: str) -> bool:
    """Tell whether the lexicon knows it, in this very spelling, as a name."""
    return _TAGS.get(word, "").startswith("NNP")


def is_demonym(word: str) -> bool:
    """Tell whether it is like "French", an adjective that is always capitalised."""
    listed = _TAGS.get(word) == "JJ" and not is_english_word(word)
    return word.istitle() and (listed or bool(_DEMONYM.fullmatch(word)))


@lru_cache(maxsize=65536)
def verb_lemma(word: str) -> str | None:
    """Return the base form, if the word can be a verb."""
    lemmas = lemminflect.getAllLemmas(word.lower()).get("VERB")
    return str(lemmas[0]) if lemmas else None


def inflect(lemma: str, tag: str) -> str:
    return str(lemminflect.getInflection(lemma, tag)[0])


def folded(word: str) -> str:
    """Return the word without case, accents and dots."""
    return _UNSPOKEN.sub("", unicodedata.normalize("NFKD", word.casefold()))


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """Return what a word's forms have in common, whatever their case and accents."""
    plain = folded(word)
    return str(_STEMMER.stem(verb_lemma(plain) or plain))


def stems(text: str) -> set[str]:
    return {stem(part) for word in _TOKEN.findall(text) for part in word.split("-") if part}


def content_stems(tokens: tuple[Token, ...]) -> set[str]:
    return {stem(part) for token in tokens if token.is_content for part in token.text.split("-")}


def capitalized(text: str) -> str:
    """Raise the first letter, unless the first word has capitals of its own, like iPhone."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text


def uncapitalized(text: str) -> str:
    """Lower the first letter, unless it belongs to a name."""
    tokens = tokenize(text)
    return text[0].lower() + text[1:] if tokens and not tokens[0].is_name else text


def _tag(word: str, opens_sentence: bool) -> str:
    word = word.replace("’", "'")
    lower = word.lower()
    if word == "'s":
        return "POS"
    if not word[0].isalnum():
        return "SYM"
    if word[0].isdigit():
        return "CD"
    if word != lower and word != "I":
        ordinary = is_english_word(word) and not _TAGS.get(word, "").startswith("NNP")
        function_word = not _TAGS.get(lower, "NN").startswith(_CONTENT_TAGS)
        if not (opens_sentence and word[1:] == lower[1:] and (ordinary or function_word)):
            return "NNP"
    if lower in AUXILIARIES:
        return "MD" if lower in MODALS else "VBZ"
    if tag := _TAGS.get("I" if lower == "i" else lower):
        return tag.partition("|")[0]
    if _TAGS.get(word.title(), "").startswith("NNP"):
        return "NNP"
    endings = {"ly": "RB", "ed": "VBN", "ing": "VBG", "ous": "JJ", "ss": "NN", "s": "NNS"}
    return next((tag for ending, tag in endings.items() if lower.endswith(ending)), "NN")


def _with_opening_name(tokens: list[Token]) -> list[Token]:
    """An ordinary word that opens a sentence is part of the name after it: "Black Sea ..."."""
    if len(tokens) > 1 and tokens[1].is_name:
        first = tokens[0]
        if first.tag in ("NN", "JJ", "MD") and first.text.istitle():
            tokens[0] = Token(first.text, first.start, first.end, "NNP")
    return tokens
