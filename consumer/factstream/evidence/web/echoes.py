"""Finds a message's own words in what the web returns, so that it cannot vouch for itself."""

from dataclasses import replace

import regex

from factstream.evidence.protocols import Hit
from factstream.evidence.web.snippets import is_fragment, runs_of
from factstream.language.en import denials
from factstream.language.en.webtext import comparable_words, marks_fact_check
from factstream.language.markup import find_sentences, plain_wording
from factstream.language.sentences import split_sentences

# Fewer words than this are shared by chance.
_MIN_SENTENCE_WORDS, _MIN_EXCERPT_WORDS = 2, 4
_QUOTED = regex.compile(r"[\"“«„]([^\"“”«»]+)|(?<!\w)['‘](.+?)['’](?!\w)")


class Echoes:
    def __init__(self, text: str) -> None:
        """Blocks. A passage that differs in a name or number is no echo, but the best evidence."""
        sentences = [sentence.plain for sentence in find_sentences(text)]
        self._whole = _words(" ".join(sentences))
        self._sentences = {
            words: _rejects(sentence)
            for sentence in sentences
            if len((words := _words(sentence)).split()) >= _MIN_SENTENCE_WORDS
        }

    def removed_from(self, hit: Hit, *, is_reference: bool) -> list[Hit]:
        """Return what is left of the passage.

        A reference work may use the same words in its own voice: then the post is the copy.
        """
        spans = split_sentences(hit.text)
        sentences = [span.of(hit.text) for span in spans]
        kept = {
            span
            for span, sentence, after in zip(spans, sentences, [*sentences[1:], ""], strict=False)
            if not self._is_echo(sentence, is_reference)
            or self._is_rejected(sentence, after)
            or denials.denies_previous(sentence)
        }
        if self._is_echo(hit.title, is_reference) and not marks_fact_check(hit.title):
            hit = replace(hit, title="")
        return [replace(hit, text=run) for run in runs_of(hit.text, spans, kept.__contains__)]

    def _is_echo(self, sentence: str, is_reference: bool) -> bool:
        if any(self._repeats(a or b) for a, b in _QUOTED.findall(sentence)):
            return True
        if is_reference:
            reported = denials.reported_statement(sentence)
            return reported != sentence and self._repeats(reported) and not self._is_part(sentence)
        if is_fragment(sentence):
            # The cut may have come in the middle of the copy.
            return self._repeats(sentence) or self._is_part(
                " ".join(_words(sentence).split()[-_MIN_EXCERPT_WORDS:])
            )
        return self._repeats(sentence)

    def _repeats(self, text: str) -> bool:
        words = _words(plain_wording(text))
        return self._is_part(text) or any(own in words for own in self._sentences)

    def _is_part(self, text: str) -> bool:
        words = _words(plain_wording(text))
        return len(words.split()) >= _MIN_EXCERPT_WORDS and words in self._whole

    def _is_rejected(self, sentence: str, after: str) -> bool:
        """Tell whether the page rejects what it repeats, and not just as the message does."""
        words = _words(sentence)
        if denials.denies_previous(after) and _words(after) not in self._whole:
            return True
        copied = any(rejects and own in words for own, rejects in self._sentences.items())
        return _rejects(sentence) and not copied and not self._is_part(sentence)


def _rejects(sentence: str) -> bool:
    return denials.rejected_statement(sentence) is not None or denials.quotes_to_reject(sentence)


def _words(text: str) -> str:
    """Return the words with a space on either side of each, so that `in` matches whole ones."""
    return f" {' '.join(comparable_words(text))} "
