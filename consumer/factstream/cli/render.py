"""Shows records to a person. Every mark is made of characters, so colour is only a help."""

import re
import sys
from collections.abc import Iterator, Sequence

from rich.text import Text

from factstream.cli.terminal import printable, stdout
from factstream_schemas import (
    UNGROUNDED_BELOW,
    Citation,
    Correction,
    DeadLetter,
    Deletion,
    FactCheckMatch,
    Label,
    LabelledSpan,
    Output,
    Review,
    SentenceCorrection,
    SentenceVerdict,
    Verdict,
    VerdictReview,
    to_json,
)

_WIDEST = 100
_LABELS = {
    Label.REFUTED: ("refuted", "red"),
    Label.UNCHECKED: ("unchecked", "magenta"),
    Label.NOT_ENOUGH_INFO: ("not enough info", "yellow"),
    Label.SUPPORTED: ("supported", "green"),
    Label.NOT_CHECKWORTHY: ("nothing to check", "blue"),
}
_MARKS = {Label.REFUTED: (">>", "<<"), Label.NOT_ENOUGH_INFO: ("[?", "?]")}
_STANCES = {"asserts": "Makes", "denies": "Denies", "related": "Related to"}


def show(records: Sequence[Output], *, as_json: bool = False) -> None:
    """Print one message's records to standard output."""
    if not as_json:
        stdout.print(render(records), soft_wrap=True)
    elif sys.stdout.isatty():
        for record in records:
            stdout.print(printable(to_json(record).decode()), soft_wrap=True)
    else:
        sys.stdout.buffer.writelines(to_json(record) + b"\n" for record in records)
        sys.stdout.buffer.flush()


def render(records: Sequence[Output]) -> Text:
    lines: list[Text] = []
    cited: list[Citation] = []
    verdict = None
    for record in records:
        match record:
            case Verdict():
                verdict = record
                lines += _verdict(record, cited)
            case Correction():
                lines += _correction(record, cited, verdict)
            case Deletion():
                lines += _heading("deleted", "cyan", record.message_id)
            case DeadLetter():
                source = record.source
                position = f"{source.topic}:{source.partition}:{source.offset}"
                lines += _heading("dead letter", "magenta", position)
                lines += _indented("  ", _text(record.cause))
    return Text("\n").join([*lines, Text()])


def review_lines(review: Review) -> Text:
    name, colour = _LABELS[review.label]
    if review.ended or review.refused:
        name, colour = "refused" if review.refused else str(review.ended), "cyan"
    about = review.key if review.scope == "message" else "the claim, with all its copies"
    lines = [*_heading(name, colour, about), *_indented("  | ", _text(review.text.strip()))]
    did = f"said {label_name(review.label)}" if review.refused else "reviewed"
    if review.reviewer:
        lines += _review(review, "withdrew the review" if review.ended else did)
    lines += _indented("  ", _text(f"id {review.id}", "dim"))
    return Text("\n").join([*lines, Text()])


def _review(review: Review | VerdictReview, did: str) -> Iterator[Text]:
    about = f"{review.reviewed_at:%Y-%m-%dT%H:%MZ}; the machine said "
    line = _text(f"{review.reviewer} {did}", "bold")
    line += _text(f" ({about}{label_name(review.machine_label)})", "dim")
    line += _text(f": {review.note}" if review.note else "")
    return _indented("  ", line + _text(f" {review.url or ''}", "dim"), "      ")


def label_name(label: Label) -> str:
    return _LABELS[label][0]


def _verdict(verdict: Verdict, cited: list[Citation]) -> Iterator[Text]:
    yield from _heading(*_LABELS[verdict.label], verdict.message_id)
    yield from _indented("  | ", _marked(verdict))
    if review := verdict.review:
        yield from _review(review, f"reviewed the {review.scope}")
    if (score := verdict.context_score) is not None:
        yield from _score(score)
    for sentence in verdict.sentences:
        if sentence.label is not Label.NOT_CHECKWORTHY:
            yield from _sentence(sentence, repeat_text=len(verdict.sentences) > 1)
            for citation in sentence.evidence:
                if citation.id != sentence.review_id or verdict.fact_check_for(citation):
                    yield from _citation(citation, cited, verdict)
    shown_above = list(map(verdict.fact_check_for, cited))
    if others := [match for match in verdict.published_checks() if match not in shown_above]:
        heading = _text("fact-checks", "cyan") + _text(" (a match is only context)", "dim")
        yield from _indented("  ", heading, "      ")
        for match in others:
            yield from _fact_check(match)


def _marked(verdict: Verdict) -> Text:
    """Mark the words at fault, or the whole of a refuted sentence that names none."""
    spans: list[LabelledSpan | SentenceVerdict] = []
    for sentence in verdict.sentences:
        spans += sentence.spans or [sentence] * (sentence.label is Label.REFUTED)
    # LLM answers often start with blank lines.
    text, shown = Text(), len(verdict.text) - len(verdict.text.lstrip())
    for span in sorted(spans, key=lambda span: span.start):
        start = max(shown, span.start)
        if span.label in _MARKS and (words := verdict.text[start : span.end]):
            text += _text(verdict.text[shown:start])
            text += _text(words.join(_MARKS[span.label]), f"bold {_LABELS[span.label][1]}")
            shown = span.end
    return text + _text(verdict.text[shown:].rstrip())


