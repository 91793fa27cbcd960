import pytest

from factstream.evidence.protocols import Hit
from factstream.verify.premises import rank
from factstream.verify.relations import informed_contradiction, may_be_another_occasion
from factstream.verify.subject import is_same_subject


class AllRelevant:
    async def relevance(self, pairs):
        return [5.0] * len(pairs)


async def premises(title, text):
    return await rank("claim", [Hit("d", title, text, None, None, "index")], AllRelevant())


@pytest.mark.parametrize(
    ("claim", "title", "text", "same"),
    [
        ("Curie was born in Rome.", "Marie Curie", "She was born in Warsaw.", True),
        ("Marie Curie was born in Rome.", "", "Curie was born in Warsaw.", True),
        ("The eiffel tower is in rome", "Eiffel Tower", "It is in Paris.", True),
        ("Apple makes cars.", "Apple Inc.", "It makes phones.", True),
        ("Pierre Curie was born in Paris.", "Marie Curie", "She was born in Warsaw.", False),
        ("Curie's husband was born in Paris.", "Marie Curie", "She was born in Warsaw.", False),
        ("Virginia joined in 1788.", "West Virginia", "It left Virginia in 1863.", False),
        ("Toy Story came out in 1995.", "Toy Story 3", "It came out in 2010.", False),
        ("George W. Bush was born in 1946.", "George H. W. Bush", "He was born in 1924.", False),
        ("The film came out in 1995.", "Jaws", "The film came out in 1975.", False),
    ],
)
async def test_the_same_subject_test(claim, title, text, same):
    [premise] = await premises(title, text)
    assert is_same_subject(claim, premise) is same


@pytest.mark.parametrize(
    ("text", "asserted"),
    [
        ('"Garlic cures flu." That is false.', '"Garlic cures flu." That is false.'),
        ("Myth: Bats are blind. Can they see?", "Myth: Bats are blind."),
        ("Posts claim that bats are blind. Bats fly.", "Bats fly."),
        (
            "Paris is big. This is not the case for Albi.",
            "Paris is big. This is not the case for Albi.",
        ),
    ],
)
async def test_a_premise_holds_what_the_passage_itself_asserts(text, asserted):
    [premise] = await premises("", text)
    assert premise.body == asserted
    assert all(citation.quote in text for citation in premise.citations())


def test_a_second_value_counts_for_more_where_there_can_be_only_one():
    assert informed_contradiction("It flows into the Nile.", "It flows into the Po.", 0.2) > 0.9
    assert informed_contradiction("It flows past Turin.", "It flows past Cremona.", 0.2) == 0.2


def test_one_occasion_does_not_rule_out_another():
    assert may_be_another_occasion("Curie won a prize in 1911.", "Curie won a prize in 1903.")
    assert not may_be_another_occasion("Curie won the prize in 1911.", "Curie won it in 1903.")
