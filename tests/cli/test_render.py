from factstream.cli.render import render
from factstream_schemas import (
    Citation,
    Correction,
    Edit,
    SentenceCorrection,
    SentenceVerdict,
    Verdict,
)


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


def test_a_withheld_correction_says_why():
    shown = render([correction(corrected_text=None, reason="not_entailed")]).plain
    assert "no correction (not entailed): The Louvre is in Rome." in shown


def test_hostile_text_stays_text():
    hostile = "\x1b[2J\x9b\r\u202e[bold]:smile:\nSUPPORTED  p2"
    shown = render([refuted(hostile, hostile, quote=hostile, id=hostile)]).plain
    assert not set(shown) & set("\x1b\x9b\r\u202e")
    assert "[bold]:smile:" in shown
    assert len([line for line in shown.splitlines() if not line.startswith(" ")]) == 1
