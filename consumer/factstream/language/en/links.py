"""Finds the pairs of entities that a clause links."""

from collections.abc import Iterator

from factstream.language.en.grammar import Tokens, main_verb, noun_phrases, subject
from factstream.language.en.parts import split_parts
from factstream.language.en.words import span_of, tokenize


def find_links(clause: str) -> list[tuple[str, str, str]]:
    """Return each pair, and a statement of that link."""
    tokens = tokenize(clause)
    phrases = noun_phrases(tokens)
    verb = main_verb(tokens)
    head = subject(tokens)
    if verb is None:
        return []
    # A pronoun is an entity too, where nothing better is known.
    hub = next((phrase for phrase in phrases if phrase[0] in head), head)
    pairs = list(_attachments(tokens, phrases, hub)) or [(hub, tokens[verb : verb + 1])]
    parts = split_parts(clause)

    def statement(a: Tokens, b: Tokens) -> str:
        end = max(a[-1].end, b[-1].end)
        return next((part.statement for part in parts if part.end >= end), clause)

    links = [(span_of(a).of(clause), span_of(b).of(clause), statement(a, b)) for a, b in pairs]
    return list(dict.fromkeys(link for link in links if link[0].casefold() != link[1].casefold()))


def _attachments(
    tokens: Tokens, phrases: list[Tokens], hub: Tokens
) -> Iterator[tuple[Tokens, Tokens]]:
    """Link each phrase to the one that it modifies, or else to the subject."""
    previous, parent = None, hub
    for phrase in phrases:
        between = [t for t in tokens if previous and previous[-1].end <= t.start < phrase[0].start]
        joints = [token for token in between if token.tag not in ("DT", "PRP$", "RB")]
        listed = bool(joints) and all(t.text == "," or t.tag == "CC" for t in joints)
        if previous and joints and not listed:
            modifies = joints[0].tag in ("IN", "POS", "WDT", "WP", "VBG") or joints[0].text == "("
            is_circumstance = phrase[0].tag == "CD" and joints[0].lower != "of"
            parent = previous if modifies and not is_circumstance else hub
        if phrase is not hub:
            yield parent, phrase
        previous = phrase
