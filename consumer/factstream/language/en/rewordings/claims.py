"""Puts a claim's parts in one order, and keeps each in its role.

A group is a set of claims with the same form. Nothing is ever "similar enough", so no chain of
small steps leads from a claim to another, and the order of arrival does not matter.
"""

from functools import lru_cache

import regex

from factstream.language.en.quantities import MONTHS
from factstream.language.en.rewordings.frames import plain_frame
from factstream.language.en.rewordings.numbers import whole_words
from factstream.language.en.rewordings.vocabulary import plain_verbs, plain_words
from factstream.language.en.words import AUXILIARIES, inflect, verb_lemma

# Longer than any claim that is checked. Such a text is grouped only with its copies.
LONGEST = 2000
_PREPOSITION = (
    "in|on|at|by|for|from|to|with|without|into|during|after|before|since|until|near|under|over"
    "|between|against|through|as|than|about"
)
_TIME = rf"in (?:(?:{'|'.join(MONTHS).lower()}) )?[12]\d{{3}}|on \d{{4}}-\d\d-\d\d"
# Where a part belongs is certain only in a single clause that has no word of scope.
_TANGLED = whole_words(
    r"[,;:()]|and|or|but|nor|who|whom|whose|which|that|because|if|unless|when|while|where|after"
    r"|before|since|until|although|only|even|also|all|every|each|no|none|nobody|few|many|most|some"
    r"|any|says?|said|claims?|claimed|thinks?|thought|believes?|believed|denies|denied"
)
_CLEFT = regex.compile(
    r"(?|it (?:is|was) (?!not )(.{1,80}?)|(.{1,80}?) (?:is|was) the (?:one|person|guy)) who (.+)"
)
_FRONTED = regex.compile(rf"(?:({_TIME})(?: ,)?|((?:in|on|at) [^,]{{1,60}}) ,) (?=[\w$€£])(.+)")
_ONE_TIME = regex.compile(rf" (?:{_TIME})(?= (?:in|on|at|by) |$)")
_PASSIVE = regex.compile(
    r"(?P<object>.+?) (?P<be>is|are|was|were|ha(?:s|ve) been)(?: being)? "
    r"(?P<not>not |never )?(?P<verb>\w+)"
    rf"(?: by (?P<agent>(?![\d$€£]|about |over |far|half).+?|5 g))?"
    rf"(?P<rest> (?:{_PREPOSITION}) .+)?"
)
_PERFECT = regex.compile(r"(?<= )ha(?:s|ve) (\w+)(?= )")
_PROGRESSIVE = regex.compile(r"(?<= )(?:is|are) (\w+ing)(?= )")
# Not without an object: in a headline, "man killed in raid" is passive.
_BEFORE_OBJECT = regex.compile(
    rf"(?<=\S )(?<!\b(?:the|a|of|'s) )\p{{L}}+(?= (?!(?:{_PREPOSITION}) ))"
)
_NAME = regex.compile(r"\b\p{Lu}\p{Ll}+")
_COPULA = regex.compile(r"(?P<left>.+?) (?P<be>(?:is|was)(?: not)?) (?P<right>.+)")
_SUPERLATIVE = r"\w+(?<!for|inter|prot|conqu|arr|requ|t)est|fastest|hottest|greatest|first"
_ROLE = (
    "capital|president|prime minister|king|queen|mayor|founder|inventor|author|ceo|population"
    "|currency|official language|birthplace|father|mother|son|daughter|wife|husband"
)
# Not any noun: "Russia's invasion" is not "the invasion of Russia".
_POSSESSIVE = regex.compile(rf"(?P<owner>.+) 's (?P<head>{_ROLE}|(?:{_SUPERLATIVE}) \w+)")
_FOREMOST = regex.compile(rf"(?P<head>the (?:{_SUPERLATIVE}) \w+) (?:in|on) (?P<owner>.+)")
# What "was opened" also "opened". Most verbs differ: who "was attacked" did not attack.
_EITHER_WAY = ("open", "reopen", "close", "launch", "end", "begin", "start")
_ARTICLE = regex.compile(r"(?<!\S)the ")


