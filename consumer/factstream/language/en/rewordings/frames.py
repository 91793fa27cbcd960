"""Chooses one of the sentence patterns that state the same relation between the same things."""

from collections.abc import Callable

import regex

from factstream.language.en.words import inflect, verb_lemma

_AMOUNT = r"(?:(?:about|over|under) )?\d[\d.]*"
_MEASURES = {
    "tall": "height",
    "high": "height",
    "long": "length",
    "wide": "width",
    "deep": "depth",
}
_CONVERSES = {
    "smaller": "larger",
    "younger": "older",
    "lower": "higher",
    "slower": "faster",
    "colder": "hotter",
    "shallower": "deeper",
    "narrower": "wider",
    "poorer": "richer",
    "weaker": "stronger",
}
_BE = r"(?P<be>is|are|was|were)"
_HAS = {"is": "has", "are": "has", "was": "had", "were": "had"}
# With a preposition or a negation in it, a part might be more than one thing.
_WORD = r"(?!(?:in|on|at|by|for|from|to|with|than|not|never) )\S++"
_THING = rf"{_WORD}(?: {_WORD}){{0,7}}?"
# Deeds that stay done. Who "was the owner" need not own it.
_DOERS = "inventor discoverer founder creator builder painter composer designer writer winner"
_DEEDS = {"author": "write", "cause": "cause", "cure": "cure"} | {
    doer: verb_lemma(f"{doer[:-2]}ing") for doer in _DOERS.split()
}


def _deed(match: regex.Match[str]) -> str:
    """Turn "the inventor of" into "invented". "A founder of" is one of several, and stays."""
    noun = match["noun"]
    verb = _DEEDS.get(noun)
    if not verb or (match["article"] == "a" and noun not in ("cause", "cure")):
        return match[0]
    return f"{match['a']} {inflect(verb, 'VBD')} {match['b']}"


def _measure(match: regex.Match[str]) -> str:
    be = "was" if match["be"] in ("was", "were", "had") else "is"
    return f"the {_MEASURES.get(match['of'], match['of'])} of {match['a']} {be} {match['n']}"


_ROLE = r"(?P<article>the|a) (?P<noun>\w+) (?:of|(?<=cure )for)"
_OWNED = rf"(?P<b>{_THING}) 's (?P<article>)(?P<noun>\w+)"
_FRAMES: dict[str, str | Callable[[regex.Match[str]], str]] = {
    rf"there {_BE} (?P<n>{_AMOUNT} \w+) in (?P<a>{_THING})": lambda m: (
        f"{m['a']} {_HAS[m['be']]} {m['n']}"
    ),
    rf"(?P<a>{_THING}) (?:have|contains?) (?P<n>{_AMOUNT} \w+)": r"\g<a> has \g<n>",
    rf"(?P<n>{_AMOUNT}) people live in (?P<a>{_THING})"
    rf"|(?P<a>{_THING}) has (?P<n>{_AMOUNT}) (?:inhabitants|residents)": (
        r"the population of \g<a> is \g<n>"
    ),
    rf"(?P<a>{_THING}) (?P<be>has|have|had) a (?P<of>\w+) of (?P<n>{_AMOUNT}(?: \S+)?)"
    rf"|(?P<a>{_THING}) 's (?P<of>\w+) {_BE} (?P<n>{_AMOUNT}(?: \S+)?)"
    rf"|(?P<a>{_THING}) (?:{_BE}|stands) (?P<n>{_AMOUNT} \w+) (?P<of>{'|'.join(_MEASURES)})": (
        _measure
    ),
    rf"(?P<b>{_THING}) (?:is|was) (?:the birthplace of (?P<a>{_THING})|(?P<a>.+) 's birthplace)"
    rf"|(?:the birthplace of (?P<a>{_THING})|(?P<a>.+) 's birthplace) (?:is|was) (?P<b>{_THING})": (
        r"\g<a> was born in \g<b>"
    ),
    rf"(?P<a>{_THING}) {_BE} (?:{_ROLE} (?P<b>.+)|{_OWNED})"
    rf"|(?:(?=the ){_ROLE} (?P<b>{_THING})|{_OWNED}) {_BE} (?=[^\d$€£])(?P<a>{_THING})": _deed,
    rf"(?P<a>{_THING}) {_BE} (?P<less>{'|'.join(_CONVERSES)}) than (?P<b>{_THING})": lambda m: (
        f"{m['b']} {m['be']} {_CONVERSES[m['less']]} than {m['a']}"
    ),
    # A place moves only if nothing else could be there: not in "a bank bought a firm in Rome".
    rf"(?P<a>{_THING}) (?P<what>\w+ (?:to |by )?{_AMOUNT} %"
    rf"|(?:has |have )?(?:kill(?:s|ed)?|injure[sd]?) {_AMOUNT}(?: people)?) in (?P<b>{_THING})": (
        r"\g<a> in \g<b> \g<what>"
    ),
}
_COMPILED = [(regex.compile(f"^(?:{frame})$"), chosen) for frame, chosen in _FRAMES.items()]
_LONGEST = 200


def plain_frame(clause: str) -> str:
    """Take and return the plain words of a single clause."""
    if len(clause) <= _LONGEST:
        for frame, chosen in _COMPILED:
            clause = frame.sub(chosen, clause)
    return clause
