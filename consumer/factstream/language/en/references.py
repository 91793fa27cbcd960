"""Makes sentences self-contained, from the prompt and from what came before them.

Each is a guess, which a model must confirm from the message before anyone is accused.
"""

import itertools
from dataclasses import dataclass, field

import regex

from factstream.language.en.grammar import Tokens, main_verb, names, subject, subject_start
from factstream.language.en.quantities import CALENDAR_WORDS
from factstream.language.en.words import BE, Token, capitalized, span_of, stem, tokenize, word_set

_PERSONAL = word_set("he she his her")
_PLURAL = word_set("they their")
_POSSESSIVE = word_set("his her its their")
_PRONOUNS = _PERSONAL | _PLURAL | {"it", "its"}
_POINTERS = word_set("this that these those such both")
_PLACING = word_set("the in at from of to near on into")
_EMPTY_IT = regex.compile(
    r"(?i)it(?:['’]s| is| was| has been| can be| may be| seems| appears| takes| turns out)"
    r"(?: [\w-]+){0,3} (?:that|whether)\b"
    r"|it(?:['’]s| is| was)(?: not)?(?: \w+ly)? (?:\w+(?:ble|ant|al|ary)|safe|hard|easy|best"
    r"|difficult|common|worth|recommended) (?:to|for|noting)\b"
)


@dataclass(frozen=True)
class Resolved:
    text: str
    alternatives: tuple[str, ...] = ()
    """The same sentence, if its pronoun means something else that was mentioned."""


@dataclass(frozen=True)
class _Mention:
    text: str
    plural: bool
    may_be_person: bool


@dataclass
class Discourse:
    """What a text has been talking about, sentence by sentence."""

    _topic: _Mention | None = None
    _others: list[_Mention] = field(default_factory=list)
    _by_noun: dict[str, _Mention] = field(default_factory=dict)
    _pronoun_in_use: str = ""

    def introduce(self, text: str) -> None:
        """Take the topic from a prompt, a heading or a label, if it names something."""
        tokens = tokenize(text)
        mentions = [_mention(text, tokens, name) for name in _referable_names(tokens)]
        if mentions:
            self._topic, self._others, self._pronoun_in_use = mentions[0], mentions[1:], ""
            self._remember(mentions)
        elif tokens and tokens[0].lower == "the":
            self.forget()

    def forget(self) -> None:
        """The text has turned to something that is not known."""
        self._topic, self._others, self._pronoun_in_use = None, [], ""

    def read(self, sentence: str) -> Resolved:
        """Return the sentence with its subject named, and move on past it."""
        tokens = tokenize(sentence)
        head = subject(tokens)
        pronoun = _subject_pronoun(sentence, tokens)
        others = [
            _mention(sentence, tokens, name)
            for name in _referable_names(tokens)
            if name[0] not in head
        ]
        reading = Resolved(sentence)
        if pronoun is not None:
            reading = self._resolve(sentence, pronoun)
        elif named := self._named_earlier(head):
            before, after = sentence[: head[0].start], sentence[head[-1].end :]
            text = capitalized(before + named.text + after)
            reading = Resolved(text)
            self._topic = named
        elif head and head[0].tag not in ("PRP", "EX") and head[0].lower not in _POINTERS:
            self._topic, self._pronoun_in_use = _mention(sentence, tokens, head), ""
            if any(token.is_name for token in head):
                self._remember([self._topic], _defining_noun(tokens))
        elif others:
            self.forget()
        self._others = others
        return reading

    def _resolve(self, sentence: str, pronoun: Token) -> Resolved:
        fitting = [m for m in (self._topic, *self._others) if m and _fits(m, pronoun.lower)]
        if self._topic is None or not fitting:
            return Resolved(sentence)
        gender = {"his": "he", "her": "she"}.get(pronoun.lower, pronoun.lower.removesuffix("s"))
        if self._pronoun_in_use not in ("", gender) and fitting[0] is self._topic:
            # "He" after "she" is someone else.
            return Resolved(sentence)
        suffix = "'s" if pronoun.lower in _POSSESSIVE else ""
        after = sentence[pronoun.end :]
        if regex.match(r"['’]s\b", after):
            perfect = regex.match(r"['’]s (?:been|got|won|had|\w+e[dn] (?:an?|the|\d+)\b)", after)
            after = (" has" if perfect else " is") + after[2:]
        text, *alternatives = (
            capitalized(sentence[: pronoun.start] + mention.text + suffix + after)
            for mention in fitting[:4]
        )
        self._topic, self._pronoun_in_use = fitting[0], gender
        return Resolved(text, tuple(alternatives))

    def _named_earlier(self, head: Tokens) -> _Mention | None:
        """Find the name behind "the tower"."""
        if len(head) == 2 and head[0].lower in ("the", "this") and head[1].tag == "NN":
            return self._by_noun.get(stem(head[1].text))
        return None

    def _remember(self, mentions: list[_Mention], noun: str | None = None) -> None:
        for mention in reversed(mentions):
            self._by_noun[stem(mention.text.split()[-1])] = mention
        if noun:
            self._by_noun[stem(noun)] = mentions[0]


