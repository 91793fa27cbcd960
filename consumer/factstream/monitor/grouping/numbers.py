"""Spells each number and date one way. Nothing is rounded or converted, and no word is lost."""

from decimal import Decimal

import regex

from factstream.language.en.quantities import MONTHS

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_ONES.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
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
_MONTHS = [month.lower() for month in MONTHS]
_MONTH = "(?P<month>" + "|".join(f"{m[:3]}(?:{m[3:]}| \\.)?" for m in _MONTHS) + ")"
_DAY = r"(?P<day>\d\d?)(?: (?:st|nd|rd|th))?"
_NUMBER = r"\d{1,15}(?:\.\d{1,9})?"


def whole_words(pattern: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?<!\S)(?:{pattern})(?!\S)")


_SPELLED = whole_words(
    rf"(?P<part>{'|'.join(_TENS.split())}) (?:- )?(?P<part>{'|'.join(_ONES.split()[1:10])})"
    rf"|(?P<part>{'|'.join(_VALUES)})"
)
_GROUPED = whole_words(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_SCALED = whole_words(
    rf"(?:(?P<number>{_NUMBER})|a) (?P<scale>{'|'.join(_SCALES)})"
    rf"|(?<=[$€£] )(?P<number>{_NUMBER}) (?P<scale>[kmM])"
)
_DOLLARS = whole_words(rf"({_NUMBER}) dollars")
_UNIT = whole_words(r"(?<=\d )(?:" + "|".join(f"({names})" for names in _UNITS.values()) + ")")
_DATE = whole_words(
    rf"(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY})(?: ,)? (?P<year>\d{{4}})"
    r"|(?P<year>\d{4}) - (?P<month>0[1-9]|1[0-2]) - (?P<day>\d\d)"
)


def plain_numbers(words: str) -> str:
    """Take and return lower-case words and signs, with one space between them."""
    words = _SPELLED.sub(lambda m: str(sum(_VALUES[part] for part in m.captures("part"))), words)
    words = _GROUPED.sub(lambda match: match[0].replace(",", ""), words)
    words = _SCALED.sub(_scaled, words)
    words = _DOLLARS.sub(r"$ \1", words)
    words = _UNIT.sub(lambda match: list(_UNITS)[(match.lastindex or 1) - 1], words)
    return _DATE.sub(_date, words)


def _scaled(match: regex.Match[str]) -> str:
    exponent = (_SCALES | {"k": 3, "m": 6, "M": 6})[match["scale"]]
    return f"{Decimal(match['number'] or 1).scaleb(exponent).normalize():f}"


def _date(match: regex.Match[str]) -> str:
    month = match["month"]
    number = int(month) if month.isdigit() else [m[:3] for m in _MONTHS].index(month[:3]) + 1
    return f"{match['year']}-{number:02}-{int(match['day']):02}"
