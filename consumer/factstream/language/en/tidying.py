"""Takes off what stands around a statement: chatter, and labels such as "Height:"."""

import regex

from factstream.language.en.grammar import main_verb, names
from factstream.language.en.references import Discourse
from factstream.language.en.words import capitalized, is_english_word, tokenize

_LABEL = regex.compile(r"(?P<label>[^:.!?\"“]{1,60}): (?P<rest>[^\"“].*)")
_SLANG = r"lol|lmao|omg|btw|fyi|tbh|ngl|smh|wtf|ugh|haha+|wake up(?: people| sheeple)?"
# These are also ordinary words or parts of names, so they are chatter only before punctuation.
_ASIDES = (
    r"wow|yo|hey|ok|okay|bro|guys|folks|psa|just so you know|fun fact|breaking(?: news)?|yes|no"
    r"|sure|well|so|also|however|actually|additionally|moreover|furthermore|in fact|in addition"
    r"|for example|for instance|overall|honestly"
)
_OPENING_CHATTER = regex.compile(
    rf"(?i)^(?:(?:(?:{_SLANG}|but|and)[\s,:!]+|(?:{_ASIDES})(?:[,:!]+| -)\s+)(?:@\S+\s+)*)+(?=\S)"
)
_CLOSING_CHATTER = regex.compile(rf"(?i)(?:[\s,]+(?:{_SLANG}|fr fr)){{1,4}}(?=[.!]*$)")


def without_chatter(text: str) -> str:
    core = _CLOSING_CHATTER.sub("", _OPENING_CHATTER.sub("", text))
    core = regex.sub(r"(?<!\w)@(?=\w)", "", regex.sub(r"(?<![?!])!+$", ".", core))
    return capitalized(core or text)


def without_label(text: str, discourse: Discourse) -> str:
    """Turn "Height: It is tall" into "It is tall", and "Height: 330 m" into a sentence."""
    match = _LABEL.fullmatch(text)
    if match is None or main_verb(label := tokenize(match["label"])) is not None:
        return text
    rest = tokenize(match["rest"])
    is_name = any(t.is_name and not is_english_word(t.text) for t in label)
    if is_name:
        discourse.introduce(match["label"])
    if (
        label[0].tag == "IN"
        or label[0].lower == "according"
        or regex.fullmatch(r"\d{4}", match["label"])
    ):
        # "Before 1991:" and "According to critics:" limit what follows.
        return (
            f"{match['label']}, {match['rest']}"
            if label[0].tag != "CD"
            else f"In {match['label']}, {match['rest']}"
        )
    if len(label) > 1 and all(token.is_name for token in (*label, rest[0])):
        # The colon may be inside a title.
        return text
    if main_verb(rest) is not None:
        # A name before a colon may be a speaker, who stays unless the rest is about them.
        speaker = (
            is_name and not rest[0].tag.startswith("PRP") and rest[0].text not in match["label"]
        )
        return text if speaker else capitalized(match["rest"])
    is_value = bool(names(rest)) or any(token.tag == "CD" for token in rest)
    if is_value and not is_name and len(label) <= 3 and label[-1].tag.startswith("NN"):
        return f"Its {match['label'].lower()} is {match['rest']}"
    return text
