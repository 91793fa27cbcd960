"""Drops the words that assert nothing, and chooses one of several that mean the same."""

import unicodedata

import regex

from factstream.language.en.rewordings.numbers import iso_dates, plain_numbers, whole_words
from factstream.language.en.words import inflect

_TOKEN = regex.compile(
    r"\d{4}-\d\d-\d\d\b"
    r"|(?:\p{L}\.){2,}|(?<!\w)\.\d+|\d+(?:[.,:]\d+)*|'s\b|\p{L}[\p{L}\p{M}]*(?:'(?!s\b)\p{L}+)*|\S"
)
# Case tells milli from mega, and bits from bytes.
_CASED_UNIT = regex.compile(r"M|[mM](?:W|Wh|J|Hz|V|Pa)|[kKMGT][bB](?:ps)?")
_SIGNS = str.maketrans("’‘−–", "''--", '"“”')
_NEGATED = regex.compile(
    r"\b(?:(is|are|was|were|has|have|had|does|do|did|could|would|should)n'?t|(can)(?:'t|not))\b"
)
_OPENINGS = regex.compile(
    r"^(?:(?:breaking(?: news)?|just in|update|confirmed|official|fact|fun fact|reminder|psa|wow"
    r"|friendly reminder|true story|news ?flash|remember|seriously|honestly|yes|look"
    r"|never forget|alert|urgent|exclusive|shocking|unbelievable|news|report)"
    r" (?:[:,!]|-(?! \d)) "
    r"|(?:apparently|actually|in fact|fyi|btw|omg|lol)(?: [:,])? "
    r"|(?:til|did you know|(?:today i|i just|just) (?:learned|learnt|found out|read)|reminder that"
    r"|(?:it )?turns out|(?:everyone|everybody) knows|we all know|(?:it is|it 's) a fact"
    r"|it (?:is|'s|has been|'s been) (?:true|proven|confirmed|official)|(?:i'm )?pretty sure"
    r"|(?:i )?can not believe|(?:i )?(?:just )?heard|(?:do not|never) forget|on this day"
    r"|the (?:fact|truth) is|(?:studies|experts|scientists) (?:show|say|confirm|agree))"
    r"(?: that| [:,])? )+"
)
_ENDINGS = regex.compile(
    r"(?r)(?: (?:[.!?,;…]|lol|lmao|smh|btw|fyi|by the way|believe it or not"
    r"|(?<=[.!,-] )(?:apparently|period|full stop|folks|people|look it up|you know|wow|fact"
    r"|obviously|actually)))+(?: -)?$"
)
# "Not really" and "not literally" deny less than "not" does.
_EMPHASIS = regex.compile(
    r"(?<!\b(?:not|never)) (?:actually|really|literally|definitely|indeed|totally|clearly|obviously"
    r"|officially|absolutely|(?:, )?in fact(?: ,)?|just(?= \p{L}{2,}ed ))(?= )"
)
_VERBS = {
    "build": "construct",
    "complete": "finish",
    "buy": "purchase acquire",
    "write": "pen",
    "begin": "start",
    "ban": "prohibit outlaw",
}
_SAME = {
    "usa": r"u\.s\.(?:a\.)?|(?<=^|\bthe )us|united states(?: of america)?",
    "uk": r"u\.k\.|united kingdom",
    "eu": r"european union",
    "covid": r"covid (?:- )?19|coronavirus",
    "mount": r"mt(?: \.)?",
    "a": r"an",
    "and": r"&",
    "children": r"kids",
    "largest": r"biggest",
    "larger": r"bigger",
    "founded": r"established",
    "died": r"passed away",
    "causes": r"leads to",
    "rose": r"(?:increased|climbed|went up)(?= (?:to|by) [$€£]? ?\d)",
    "fell": r"(?:decreased|dropped|declined|went down)(?= (?:to|by) [$€£]? ?\d)",
    "is visible": r"can be seen",
    "earthquake": r"quake",
    "capital": r"capital city",
    "in": r"back in|(?<=\b(?:is|are|was|were) (?:not )?)(?:located|situated) in"
    r"|in the year(?= \d{4})",
    "about": r"(?:around|approximately|roughly)(?= [$€£]? ?\d)",
    "over": r"more than(?= [$€£]? ?\d)",
    "will not": r"won't",
    "is": r"'s(?= (?:the|a|an|not) )",
}
_SAME_VERB = {
    f"{before}{inflect(other, tag)}": f"{before}{inflect(verb, tag)}"
    for verb, others in _VERBS.items()
    for other in others.split()
    for tag in ("VB", "VBZ", "VBD", "VBN")
    for before in (("is ", "are ", "was ", "were ") if tag == "VBN" else ("",))
}
_OTHER_VERB = whole_words("|".join(_SAME_VERB))
_SYNONYM = whole_words("|".join(f"({others})" for others in _SAME.values()))
_CHOSEN = list(_SAME)
_COUNTRY = regex.compile(r"\bUS\b")  # In lower case it would be the pronoun.
_HYPHEN = regex.compile(r"(?<=\p{L}\p{L}|\d)-(?=\p{L}\p{L})")


def plain_words(claim: str) -> str:
    """Return lower-case words and signs, with one space between them."""
    claim = iso_dates(claim if claim.isupper() else _COUNTRY.sub("USA", claim))
    tokens = _TOKEN.findall(_HYPHEN.sub(" ", unicodedata.normalize("NFC", claim).translate(_SIGNS)))
    words = " ".join(
        token if before[-1].isdigit() and _CASED_UNIT.fullmatch(token) else token.casefold()
        for before, token in zip([" ", *tokens], tokens, strict=False)
    )
    words = _NEGATED.sub(lambda match: f"{match[1] or match[2]} not", words)
    words = plain_numbers(_EMPHASIS.sub("", _ENDINGS.sub("", _OPENINGS.sub("", words))))
    return _SYNONYM.sub(lambda match: _CHOSEN[(match.lastindex or 1) - 1], words)


def plain_verbs(words: str) -> str:
    """Call it after the grammar, since "started" is both "began" and "begun"."""
    return _OTHER_VERB.sub(lambda match: _SAME_VERB[match[0]], words)
