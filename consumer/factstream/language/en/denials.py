"""Finds denials in web pages, so that cutting a page never parts a claim from its denial."""

import regex

from factstream.language.en.words import REPORTING_VERB

_FALSE = (
    r"(?:false|untrue|not (?:true|correct|accurate|the case)|wrong|incorrect|fake(?: news)?"
    r"|misleading|nonsense|baseless|unfounded|debunked|disproved|disproven|misinformation"
    r"|an? (?:\w+ )?(?:myth|hoax|lie|misconception|rumou?r))"
)
_IS = r"(?:(?: is| was| are| were|['’]s| ha(?:s|ve) been)(?: \w+ly| all| just)? )"
_THAT = (
    r"(?:that|this|it|which|th(?:is|at|e|ese|ose) (?:claim|statement|story|post|idea|rumou?r)s?)"
)
_DENIAL = rf"(?:{_THAT}{_IS}{_FALSE}|{_THAT} (?:isn|wasn)['’]t (?:true|correct|the case))"
_CLAUSE_END = r"\s*(?:[.!,;:–—]|$| (?:because|and|as|according)\b)"
_DENIES_PREVIOUS = regex.compile(
    rf"(?i)^\W*(?:(?:but|however|no|except|well),? )?(?:{_DENIAL}{_CLAUSE_END}"
    rf"|(?:(?:verdict|rating|fact check): )?{_FALSE}\s*(?:[.!:,]|$))"
)
_MYTHS = r"myths?|misconceptions?|rumou?rs?|hoax(?:es)?"
_REJECTING_LABEL = rf"(?:\w+ )?(?:{_MYTHS}|lies?|fiction)|{_FALSE}(?: claims?)?"
_ANNOUNCES_FALSEHOODS = regex.compile(rf"(?i)\b(?:{_MYTHS}|false|untrue|incorrect)\b|^wrong\b")
_QUOTES_TO_REJECT = regex.compile(
    rf"(?i)^\W*(?:claim|{_REJECTING_LABEL})(?: #?\d+)? ?[:–—-] "
    rf"|[\"”'’],?{_IS}{_FALSE}\b|[,;–—-] ?(?:(?:but|and|however,?) )?{_DENIAL}{_CLAUSE_END}"
    rf"|\b(?:claims?|idea|notion|belief|theory|rumou?rs?|story) that .{{1,300}}{_IS}{_FALSE}\b"
    r"|\b(?:falsely|wrongly|mistakenly) (?:claim|sa[iy]|believe|think|state|report)"
    r"|\b(?:stop|quit) (?:saying|claiming|pretending)\b|\b(?:don['’]t|do not) believe\b"
    r"|\b(?:the|a|an|common|popular) (?:myth|misconception|hoax|lie|false claim)"
    r" (?:is |was )?that\b"
)
_DENIES_THAT = regex.compile(rf"(?i)^it{_IS}{_FALSE} that (.+)")
_REJECTS = regex.compile(
    rf"(?i)^(?:myth|misconception|false(?: claim)?)(?: #?\d+)?: [\"“]?(?P<statement>[^\"”]+)"
    rf"|^[\"“](?P<statement>[^\"”]+)[\"”]{_IS}{_FALSE}\b"
    rf"|^(?:the )?(?:claims?|idea|notion|belief) that (?P<statement>.+?){_IS}{_FALSE}\b"
)
_REPORTS = regex.compile(
    r"(?i)[\"“](?P<statement>[^\"”]{12,})[\"”]|^claim: (?P<statement>.+)"
    rf"|\b(?:{REPORTING_VERB}|state[sd]?) that (?P<statement>.+)"
    rf"|\b{REPORTING_VERB} (?P<statement>.{{12,}})"
)


def denies_previous(sentence: str) -> bool:
    """Tell whether it is like "That is false.", which takes back the sentence before it."""
    return bool(_DENIES_PREVIOUS.match(sentence))


def denied_statement(sentence: str) -> str | None:
    """Return X for "It is a myth that X"."""
    match = _DENIES_THAT.match(sentence)
    return match[1] if match else None


def rejected_statement(sentence: str) -> str | None:
    """Return X for "Myth: X", "The claim that X is false" and the like."""
    match = _REJECTS.match(sentence)
    return match["statement"] if match else denied_statement(sentence)


def reported_statement(sentence: str) -> str:
    """Return X for 'A post says "X"', and any other sentence as it is."""
    match = _REPORTS.search(sentence)
    return match["statement"] if match else sentence


def quotes_to_reject(sentence: str) -> bool:
    return bool(_QUOTES_TO_REJECT.search(sentence)) and denied_statement(sentence) is None


def announces_falsehoods(heading: str) -> bool:
    """Tell whether a heading or lead-in, like "Common myths", disowns what is listed under it."""
    return bool(_ANNOUNCES_FALSEHOODS.search(heading))
