"""What the rules make of a message, before any model sees it."""

import pytest

from factstream.language.markup import find_sentences
from factstream.verify.screening import Candidate, screen

CAPITAL = "What is the capital of Australia?"


def refutable(text, prompt=None):
    """Return the claims that are checked whatever the evidence."""
    claims = [i.claim for i in screen(find_sentences(text), prompt) if isinstance(i, Candidate)]
    return [claim.text for claim in claims if not (claim.unclear or claim.unworthy)]


@pytest.mark.parametrize(
    ("prompt", "text", "invention"),
    [
        ("Isn't Paris the capital of France?", "Yes.", "Paris"),
        ("Is Paris the capital of France?", "No doubt whatsoever.", "Paris"),
        ("Is Pluto a planet?", "Yes and no.", "Pluto"),
        ("Who wrote Hamlet?", "# Hamlet\nShakespeare wrote it.", "wrote Hamlet"),
        ("Who wrote Hamlet? Who wrote Emma?", "1. Shakespeare\n2. Jane Austen", "wrote"),
        ("What are the planets?", "- Mercury\n- Venus", "planets"),
        (CAPITAL, "**Answer**\nIt is a city.", "capital"),
        (CAPITAL, "Sydney? No, Canberra.", "capital"),
        (None, "Obama is tall. I love Taylor Swift. She was born in 1989.", "Obama was"),
        (None, "## Mars\nIt is red.\n## The red spot\n- Diameter: 16,000 km", "Mars's"),
    ],
)
def test_no_claim_is_put_in_the_authors_mouth(prompt, text, invention):
    assert not [claim for claim in refutable(text, prompt) if invention in claim]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("lol mars is blue btw", "Mars is blue"),
        ("Yo-Yo Ma is a cellist.", "Yo-Yo Ma is a cellist."),
        ("OK Computer is an album.", "OK Computer is an album."),
        ("Tulsa is in OK.", "Tulsa is in OK."),
        ("Oranges contain vitamin C\xa0.", "Oranges contain vitamin C."),
        ("Before 1991: Lagos was the capital.", "Before 1991, Lagos was the capital."),
        ("1990: Germany has 79 million people.", "In 1990, Germany has 79 million people."),
        ("Curie is famous. She's won two prizes.", "Curie has won two prizes."),
        ("## Myths\n- Bats are blind.\n## Facts\n- Bats can see.", "Bats can see."),
        ("Myth:\nBats are blind.\nFact: Bats can see.", "Bats can see."),
    ],
)
def test_a_claim_keeps_its_meaning(text, claim):
    assert refutable(text)[-1] == claim


@pytest.mark.parametrize(
    "text",
    [
        "<think>Mars is blue.\n\nNo, wait.</think>\nMars is red.",
        "Mars is blue. No, wait.\n</think>Mars is red.",
    ],
)
def test_a_models_thinking_is_not_its_answer(text):
    assert refutable(text) == ["Mars is red."]
    assert refutable(text.partition("</think>")[0].replace("Mars", "<think>Mars", 1)) == []


@pytest.mark.parametrize(
    ("ending", "is_cut"),
    [("in 19…", True), ("in Pari...", True), ("in the...", True), ("in Paris...", False)],
)
def test_a_sentence_that_was_cut_off_cannot_be_refuted(ending, is_cut):
    assert bool(refutable(f"The Louvre opened {ending}")) is not is_cut


def test_thinking_may_come_anywhere_and_a_mention_of_its_tag_is_text():
    assert refutable("Mars is red.\n<think>Or blue.</think>\nIt is dry.")[-1] == "Mars is dry."
    assert refutable("Mars is blue. The </think> tag ends it.")[0] == "Mars is blue."
    assert refutable("The Louvre opened in 17…\nhttps://example.com/more") == []
