"""Tells English from other languages, also in short and sloppy text."""

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from factstream.language.en.words import is_english_word, tokenize

_IDENTIFIER = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
# On a few words the identifier's first choice is a guess, so it must prefer it to English by far.
_MIN_ODDS_AGAINST_ENGLISH = 10
_MIN_ENGLISH_WORD_SHARE = 0.7


def is_english(text: str) -> bool:
    if len(regex.findall(r"\p{Latin}", text)) * 2 < len(regex.findall(r"\p{L}", text)):
        return False
    # Names are foreign in every language, and say nothing about this one.
    words = [token.text for token in tokenize(text) if token.text.isalpha() and not token.is_name]
    if sum(map(is_english_word, words)) >= _MIN_ENGLISH_WORD_SHARE * len(words):
        return True
    ranking = _IDENTIFIER.rank(text.lower())
    return bool(ranking[0][1] < _MIN_ODDS_AGAINST_ENGLISH * dict(ranking)["en"])
