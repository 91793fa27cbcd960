"""Splits prose into sentences."""

import sentencex

from factstream.text.spans import Span


def split_sentences(text: str) -> list[Span]:
    """Return each sentence's span. Together they cover all but white space."""
    boundaries = sentencex.get_sentence_boundaries("en", text)
    spans = (Span(part["start_index"], part["end_index"]).trimmed(text) for part in boundaries)
    return [span for span in spans if span.end > span.start]