def _score(score: float) -> Iterator[Text]:
    if score < UNGROUNDED_BELOW:
        line = _text(f"score {min(score, UNGROUNDED_BELOW - 0.01):.2f}: ungrounded", "yellow")
    else:
        line = _text(f"score {score:.2f}: grounded", "green")
    return _indented("  ", line + _text(" in its own context", "dim"), "      ")


def _sentence(sentence: SentenceVerdict, *, repeat_text: bool) -> Iterator[Text]:
    line = _text(*_LABELS[sentence.label])
    details = [sentence.reason.replace("_", " ")] if sentence.reason else []
    if sentence.confidence is not None:
        details.append(f"{min(sentence.confidence, 0.99):.0%} sure")
    if details:
        line += _text(f" ({', '.join(details)})", "dim")
    if repeat_text:
        line += _text(f": {sentence.text}")
    return _indented("  ", line, "      ")


def _citation(citation: Citation, cited: list[Citation], verdict: Verdict | None) -> Iterator[Text]:
    """Quote it, unless it is among `cited`, which it joins."""
    context = "the message's own context" if citation.origin == "context" else None
    about = ", ".join(filter(None, [citation.title or citation.id, citation.date, context]))
    if citation in cited:
        return _indented("    ", _text(f"as quoted above ({about})", "dim"), "     ")
    cited.append(citation)
    if verdict and (match := verdict.fact_check_for(citation)):
        return _fact_check(match)
    quote = re.sub(r"\n+", "\n", citation.quote)  # An empty line would seem to end the result.
    line = _text(f'"{quote}"', "italic") + _text(f" ({about})", "dim")
    if citation.url:
        line += _text(f" {citation.url}", "dim")
    return _indented("    ", line, "     ")


def _fact_check(match: FactCheckMatch) -> Iterator[Text]:
    """The stance comes first, so that the rating is not taken for the message's."""
    line = _text(f"{_STANCES[match.stance]} a checked claim. ", "bold") + _text(match.describe())
    if about := ", ".join(filter(None, [match.title, match.date])):
        line += _text(f" ({about})", "dim")
    if match.link:
        line += _text(f" {match.link}", "dim")
    return _indented("    ", line, "     ")


def _correction(
    correction: Correction, cited: list[Citation], verdict: Verdict | None
) -> Iterator[Text]:
    if not verdict:
        yield from _heading("correction", "cyan", correction.message_id)
    fixed = [sentence for sentence in correction.sentences if sentence.corrected_text is not None]
    if fixed and len(fixed) < len(correction.sentences):
        share = f" ({len(fixed)} of {len(correction.sentences)} sentences)"
        yield Text("  ") + Text("partly corrected", "cyan") + Text(share, "dim")
    elif fixed and verdict:
        yield Text("  ") + Text("correction", "cyan")
    for sentence in fixed:
        yield from _diff(sentence)
        for citation in sentence.evidence:
            if citation not in cited:
                yield from _citation(citation, cited, verdict)
    for sentence in correction.sentences:
        if sentence.corrected_text is None:
            yield from _withheld(sentence.reason or correction.reason, f": {sentence.text}")
        if sentence.note:
            note = _text("note: ", "cyan") + _text(sentence.note.describe())
            yield from _indented("    ", note, "      ")
    if not correction.sentences:
        yield from _withheld(correction.reason, "")


def _withheld(reason: str | None, rest: str) -> Iterator[Text]:
    why = f" ({reason.replace('_', ' ')})" if reason else ""
    line = _text("no correction", "cyan") + _text(why, "dim") + _text(rest)
    return _indented("  ", line, "      ")


def _diff(sentence: SentenceCorrection) -> Iterator[Text]:
    before, after, shown = Text(), Text(), 0
    for edit in sorted(sentence.edits, key=lambda edit: edit.start):
        start, end = edit.start - sentence.start, edit.end - sentence.start
        kept = _text(sentence.text[shown:start])
        before += kept + _text(sentence.text[start:end], "bold red")
        after += kept + _text(edit.replacement, "bold green")
        shown = end
    rest = _text(sentence.text[shown:])
    yield from _indented("    - ", before + rest, "      ")
    fixed = after + rest if (after + rest).plain.strip() else _text("(removed)", "dim")
    yield from _indented("    + ", fixed, "      ")


def _heading(name: str, colour: str, about: str) -> Iterator[Text]:
    line = _text(name.upper(), f"bold {colour}") + _text(f"  {about}", "dim")
    return _indented("", line, "    ")


def _text(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))


def _indented(first: str, text: Text, others: str | None = None) -> Iterator[Text]:
    """Wrap with a margin on every line, so that users' text cannot pass for a heading."""
    others = first if others is None else others
    width = max(20, min(stdout.width, _WIDEST) - max(len(first), len(others)))
    for number, line in enumerate(text.wrap(stdout, width, overflow="fold")):
        line = Text.assemble((others if number else first, "dim"), line)
        line.rstrip()
        yield line
