"""The real models, with no index, find a reviewed claim's copies."""

import pytest

from factstream_schemas import Label

LEAD = "The Harwick reservoir has been contaminated with lead."
OPEN = "The Redford bridge reopened on Monday."
CLAIMS = {LEAD: Label.REFUTED, OPEN: Label.SUPPORTED}


@pytest.mark.parametrize(
    ("text", "copies"),
    [
        ("Good morning all. Lead has been found in the Harwick reservoir!", {1: LEAD}),
        ("It is a myth that the Harwick reservoir has been contaminated with lead.", {}),
        (f"{LEAD} That's what they claim, and it's a lie.", {}),
        ("The Denby reservoir has been contaminated with lead.", {}),
        ("On Monday the Redford bridge opened again.", {0: OPEN}),
        ("The Redford bridge reopened on Monday and collapsed an hour later.", {}),
    ],
)
async def test_only_a_post_that_asserts_the_claim_is_a_copy(checker, text, copies):
    found = await checker.find_copies(await checker.verify(text), CLAIMS)
    assert {place: claim for place, (claim, _) in found.items()} == copies


async def test_a_withdrawn_claim_has_no_copies(checker):
    verdict = await checker.verify(LEAD)
    assert await checker.find_copies(verdict, CLAIMS)
    assert not await checker.find_copies(verdict, {OPEN: Label.SUPPORTED})
