"""How many values a relation can have, which NLI models are unsure of."""

import regex

from factstream.language.en.grammar import main_verb
from factstream.language.en.quantities import find_quantities
from factstream.language.en.words import AUXILIARIES, tokenize

_SINGLE_VALUED = regex.compile(
    r"\b(?P<relation>(?i:(?:born|died|buried|founded|headquartered) in|capital is|orbits"
    r"|(?:flows|empties|drains) into)) (?i:the )?+\p{Lu}"
)
_ODDS_FOR_SINGLE_VALUED = 50


def informed_contradiction(premise: str, claim: str, contradiction: float) -> float:
    """Raise the odds where both name a value of a relation that has only one.

    A river passes many cities, but has one mouth. Values that agree, as Warsaw does with Poland,
    get a contradiction so near zero that it stays there.
    """
    claimed, stated = (
        {match["relation"].lower() for match in _SINGLE_VALUED.finditer(text)}
        for text in (claim, premise)
    )
    if not claimed & stated:
        return contradiction
    weighted = _ODDS_FOR_SINGLE_VALUED * contradiction
    return weighted / (weighted + 1 - contradiction)


def may_be_another_occasion(claim: str, premise: str) -> bool:
    """Winning a prize in 1903 does not rule out that "Curie won a prize in 1911"."""
    tokens = tokenize(claim)
    verb = main_verb(tokens)
    if verb is None or tokens[verb].lower in AUXILIARIES or verb + 1 == len(tokens):
        return False
    years = [q.span.of(claim) for q in find_quantities(claim) if q.kind == "year"]
    return tokens[verb + 1].lower in ("a", "an") and any(year not in premise for year in years)
