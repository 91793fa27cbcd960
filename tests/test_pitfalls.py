"""Kinds of input that fact-checkers get wrong, through the real models. Model-labelled."""

import json
from pathlib import Path

import pytest

from factstream.language.edits import apply_edits
from factstream_schemas import Message

FOLDER = Path(__file__).with_name("pitfalls")
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_bytes().splitlines()]
CORPUS = [json.loads(line) for line in (FOLDER / "corpus.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
async def test_pitfall(indexed_checker, case):
    checker = indexed_checker.with_settings(correct="corrected_has" in case)
    verdict, *corrections = await checker.check(Message(**case))

    assert verdict.label in case["accept"], verdict.sentences[-1]
    passages = {passage["id"]: passage["text"] for passage in case.get("evidence", CORPUS)}
    for sentence in verdict.sentences:
        assert case["text"][sentence.start : sentence.end] == sentence.text
        assert sentence.evidence or sentence.label not in ("refuted", "supported")
        assert all(citation.quote in passages[citation.id] for citation in sentence.evidence)
    if "corrected_has" in case:
        [correction] = corrections
        assert case["corrected_has"] in (correction.corrected_text or ""), correction.sentences
        edits = [edit for sentence in correction.sentences for edit in sentence.edits]
        assert apply_edits(case["text"], edits) == correction.corrected_text
