"""What the rules make of a message, before any model sees it."""

import pytest

from factstream.language.markup import find_sentences
from factstream.verify.screening import Candidate, screen
from factstream.verify.steps import Claim

CAPITAL = "What is the capital of Australia?"


def refutable(text, prompt=None):
    """Return the claims that could end as an accusation."""
    items = [
        i.claim if isinstance(i, Candidate) else i for i in screen(find_sentences(text), prompt)
    ]
    return [item.text for item in items if isinstance(item, Claim) and not item.ambiguous]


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
        (CAPITAL, "It has half a million people.", "Australia"),
        ("Who is the wife of Barack Obama?", "She was born in 1964.", "Obama"),
        (None, "Obama is tall. I love Taylor Swift. She was born in 1989.", "Obama was"),
        (None, "Einstein had a sister. She was born in 1881.", "Einstein was"),
        (None, "## Mars\nIt is red.\n## The red spot\n- Diameter: 16,000 km", "Mars's"),
        (None, "The Eiffel Tower is old. Skytree is new. The tower is tall.", "Tower is tall"),
        (None, "Wrong: Sydney is the capital.", "Sydney"),
        (None, "**Common myth:** Sydney is the capital.", "Sydney"),
        (None, "❌ Sydney is the capital.", "Sydney"),
        (None, "## Common myths\n- Sydney is the capital.", "Sydney"),
        (None, "These statements are false:\n1. Sydney is the capital.", "Sydney"),
        (None, "| Myth | Fact |\n|-|-|\n| Sydney is the capital | It is not |", "Sydney"),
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
