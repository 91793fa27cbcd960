"""What searching needs to know of English."""

import regex

LANGUAGE = "english"
"""Names the stemmer and the stop words. An index stores its stems, so they cannot change."""

_MINUS = regex.compile(r"(?<!\S)[-−](?=\d)")
_EXPONENT = regex.compile(r"(?<=\d)⁻?[⁰¹²³⁴-⁹]+")


def spell_minus_signs(text: str) -> str:
    """A search engine would read the sign as "leave this word out"."""
    return _MINUS.sub("minus ", text)


def spell_exponents(text: str) -> str:
    """Normalised, an exponent would run into the digits before it."""
    return _EXPONENT.sub(r" to the power \g<0>", text)
