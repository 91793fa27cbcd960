"""Answers against their own context, through the real models. Model-labelled."""

import pytest

from factstream_schemas import Message

RULES = {
    "title": "Ferry rules",
    "text": "Tickets can be changed up to 3 hours before sailing. Do not leave pets in your car.",
    "date": "2019-05-01",
}
BOOKING = '{"ship": "Corvina", "cabin": "B12", "breakfast_included": false, "deck": null}'
FLEET = "| | Corvina | Petrel |\n|---|---|---|\n| Cars | 120 | 45 |\n| Cabins | 30 | 0 |"
FAQ = "Can I bring a bicycle? Yes.\nCan I pay in cash? No."
UNGROUNDED = ("not_enough_info", "refuted")


@pytest.mark.parametrize(
    ("prompt", "text", "context", "labels"),
    [
        (None, "You can change your ticket up to 3 hours before sailing.", RULES, ["supported"]),
        (None, "You can change your ticket up to 9 hours before sailing.", RULES, ["refuted"]),
        (None, "Claim a refund within 50 days.", "Claim a refund within 20 days.", ["refuted"]),
        (None, "Never load more than 90 kg.", "The rack's limit is 30 kg.", ["refuted"]),
        (None, "Never load more than 30 kg.", "The rack's limit is 30 kg.", ["supported"]),
        ("What about my dog?", "It's fine to leave pets in your car.", RULES, ["refuted"]),
        ("Can you help?", "I've moved you to the evening sailing.", RULES, UNGROUNDED),
        ("Is there breakfast?", "Your booking includes breakfast.", BOOKING, ["refuted"]),
        ("Where do I sleep?", "You are in cabin B12 on the Corvina.", BOOKING, ["supported"]),
        ("How big is it?", "The Petrel carries 120 cars.", FLEET, ["refuted"]),
        ("Can I pay in cash?", "Yes.", FAQ, ["refuted"]),
        ("Can I bring a bicycle?", "Yes.", FAQ, ["supported"]),
        ("Is there a bar?", "Hi! The documents don't mention a bar.", FAQ, ["not_checkworthy"]),
        ("Whom do I call?", "Feel free to call 555-0100.", FAQ, UNGROUNDED),
        ("Sum up: The Petrel sank in May.", "The Petrel sank in May.", None, ["supported"]),
        (
            "How late can tickets be changed?",
            "The documents don't say how late tickets can be changed.",
            RULES,
            ["refuted"],
        ),
    ],
)
async def test_an_answer_is_held_to_its_context(checker, prompt, text, context, labels):
    message = Message(text=text, prompt=prompt, evidence=[context] if context else [])
    verdict = await checker.verify(message)

    assert verdict.label in labels, verdict.sentences
    assert verdict.provenance["context"] is True
    if verdict.label == "not_checkworthy":
        assert verdict.score is None
    else:
        assert (verdict.score >= 0.5) is (verdict.label == "supported")
    sources = [prompt or "", *(passage.text for passage in message.evidence)]
    for citation in (c for sentence in verdict.sentences for c in sentence.evidence):
        assert any(citation.quote in source for source in sources)
