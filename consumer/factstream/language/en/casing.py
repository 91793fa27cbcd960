"""Takes emphasis out of a sentence's capitals, so that those that are left mark names."""

from functools import lru_cache

import regex

from factstream.language.en.words import is_english_word, is_listed_name

_WORD = regex.compile(r"\p{L}+(?:['’]\p{L}+)?")
# A headline leaves its shortest words in lower case.
_MINOR = regex.compile(r"an?|the|and|but|f?or|a[st]|by|from|[io]n|of|to|with")
_LEAST_HEADLINE_WORDS = _ACRONYM = 3


@lru_cache(maxsize=4096)
def in_sentence_case(text: str) -> str:
    """Return the same words, with no CAPITALS or Title Case, and known names capitalised."""
    major = [word for word in _WORD.findall(text) if not _MINOR.fullmatch(word)]
    is_headline = len(major) >= _LEAST_HEADLINE_WORDS and all(word[0].isupper() for word in major)
    shouting = is_headline and 2 * sum(map(str.isupper, major)) > len(major)

    def plain(match: regex.Match[str]) -> str:
        word = match[0]
        if len(word) == 1:
            return word
        is_ordinary = is_english_word(word.replace("’", "'"))
        if word.islower() and not is_ordinary and is_listed_name(word.capitalize()):
            return word.capitalize()
        if word.isupper() and len(word) > 1:
            # "US" and "AIDS" are names, whatever "us" and "aids" are.
            follows_the = text[max(match.start() - 4, 0) : match.start()].lower() == "the "
            is_acronym = len(word) <= _ACRONYM and (follows_the or not shouting)
            if is_listed_name(word) or is_acronym or not (is_ordinary or shouting):
                return word
            if not is_ordinary:
                return word.capitalize() if is_listed_name(word.capitalize()) else word
        elif not (is_headline and is_ordinary):
            return word
        return word.lower() if match.start() else word.capitalize()

    return _WORD.sub(plain, text)
