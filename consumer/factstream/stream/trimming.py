"""Shorter forms of a result, for when it does not fit in a Kafka record.

A verdict that is larger than `--max-record-bytes`, or than the topic's `max.message.bytes`, is
published with `trimmed: true`. Its `text`, `label`, `score` and `counts` stay those of the whole
message. These parts are dropped in turn until it fits:

1. The `elements` and `refined_claims`, and for a sentence that is not refuted, its `claim` and all
   but its first quote.
2. That quote too.
3. Whole sentences with a label other than the message's, the mildest first.
4. The later half of the remaining sentences, down to one.

It keeps the best of its `fact_checks` and the cited ones, or else only the cited ones. If nothing
fits, the message is dead-lettered. A correction that does not fit is withheld. A deletion, a
withheld correction or a failure's verdict gives up its text and then its metadata.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from factstream_schemas import Correction, Deletion, Label, MachineVerdict, SentenceVerdict, Verdict

Result = TypeVar("Result", Verdict, Correction, Deletion)


def verdict_forms(verdict: Verdict) -> Iterator[Verdict]:
    """Every form keeps the text, metadata, counts and label, and a sentence with that label."""
    yield verdict
    # The best match is what the message is found by, so it goes only if nothing fits with it.
    for best in (verdict.fact_checks[:1], []) if verdict.fact_checks else ([],):
        for sentences in _shorter_lists(verdict.sentences):
            form = verdict.model_copy(update={"sentences": sentences, "trimmed": True})
            # Without its fact-check, a citation would pass off the rated claim as evidence.
            kept = best + form.cited_fact_checks()
            form.fact_checks = [match for match in verdict.fact_checks if match in kept]
            if verdict.machine:
                form.machine = _machine_of(form, verdict.machine)
            yield form


def fallback_forms(result: Result) -> Iterator[Result]:
    """It has to be published to replace an older result, so it gives up whatever it must."""
    yield result
    cut: dict[str, Any] = {"trimmed": True}
    if not isinstance(result, Deletion):
        empty = {"end": 0, "text": ""}
        cut |= {"text": "", "sentences": [s.model_copy(update=empty) for s in result.sentences]}
        if isinstance(result, Verdict):
            cut["machine"] = None
        yield result.model_copy(update=cut)
    yield result.model_copy(update=cut | {"metadata": {}, "created_at": None})


def _machine_of(form: Verdict, machine: MachineVerdict) -> MachineVerdict:
    starts = {sentence.start for sentence in form.sentences}
    kept = [_without_details(s, 0) for s in machine.sentences if s.start in starts]
    return machine.model_copy(update={"sentences": kept})


def _shorter_lists(sentences: list[SentenceVerdict]) -> Iterator[list[SentenceVerdict]]:
    for citations in (1, 0):
        sentences = [_without_details(sentence, citations) for sentence in sentences]
        yield sentences
    for label in reversed(Label):
        others = [sentence for sentence in sentences if sentence.label is not label]
        if 0 < len(others) < len(sentences):
            sentences = others
            yield sentences
    while len(sentences) > 1:
        sentences = sentences[: len(sentences) // 2]
        yield sentences


def _without_details(sentence: SentenceVerdict, citations: int) -> SentenceVerdict:
    cut: dict[str, Any] = {"elements": [], "refined_claims": []}
    if sentence.label is not Label.REFUTED:
        cut |= {"claim": None, "spans": [], "evidence": sentence.evidence[:citations]}
    return sentence.model_copy(update=cut)
