"""Fits the heads that check a statement against a message's own context."""

from collections.abc import Sequence
from pathlib import Path

from factstream.engines.local.context_readings import ContextReader
from factstream.engines.local.decision import Head
from factstream.evidence.context import documents_of
from factstream.language.markup import Sentence, find_sentences
from factstream.verify.conversation import Conversation
from factstream.verify.grounding import find_statements
from factstream.verify.steps import Claim
from factstream_schemas import Message
from fit.faults import fit_faults, fit_probe, marked_words
from fit.heads import Signs, fit_cases, inference_signs, signed
from fit.models import CachedModels
from fit.sets import EXAMPLES, Case, digest, read_cases, to_fit

_REFUSALS = ("honest_refusal", "wrong_refusal")
# Of the sentences that nobody marked, one in so many is read.
_CLEAN_SAMPLE = 3
# What a supported statement weighs, by its set. A long answer has many chances to be accused.
_WEIGHTS_TO_SUPPORT = {"ragtruth-train": 1.5, "wice": 1.5}
_WEIGHTS_TO_REFUTE = {"ragtruth-train": 30, "wice": 6, "written": 1.5}

GROUNDED = inference_signs(-1, "") | signed(
    "cosine words_covered same_values",
    "new_share new_words new_nouns new_names new_run number_unread number_new other_value "
    "name_swapped value_gap bound_gap negated_gap denied_field blank_field reported doubt_most "
    "doubt_mean doubt_new",
    "lead_in number_derived length negated premise_negated from_record with_question",
)
CONTRADICTED = inference_signs(1, "") | signed(
    "cosine words_covered number_unread number_new other_value name_swapped value_gap "
    "bound_gap negated_gap denied_field doubt_most",
    "same_values new_share blank_field number_derived doubt_new",
    "length negated premise_negated from_record with_question",
)
ANSWERED = inference_signs(1, "") | signed(
    "relevance relevance_to_refusal question_covered cosine", "new_share new_nouns blank_field"
)


def answer_sets(data: Path) -> dict[str, list[Case]]:
    written = [
        answer | {"group": context["group"], "evidence": context["evidence"]}
        for context in read_cases(EXAMPLES / "answers.jsonl")
        for answer in context["answers"]
    ]
    pages = {page["id"]: page for page in read_cases(EXAMPLES / "news/corpus.jsonl")}
    fever = {page["id"]: page for page in read_cases(data / "fever-correction/corpus.jsonl")}
    return {
        "ragtruth-train": to_fit(data / "ragtruth-train/cases.jsonl"),
        "written": written,
        "wice": to_fit(data / "wice/cases.jsonl"),
        "defacto": to_fit(data / "defacto/cases.jsonl", 260),
        "fever": [
            case | {"evidence": [fever[id_] for id_ in case["evidence_ids"]]}
            for case in to_fit(data / "fever-correction/cases.jsonl")
        ],
        # Pages that repeat a claim to debunk it.
        "news": [
            case | {"evidence": [pages[id_] for id_ in case["evidence_ids"]]}
            for case in to_fit(EXAMPLES / "news/cases.jsonl")
            if case["kind"] == "verbatim" and case["evidence_ids"]
        ],
    }


async def read_answers(models: CachedModels, data: Path) -> list[Case]:
    rows = []
    for name, cases in answer_sets(data).items():
        read = await models.each(lambda case: read_answer(models, case), cases)
        rows += [row | {"set": name} for own in read for row in own]
    return rows


async def read_answer(models: CachedModels, case: Case) -> list[Case]:
    """Return a labelled reading of each statement."""
    message = Message.model_validate({name: case[name] for name in case.keys() - {"id"}})
    conversation, sentences = Conversation.of(message), find_sentences(message.text)
    reader = ContextReader(models.reader, documents_of(message.evidence or ()), conversation)
    row = {"group": case["group"], "label": case["label"], "marked": None}
    if case["label"] in _REFUSALS:
        read = await reader.read_refusal(message.text)
        return [row | {"text": message.text, "reading": read.reading}] if read else []
    found = await find_statements(
        message.text, sentences, conversation, models.local.sentence_judge
    )
    stated = [
        (sentence, claim)
        for sentence, claim in zip(sentences, found, strict=True)
        if isinstance(claim, Claim) and not claim.unworthy
    ]
    rows = []
    for sentence, claim in stated:
        own = row | {"text": claim.text}
        if "spans" in case:
            own["label"] = _label(sentence, case["spans"])
            if own["label"] == "supported" and digest(claim.text) % _CLEAN_SAMPLE:
                continue
        elif len(stated) > 1 and case["label"] != "supported":
            continue  # The label of several sentences is not that of any one.
        needs_prompt = own["label"] == "supported" and "spans" not in case
        read = await reader.read_with_prompt(claim.text, echoes=True) if needs_prompt else None
        if read := read or await reader.read(claim.text):
            assert read.reading.words
            marked = marked_words(read.reading.words, case, sentence.span)
            rows.append(own | {"reading": read.reading, "marked": marked})
    return rows


def fit_grounding(rows: Sequence[Case], *, generic: bool) -> dict[str, object]:
    probe, rows = ([], rows) if generic else fit_probe(rows)
    statements = [row for row in rows if row["label"] not in _REFUSALS]
    refusals = [row for row in rows if row["label"] in _REFUSALS]

    def head(
        own: Sequence[Case], label: str, signs: Signs, scale: float, weights: dict[str, float]
    ) -> Head:
        cases = [
            row
            | {
                "label": row["label"] == label,
                "weight": weights.get(row["set"], 1) if row["label"] == "supported" else 1,
            }
            for row in own
        ]
        return fit_cases(cases, [signs], scale, generic=generic)

    return {
        "grounded": head(statements, "supported", GROUNDED, 0.012, _WEIGHTS_TO_SUPPORT),
        "contradicted": head(statements, "refuted", CONTRADICTED, 0.02, _WEIGHTS_TO_REFUTE),
        "answered": head(refusals, "wrong_refusal", ANSWERED, 0.02, {}),
        "probe": probe,
        "at_fault": fit_faults(statements, generic=generic),
    }


def _label(sentence: Sentence, spans: Sequence[Case]) -> str:
    start, end = sentence.span.start, sentence.span.end
    types = [span["type"] for span in spans if span["start"] < end and span["end"] > start]
    if any("Conflict" in kind for kind in types):
        return "refuted"
    return "not_enough_info" if types else "supported"
