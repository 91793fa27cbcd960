"""Small edits to text: finding them, applying them, and carrying them to another wording."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from factstream.language.en.words import Token, tokenize
from factstream.language.spans import Span
from factstream_schemas import Edit

# What may stand between two words of a sentence without being part of its wording.
_MARKUP = regex.compile(
    r"~~[^~]+~~|\]\([^)\s]*\)|\[\^?\d{1,3}\^?\]|\b(?:https?://|www\.)\S+|[*_`\[\]#~|]"
)
# As "She" stands for a name, or "5 p.m." for 17:00.
_MOST_REWORDED = 4


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """Return the text with the edits made. They must not overlap."""
    parts = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [text[position : edit.start], edit.replacement]
        position = edit.end
    return "".join(parts) + text[position:]


def shifted(edits: Sequence[Edit], offset: int) -> list[Edit]:
    return [
        Edit(start=edit.start + offset, end=edit.end + offset, replacement=edit.replacement)
        for edit in edits
    ]


def carry_over(before: str, after: str, source: str) -> list[Edit] | None:
    """Return edits that change `source` as `before` changed into `after`, and nothing else.

    `source` has the words of `before` among other words and markup. The result is None if a
    changed word is not in it, as when it came from the prompt or replaced a pronoun.
    """
    old, new = tokenize(before), tokenize(after)
    written = _wording(source)
    place = _alignment(old, written)
    edits: list[Edit] = []
    for operation, i, j, k, m in _matcher(old, new).get_opcodes():
        if operation == "equal":
            continue
        words = after[new[k].start : new[m - 1].end] if k < m else ""
        if i == j:
            if i in place:
                start = len(source[: written[place[i]].start].rstrip("*_["))
                gap = after[new[m - 1].end : new[m].start]
                lead = " " if start and not gap and source[start - 1].isalnum() else ""
                edits.append(Edit(start=start, end=start, replacement=lead + words + gap))
            elif i - 1 in place:
                end = written[place[i - 1]].end
                edits.append(
                    Edit(start=end, end=end, replacement=after[new[k - 1].end : new[m - 1].end])
                )
            else:
                return None
        elif all(place.get(n) == place.get(i, -len(old)) + n - i for n in range(i, j)):
            replaced = written[place[i] : place[j - 1] + 1]
            edits += _replacing(source, replaced, _cased(words, old[i], replaced[0], source))
        else:
            return None
    return edits


def locate(span: Span, statement: str, source: str) -> list[Span]:
    """Return the words of `source` that became this span of a statement made from it."""
    if statement == source:
        return [span]
    words, written = tokenize(statement), _wording(source)
    found: list[Token] = []
    for operation, i, j, k, m in _matcher(words, written).get_opcodes():
        inside = [n for n in range(i, j) if span.overlaps(Span(words[n].start, words[n].end))]
        if operation == "equal":
            found += (written[k + n - i] for n in inside)
        elif inside and m - k <= _MOST_REWORDED:
            found += written[k:m]
    return [Span(token.start, token.end) for token in found if token.is_word]


def borrowed(statement: str, source: str) -> list[Span]:
    """Return the words of a statement that are not those of the `source` that it was made from."""
    words = tokenize(statement)
    place = _alignment(words, _wording(source))
    return [Span(w.start, w.end) for n, w in enumerate(words) if w.is_word and n not in place]


def _wording(source: str) -> tuple[Token, ...]:
    return tokenize(_MARKUP.sub(lambda match: " " * len(match[0]), source))


def _matcher(a: Sequence[Token], b: Sequence[Token]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, [t.lower for t in a], [t.lower for t in b], autojunk=False)


def _alignment(a: Sequence[Token], b: Sequence[Token]) -> dict[int, int]:
    blocks = _matcher(a, b).get_matching_blocks()
    return {block.a + n: block.b + n for block in blocks for n in range(block.size)}


def _cased(words: str, old: Token, written: Token, source: str) -> str:
    if source.isupper() or (written.text.isupper() and not old.text.isupper()):
        return words.upper()
    return words


def _replacing(source: str, tokens: Sequence[Token], words: str) -> list[Edit]:
    """Replace the tokens, but not the markup between them."""
    runs = [Span(tokens[0].start, tokens[0].end)]
    for token in tokens[1:]:
        if source[runs[-1].end : token.start].strip():
            runs.append(Span(token.start, token.end))
        else:
            runs[-1] = Span(runs[-1].start, token.end)
    deletions = [_deleting(source, run) for run in runs[bool(words) :]]
    if words:
        return [Edit(start=runs[0].start, end=runs[0].end, replacement=words), *deletions]
    return deletions


def _deleting(source: str, span: Span) -> Edit:
    """Delete the span with one of its spaces, and with emphasis marks that would be left empty."""
    start, end = span
    while start and end < len(source) and source[start - 1] == source[end] in "*_`":
        start, end = start - 1, end + 1
    if source[end : end + 1].isalnum():
        # An aside between dashes was all that kept two words apart.
        return Edit(start=start, end=end, replacement=" " * source[start - 1 : start].isalnum())
    if start and source[start - 1] == " ":
        start -= 1
    elif source[end : end + 1] == " " and not (start and source[start] in ",;:–—"):
        end += 1
    return Edit(start=start, end=end, replacement="")
