"""What the model is given to read is the source's own words, with those that explain them."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.evidence.protocols import Hit
from factstream.verify.premises import narrow, rank

FILLER = "The museum shop sells posters and books to many visitors every day. " * 6


class BySharedWords:
    async def relevance(self, pairs):
        return [len(set(a.split()) & set(b.split())) * 7.0 for a, b in pairs]


async def premises(claim, text):
    ranked = await rank(claim, [Hit("d", "", text, None, None, "index")], BySharedWords())
    return [await narrow(claim, premise, BySharedWords()) for premise in ranked]


PIECES = [
    *("Bats are blind.", "That is false.", "Myth: bats hear.", "Do bats see?", "No.", FILLER),
    *("It weighs 600 mg.", "Misinformation, however, spreads.", "\n", "\n\n", "> ", "é🙂", "## "),
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=20)).map(" ".join), st.sampled_from(PIECES)
)
def test_a_premise_holds_only_the_passages_own_words_in_order(text, claim):
    for premise in asyncio.run(premises(f"{claim} 1 g", text)):
        position = 0
        for citation in premise.citations():
            position = text.index(citation.quote, position) + len(citation.quote)
        assert premise.text == " ".join(citation.quote for citation in premise.citations())


@pytest.mark.parametrize(
    "unit",
    [
        "Does garlic cure flu in a week?\nNo.",
        "Claim: garlic cures flu in a week.\nRating: False",
        "Posts say garlic cures flu in a week. No trial has ever shown any such effect at all.",
        "Ginger is a root that many cooks use. It helps more than garlic in a week.",
    ],
)
async def test_a_sentence_keeps_the_neighbour_that_gives_it_its_meaning(unit):
    [premise] = await premises("garlic in a week", f"{FILLER}\n\n{unit}\n\n{FILLER}")
    assert unit in premise.text
    assert FILLER.strip() not in premise.text


async def test_a_list_item_keeps_its_lead_in():
    items = "- Bats are blind and cannot see anything at all by day.\n" * 6
    [premise] = await premises(
        "garlic cures flu", f"Common myths:\n{items}- garlic cures flu\n{items}"
    )
    assert premise.text.startswith("Common myths:")


async def test_a_table_row_keeps_its_header():
    rows = "".join(f"| Town{n} | {n} | {n} |\n" for n in range(20))
    table = f"| City | People | Area |\n|-|-|-|\n{rows}| Oslo | 700,000 | 454 |\n{rows}"
    [premise] = await premises("Oslo is small", table)
    assert premise.text.startswith("| City | People | Area | | Oslo | 700,000 | 454 |")