def has_unnamed_subject(claim: str) -> bool:
    """Tell whether the claim is about a "he", an "I" or a "this" that it does not identify."""
    tokens = tokenize(claim)
    head = subject(tokens)
    if any(token.is_name for token in head):
        return False
    points = bool(head) and head[0].lower in _POINTERS | {"i", "we", "my", "our"}
    return points or _subject_pronoun(claim, tokens) is not None


def _subject_pronoun(sentence: str, tokens: Tokens) -> Token | None:
    start = subject_start(tokens)
    verb = main_verb(tokens)
    for token in tokens[start : start + 4 if verb is None else verb]:
        if token.is_name and token.lower not in _PRONOUNS and tokens[start].tag != "IN":
            return None
        if token.lower in _PRONOUNS and not token.is_name:
            return None if _EMPTY_IT.match(sentence, token.start) else token
    return None


def _referable_names(tokens: Tokens) -> list[Tokens]:
    """Leave out dates, and adjectives such as the "French" of "a French film"."""
    described = {a.end for a, b in itertools.pairwise(tokens) if b.tag in ("NN", "JJ")}
    return [
        name
        for name in names(tokens)
        if not any(token.text in CALENDAR_WORDS for token in name)
        and (name[-1].end not in described or len(name) > 1)
    ]


def _mention(text: str, tokens: Tokens, phrase: Tokens) -> _Mention:
    position = tokens.index(phrase[0])
    before = tokens[position - 1].lower if position else ""
    wording = span_of(phrase).of(text)
    if before == "the":
        wording = f"the {wording}"
    elif phrase[0].tag == "DT":
        wording = f"the{wording[len(phrase[0].text) :]}"
    noun = next((a for a, b in itertools.pairwise(phrase) if b.tag == "IN"), phrase[-1])
    plural = noun.tag == "NNS" or any(token.lower == "and" for token in phrase)
    placed = before in _PLACING and (before != "of" or len(phrase) < 2)
    return _Mention(wording, plural, noun.is_name and not placed and phrase[0].tag != "DT")


def _fits(mention: _Mention, pronoun: str) -> bool:
    if pronoun in _PERSONAL:
        return mention.may_be_person and not mention.plural
    return mention.plural == (pronoun in _PLURAL)


def _defining_noun(tokens: Tokens) -> str | None:
    """Return the "race" of "The Grand Prix was a motorsport race held in ..."."""
    verb = main_verb(tokens)
    if verb is None or tokens[verb].lower not in BE:
        return None
    rest = tokens[verb + 1 :]
    if not rest or rest[0].lower not in ("a", "an"):
        return None
    noun = None
    for token in rest[1:]:
        if not token.tag.startswith(("NN", "JJ", "CD")):
            break
        noun = token.text
    return noun