@lru_cache(maxsize=10_000)
def common_form(claim: str) -> str:
    """Return what the rewordings of a claim have in common."""
    if len(claim) > LONGEST:
        return claim
    words = plain_words(claim)
    if cleft := _CLEFT.fullmatch(words):
        words = f"{cleft[1]} {cleft[2]}"
    fronted = _FRONTED.fullmatch(words)
    clause = f"{fronted[3]} {fronted[1] or fronted[2]}" if fronted else words
    if not _TANGLED.search(clause):
        times = _ONE_TIME.findall(clause)
        time = times[0] if len(times) == 1 else ""
        clause = clause.replace(time, "")
        clause = plain_frame(_active(clause) or clause)
        words = (_equation(clause) or clause) + time
    names = {name.casefold() for name in _NAME.findall(claim)}
    return plain_verbs(_ARTICLE.sub("", _without_tense(_PERFECT.sub(_past, words), names)))


def _active(clause: str) -> str | None:
    passive = _PASSIVE.fullmatch(clause)
    verb = _verb_of_participle(passive["verb"]) if passive else None
    if not passive or not verb:
        return None
    agent, rest = passive["agent"], passive["rest"] or ""
    if not agent and (verb not in _EITHER_WAY or rest.startswith(" by ")):
        return None
    subject = agent or passive["object"]
    head = subject.partition(" of ")[0]
    is_plural = head.endswith("s") and not head.endswith(("ss", "us", "is"))
    tag = "VBD" if passive["be"] not in ("is", "are") else "VB" if is_plural else "VBZ"
    if passive["not"] == "not ":
        action = f"{inflect('do', tag)} not {verb}"
    else:
        action = f"{passive['not'] or ''}{inflect(verb, tag)}"
    return f"{subject} {action}{' ' + passive['object'] if agent else ''}{rest}"


def _without_tense(clause: str, names: set[str]) -> str:
    """News has "bans", "is banning" and "banned" for one event. "Is" and "was" stay apart."""

    def base_form(match: regex.Match[str]) -> str:
        word = match[match.lastindex or 0]
        verb = None if word in names or word in AUXILIARIES else verb_lemma(word)
        return verb if verb and verb != "be" else match[0]

    def unless_participle(match: regex.Match[str]) -> str:
        return match[0] if match[0].endswith("ing") else base_form(match)

    return _BEFORE_OBJECT.sub(unless_participle, _PROGRESSIVE.sub(base_form, clause))


def _past(perfect: regex.Match[str]) -> str:
    verb = _verb_of_participle(perfect[1])
    return inflect(verb, "VBD") if verb and verb != "be" else perfect[0]


@lru_cache(maxsize=10_000)
def _verb_of_participle(word: str) -> str | None:
    verb = verb_lemma(word)
    return verb if verb and word != verb and inflect(verb, "VBN") == word else None


def _equation(clause: str) -> str | None:
    """Two descriptions of one thing may stand either way round, unlike "a whale is a fish"."""
    copula = _COPULA.fullmatch(clause)
    if not copula:
        return None
    sides = [_description(copula["left"]), _description(copula["right"])]
    is_unique = any(side.startswith("the ") and " of " in side for side in sides)
    if not is_unique or any(regex.match(rf"(?:a|{_PREPOSITION}) ", side) for side in sides):
        return None
    return f" {copula['be']} ".join(sorted(_ARTICLE.sub("", side) for side in sides))


def _description(side: str) -> str:
    owned = _POSSESSIVE.fullmatch(side) or _FOREMOST.fullmatch(side)
    return f"the {owned['head'].removeprefix('the ')} of {owned['owner']}" if owned else side
