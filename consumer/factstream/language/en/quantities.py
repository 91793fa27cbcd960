"""Numbers and dates as values, so that 68,000,000 is 68 million and 330 is more than 300."""

import math
from dataclasses import dataclass
from decimal import Decimal

import regex

from factstream.language.en.words import folded, stem, tokenize
from factstream.language.spans import Span

_SMALL_NUMBERS = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_WORDS = {word: value for value, word in enumerate(_SMALL_NUMBERS.split(), start=2)}
_SCALES = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_MEASURES = {
    ("length", 1.0): "m metre metres meter meters",
    ("length", 1000.0): "km kilometre kilometres kilometer kilometers",
    ("length", 0.01): "cm centimetre centimetres centimeter centimeters",
    ("length", 0.3048): "ft foot feet",
    ("length", 1609.344): "mi mile miles",
    ("mass", 1.0): "g gram grams",
    ("mass", 0.001): "mg milligram milligrams",
    ("mass", 1000.0): "kg kilogram kilograms",
    ("mass", 453.592): "lb lbs",
    ("percent", 1.0): "% percent",
}
_UNITS = {name: measure for measure, names in _MEASURES.items() for name in names.split()}
_ABOVE = "more than|over|above|at least|greater than|in excess of|upwards of|no fewer than"
_BELOW = "less than|fewer than|under|below|at most|up to|no more than"
_NEAR = "about|around|approximately|roughly|nearly|almost|some|circa|close to"
_QUANTITY = regex.compile(
    rf"(?:\b(?:(?P<above>{_ABOVE})|(?P<below>{_BELOW})|(?P<near>{_NEAR})) )?"
    r"(?P<currency>[$€£])?(?<![\w.,:])(?<!\p{L}-)(?P<minus>(?<!\d)[-−])?"
    rf"(?P<number>\d{{1,3}}(?:,\d{{3}}){{1,6}}(?:\.\d{{1,9}})?|\d{{1,18}}(?:\.\d{{1,9}})?"
    rf"|(?:{'|'.join(_WORDS)})\b(?!-))(?![.,:]?\d)"
    rf"(?:\s?(?P<scale>{'|'.join(_SCALES)}|(?<=[$€£][\d.,]+)m)\b)?"
    r"(?:['’]?(?P<decade>(?<=\d\d\d0['’]?)s)\b"
    r"|(?:st|nd|rd|th)\b|\s?(?P<unit>%|°\s?[CF]\b|\p{L}+))?",
    regex.IGNORECASE,
)
MONTHS = [
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
]
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
CALENDAR_WORDS = {*MONTHS, *_WEEKDAYS}
_MONTH = "(?P<month>" + "|".join(f"{m[:3]}(?:{m[3:]}|\\.)?" for m in MONTHS) + ")"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATE = regex.compile(
    rf"\b(?:{_DAY} (?:of )?{_MONTH},? (?P<year>\d{{4}})|{_MONTH} {_DAY},? (?P<year>\d{{4}})"
    r"|(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>\d\d))\b"
)
_RELATIVE_TIME = regex.compile(r"(?i)\b(?:before|after|by|since|until|between(?: \d+ and)?) $")
_NEAR_TOLERANCE = 0.07


@dataclass(frozen=True)
class Quantity:
    span: Span
    """The number with its bound, and with its unit if that can be converted."""
    kind: str
    """What it counts or measures. Only quantities of one kind can be compared."""
    value: float
    low: float
    high: float
    """The values that would make it true."""

    @property
    def is_bound(self) -> bool:
        return math.isinf(self.high - self.low)

    def holds_for(self, stated: "Quantity") -> bool:
        return self.kind == stated.kind and self.low <= stated.value <= self.high


def find_quantities(text: str) -> list[Quantity]:
    dates = [_date(match) for match in _DATE.finditer(text)]
    rest = _DATE.sub(lambda match: " " * len(match[0]), text)
    found = dates + [_quantity(match) for match in _QUANTITY.finditer(rest)]
    return sorted(found, key=lambda quantity: quantity.span)


