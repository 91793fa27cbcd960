import pytest

from factstream.cli.render import render
from factstream_schemas import (
    Citation,
    Correction,
    Edit,
    LabelledSpan,
    Note,
    SentenceCorrection,
    SentenceVerdict,
    Verdict,
)
from monitor_rig import fact_check, matched, verdict


def refuted(before, sentence, quote="The Louvre is in Paris.", id="p1"):
    span = {"start": len(before), "end": len(before + sentence), "text": sentence}
    citation = Citation(id="d", title="Louvre", url=None, date=None, quote=quote, origin="index")
    return Verdict(
        id="v",
        message_id=id,
        text=before + sentence,
        label="refuted",
        counts={},
        sentences=[SentenceVerdict(**span, label="refuted", confidence=0.9, evidence=[citation])],
        provenance={},
    )


def correction(**sentence):
    span = {"start": 3, "end": 25, "text": "The Louvre is in Rome."}
    return Correction(
        id="c",
        message_id="p1",
        verdict_id="v",
        status="corrected",
        text="",
        corrected_text="",
        sentences=[SentenceCorrection(**span, **sentence)],
    )


def test_the_false_span_the_evidence_and_the_fix_are_legible_without_colour():
    fix = correction(
        corrected_text="The Louvre is in Paris.",
        edits=[Edit(start=20, end=24, replacement="Paris")],
    )
    assert render([refuted("😀! ", "The Louvre is in Rome."), fix]).plain.splitlines() == [
        "REFUTED  p1",
        "  | 😀! >>The Louvre is in Rome.<<",
        "  refuted (90% sure)",
        '    "The Louvre is in Paris." (Louvre)',
        "  correction",
        "    - The Louvre is in Rome.",
        "    + The Louvre is in Paris.",
    ]


def test_a_quote_of_several_paragraphs_stays_one_block():
    shown = render([refuted("", "It is in Rome.", quote="Louvre\n\nIt is in Paris.")]).plain
    assert shown.splitlines()[-2:] == ['    "Louvre', '     It is in Paris." (Louvre)']


def test_only_the_words_at_fault_are_marked():
    parts = [
        {"text": "😀 It is in Rome.", "spans": [LabelledSpan(start=11, end=15, label="refuted")]},
        {"text": "It is red.", "label": "not_enough_info"}
        | {"spans": [LabelledSpan(start=23, end=26, label="not_enough_info")]},
    ]
    shown = words(verdict("a", "😀 It is in Rome. It is red.", parts=parts))
    assert "| 😀 It is in >>Rome<<. It is [?red?]." in shown


def test_a_partial_correction_shows_its_fix_and_its_note():
    fix = correction(corrected_text="", edits=[Edit(start=3, end=25, replacement="")], removal=True)
    note = Note(text="It is\x1b in Paris.", title="Louvre", url="https://a.test/", date=None)
    fix.sentences += correction(corrected_text=None, reason="no_candidate", note=note).sentences
    shown = words(fix)
    assert "partly corrected (1 of 2 sentences) - The Louvre is in Rome. + (removed)" in shown
    assert shown.endswith("note: It is\\u001b in Paris. (Source: Louvre, https://a.test/)")


def test_a_withheld_correction_says_why():
    shown = render([correction(corrected_text=None, reason="not_entailed")]).plain
    assert "no correction (not entailed): The Louvre is in Rome." in shown


def test_hostile_text_stays_text():
    hostile = "\x1b[2J\x9b\r\u202e[bold]:smile:\nSUPPORTED  p2"
    shown = render([refuted(hostile, hostile, quote=hostile, id=hostile)]).plain
    assert not set(shown) & set("\x1b\x9b\r\u202e")
    assert "[bold]:smile:" in shown
    assert len([line for line in shown.splitlines() if not line.startswith(" ")]) == 1


def words(*records):
    return " ".join(render(records).plain.split())


def test_a_fact_check_that_refutes_is_shown_as_a_rating_and_not_as_a_quote():
    made = matched("p", "They chip us.", "refuted", fact_check())
    fix = correction(corrected_text="They do not.", evidence=made.sentences[0].evidence)
    shown = words(made, fix)
    assert shown.count("Vaccines contain microchips.") == 1
    assert (
        "Example Checks rated this claim 'Pants on Fire': \"Vaccines contain microchips.\" "
        "(No chips, 2026-02-11) https://checks.test/chips"
    ) in shown


def test_a_match_alone_is_context_and_leads_with_the_stance():
    unrated = fact_check("related", id="f2", rating=None, publisher=None)
    shown = words(matched("p", "Chips? No.", "not_checkworthy", fact_check("denies"), unrated))
    assert shown.startswith("NOTHING TO CHECK p | Chips? No. fact-checks (a match is only")
    assert "Denies a checked claim. Example Checks rated this claim 'Pants on Fire'" in shown
    assert "Related to a checked claim. A fact-checker checked this claim:" in shown


def test_a_publishers_text_stays_text_and_only_web_addresses_are_shown():
    fields = dict.fromkeys(["claim", "rating", "title", "publisher", "date"], "\x1b[2J\nREFUTED  q")
    match = fact_check(**fields, url="file:///x")
    shown = render([matched("p", "Hi.", "refuted", match)]).plain
    assert "\x1b" not in shown
    assert "file:" not in shown
    assert len([line for line in shown.splitlines() if not line.startswith(" ")]) == 1


@pytest.mark.parametrize(("score", "said"), [(0.499, "0.49: ungrounded"), (0.5, "0.50: grounded")])
def test_the_score_is_shown_for_a_message_with_its_own_context(score, said):
    assert f"score {said}" in words(verdict("a", "Hi.", score=score, provenance={"context": True}))
    assert "score" not in words(verdict("a", "Hi.", score=score))
