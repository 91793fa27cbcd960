"""Kinds of input that fact-checkers get wrong, through the real models. Model-labelled."""

import json
from pathlib import Path

import pytest

from factstream.evidence.build import build_index
from factstream.language.edits import apply_edits
from factstream_schemas import Message, Passage

TESTS = Path(__file__).parent


def read(name, file):
    return [json.loads(line) for line in (TESTS / name / f"{file}.jsonl").read_bytes().splitlines()]


CASES = [(name, case) for name in ("pitfalls", "hazards") for case in read(name, "cases")]


@pytest.fixture(scope="module")
async def checkers(checker, indexed_checker, real_embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hazards")
    await build_index(folder, [Passage(**p) for p in read("hazards", "corpus")], real_embedder)
    return {"pitfalls": indexed_checker, "hazards": checker.with_settings(index=folder)}


@pytest.mark.parametrize(("name", "case"), CASES, ids=[f"{n}-{case['id']}" for n, case in CASES])
async def test_pitfall(checkers, name, case):
    checker = checkers[name].with_settings(correct="corrected_has" in case)
    verdict, *corrections = await checker.check(Message(**case))

    assert verdict.label in case["accept"], verdict.sentences[-1]
    passages = {
        passage["id"]: passage["text"] for passage in case.get("evidence", read(name, "corpus"))
    }
    for sentence in verdict.sentences:
        assert case["text"][sentence.start : sentence.end] == sentence.text
        assert sentence.evidence or sentence.label not in ("refuted", "supported")
        assert all(citation.quote in passages[citation.id] for citation in sentence.evidence)
    if "corrected_has" in case:
        [correction] = corrections
        assert case["corrected_has"] in (correction.corrected_text or ""), correction.sentences
        edits = [edit for sentence in correction.sentences for edit in sentence.edits]
        assert apply_edits(case["text"], edits) == correction.corrected_text