def has_other_value(premise: str, claim: str) -> bool:
    """Tell whether the premise gives values of a claimed kind, and none is the claimed one."""
    if any(token.is_negation for token in tokenize(claim)):
        return False
    stated = find_quantities(premise)
    for claimed in find_quantities(claim):
        # A year may be part of a date, or stand for a period: "before 1900", "the 1890s".
        period = claimed.low != claimed.high or _RELATIVE_TIME.search(claim, 0, claimed.span.start)
        if claimed.kind == "year" and (period or claimed.span.of(claim) in premise):
            continue
        rivals = [quantity for quantity in stated if quantity.kind == claimed.kind]
        if rivals and claimed.kind and not any(map(claimed.holds_for, rivals)):
            return True
    return False


def value_gap(premise: str, claim: str) -> float:
    """Return, from 0 to 1, how far a claimed amount lies from all the premise's of its kind.

    It heeds no bound or negation, since a limit that is too loose is wrong too.
    """
    stated = find_quantities(premise)

    def gap(claimed: Quantity) -> float:
        if not claimed.is_bound and any(map(claimed.holds_for, stated)):
            return 0
        rivals = [own.value for own in stated if own.kind == claimed.kind]
        gaps = (abs(n - claimed.value) / (max(abs(n), abs(claimed.value)) or 1) for n in rivals)
        return min(min(gaps, default=0), 1)

    amounts = [own for own in find_quantities(claim) if own.kind not in ("", "year", "date")]
    return max(map(gap, amounts), default=0)


def has_same_values(premise: str, claim: str) -> bool:
    """Tell whether the claim gives values, and the premise bears out each of them."""
    claimed, stated = find_quantities(claim), find_quantities(premise)
    return bool(claimed) and all(any(map(value.holds_for, stated)) for value in claimed)


def _date(match: regex.Match[str]) -> Quantity:
    month = match["month"]
    number = int(month) if month.isdigit() else [m[:3] for m in MONTHS].index(month[:3]) + 1
    value = int(match["year"]) * 10_000 + number * 100 + int(match["day"])
    return Quantity(Span(*match.span()), "date", value, value, value)


def _quantity(match: regex.Match[str]) -> Quantity:
    digits = match["number"].lower().replace(",", "")
    number = Decimal(digits if digits[0].isdigit() else _WORDS[folded(digits).replace("ı", "i")])
    exponent = (_SCALES | {"m": 6}).get((match["scale"] or "").lower(), 0)
    value = float(number.scaleb(exponent)) * (-1 if match["minus"] else 1)
    unit = (match["unit"] or "").lower()
    is_year = regex.fullmatch(r"1\d{3}|20\d\d", match["number"]) and not exponent
    end = match.end("scale" if exponent else "number")
    if unit in _UNITS and not match["currency"]:
        (kind, factor), end = _UNITS[unit], match.end()
    elif is_year and not match["currency"]:
        span = Span(match.start("number"), match.end("decade" if match["decade"] else "number"))
        return Quantity(span, "year", value, value, value + (9 if match["decade"] else 0))
    else:
        kind, factor = match["currency"] or (stem(unit) if unit else ""), 1.0

    # "68 million" stands for all that rounds to it; "1,200" and "68,000,000" are round numbers too.
    last_digit = int(number.as_tuple().exponent)
    if number >= 1000 and last_digit == 0:
        last_digit = min(int(number.normalize().as_tuple().exponent), number.adjusted() - 1)
    # But "1 g" does not stand for 600 mg.
    margin = abs(value) * _NEAR_TOLERANCE
    if not match["near"]:
        margin = min(margin, 10.0 ** (last_digit + exponent) / 2)
    low, high = value - margin, value + margin
    if match["above"] or match["below"]:
        low, high = (value, math.inf) if match["above"] else (-math.inf, value)
    return Quantity(Span(match.start(), end), kind, value * factor, low * factor, high * factor)
