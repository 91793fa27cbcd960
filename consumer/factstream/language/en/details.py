"""The ways to leave a detail out of a sentence."""

from collections.abc import Sequence

from factstream.language.en.fills import filled
from factstream.language.en.grammar import RELATIVES, Tokens, main_verb
from factstream.language.en.phrases import phrase_at
from factstream.language.en.words import tokenize
from factstream.language.spans import Span

_MAX_SHORTENINGS = 8


def without_details(sentence: str, details: Sequence[Span]) -> list[str]:
    """Cut out a phrase or clause that holds any of them. Those that lose the most come first."""
    tokens = tokenize(sentence)
    verb = main_verb(tokens)
    blamed = {
        n
        for n, token in enumerate(tokens)
        if token.is_content and any(Span(token.start, token.end).overlaps(d) for d in details)
    }
    if verb is None or not blamed:
        return []
    last = max(n for n, token in enumerate(tokens) if token.is_word or token.text in ')%"”')
    joints = [n for n in range(last + 1) if _is_joint(tokens, n)]
    cuts = {(start, stop) for start in joints for stop in [*joints, last + 1] if start < stop}
    # An aside goes with the comma or bracket that closes it, and an opener with its comma.
    cuts |= {(a, b + 1) for a, b in cuts | {(0, n) for n in joints} if _closes(tokens, a, b)}
    cuts |= {(n, n + 1) for n in blamed if tokens[n].tag.startswith(("JJ", "RB"))}
    usable = [
        (-len(blamed.intersection(range(start, stop))), stop - start, start, stop)
        for start, stop in cuts
        if blamed.intersection(range(start, stop))
        if 2 * (stop - start) <= len(tokens) + 2 and _is_self_contained(tokens, start, stop, verb)
    ]
    shorter = []
    for *_, start, stop in sorted(usable)[:_MAX_SHORTENINGS]:
        cut = phrase_at(sentence, Span(tokens[start].start, tokens[stop - 1].end))
        fill = filled(sentence, cut, "", "deletion")
        gap = " " * (fill.before[-1:].isalnum() and fill.after[:1].isalnum())
        after = fill.after if fill.before else fill.after[:1].upper() + fill.after[1:]
        shorter.append(fill.before + gap + after)
    return list(dict.fromkeys(shorter))


def _is_joint(tokens: Tokens, position: int) -> bool:
    """Tell whether a phrase or clause that could be left out may start here."""
    token = tokens[position]
    return token.text in ",;()–—" or token.tag in ("IN", "CC", "TO") or token.lower in RELATIVES


def _closes(tokens: Tokens, start: int, stop: int) -> bool:
    closing = tokens[stop].text if stop < len(tokens) else ""
    return (tokens[start].text if start else ",", closing) in ((",", ","), ("(", ")"), ("—", "—"))


def _is_self_contained(tokens: Tokens, start: int, stop: int, verb: int) -> bool:
    """It leaves no bracket open and no word hanging, and takes away no core of the sentence."""
    cut = [token.text for token in tokens[start:stop]]
    is_modifier = stop - start == 1
    hangs = not is_modifier and start > 0 and (_is_joint(tokens, start - 1) or start - 1 == verb)
    ends_open = stop < len(tokens) and tokens[stop].lower == "of"
    negates = any(token.is_negation for token in tokens[start:stop])
    # The participle of an aside is easily taken for the main verb.
    takes_verb = start <= verb < stop and not cut[0] == cut[-1] == ","
    # What the subject is cannot go, only what is said of it in passing.
    takes_subject = stop <= verb and not is_modifier and cut[-1] not in ",)—"
    is_broken = hangs or ends_open or cut.count("(") != cut.count(")")
    return not (is_broken or negates or takes_verb or takes_subject)
