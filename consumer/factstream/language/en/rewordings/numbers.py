"""Spells each number and date one way. Nothing is rounded or converted, and no word is lost."""

from decimal import Decimal

import regex

from factstream.language.en.quantities import find_quantities

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_ONES.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_UNITS = {
    "%": "percent|per cent",
    "km": "kilometers?|kilometres?",
    "metres": "meters?|metre",
    "miles": "mile",
    "feet": "ft|foot",
    "kg": "kilograms?|kilos",
    "° c": "degrees celsius|degrees c",
    "° f": "degrees fahrenheit|degrees f",
}
_NUMBER = r"\d{1,15}(?:\.\d{1,9})?"


def whole_words(pattern: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?<!\S)(?:{pattern})(?!\S)")


_SPELLED = whole_words(
    rf"(?P<part>{'|'.join(_TENS.split())}) (?:- )?(?P<part>{'|'.join(_ONES.split()[1:10])})"
    rf"|(?P<part>{'|'.join(_VALUES)})"
)
_GROUPED = whole_words(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_BEFORE_WORD = whole_words(
    rf"(?:(?<=(?P<currency>[$€£]) ))?(?P<number>{_NUMBER}|a) (?P<word>[a-zM]+)"
)
_DOLLARS = whole_words(rf"({_NUMBER}) dollars")
_UNIT = whole_words(r"(?<=\d )(?:" + "|".join(f"({names})" for names in _UNITS.values()) + ")")
_WORD = regex.compile(r"\b[A-Za-z]+")


def iso_dates(claim: str) -> str:
    capitalised = _WORD.sub(lambda word: word[0].capitalize(), claim)  # As a month must be.
    for quantity in reversed(find_quantities(capitalised)):
        if quantity.kind == "date":
            digits, span = f"{quantity.value:08.0f}", quantity.span
            date = f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
            claim = claim[: span.start] + date + claim[span.end :]
    return claim


def plain_numbers(words: str) -> str:
    """Take and return lower-case words and signs, with one space between them."""
    words = _SPELLED.sub(lambda m: str(sum(_VALUES[part] for part in m.captures("part"))), words)
    words = _GROUPED.sub(lambda match: match[0].replace(",", ""), words)
    words = _BEFORE_WORD.sub(_scaled, words)
    words = _DOLLARS.sub(r"$ \1", words)
    return _UNIT.sub(lambda match: list(_UNITS)[(match.lastindex or 1) - 1], words)


def _scaled(match: regex.Match[str]) -> str:
    """Multiply out "2 million". Any other word after a number stays."""
    currency = match["currency"] or ""
    written = f"{currency}{match['number'].replace('a', '1')}{match['word']}"
    for quantity in find_quantities(written):
        if quantity.span.end == len(written) and quantity.kind == currency:
            return f"{Decimal(str(quantity.value)).normalize():f}"
    return match[0]
