import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.engines.local.elements import find_elements
from factstream.language.en.parts import split_parts
from factstream.language.en.words import tokenize


def hypotheses(claim):
    return list(dict.fromkeys(element.hypothesis for element in find_elements(claim)))


@pytest.mark.parametrize(
    "claims",
    [
        (
            "Curie, born in Vienna in 1867, won two Nobel Prizes.",
            "Curie was born in Vienna.",
            "Curie was born in 1867.",
            "Curie won two Nobel Prizes.",
        ),
        (
            "Founded in Oslo, the firm sells boats, nets and rope.",
            "The firm was founded in Oslo.",
            "The firm sells boats.",
            "The firm sells nets.",
            "The firm sells rope.",
        ),
        (
            "The drug may cause cramps and hives.",
            "The drug may cause cramps.",
            "The drug may cause hives.",
        ),
        (
            "According to NASA, the probe may reach Mars in 2031.",
            "According to NASA, the probe may reach Mars.",
            "According to NASA, the probe may reach Mars in 2031.",
        ),
    ],
)
def test_each_element_states_its_own_link(claims):
    assert hypotheses(claims[0]) == list(claims[1:])


@pytest.mark.parametrize(
    "claim",
    [
        "Curie did not win a prize in Sweden in 1905.",
        "Oslo is the largest city in Norway.",
        "Curie was the first woman in France with a chair.",
        "The ferry runs between Oslo and Kiel.",
        "You get a refund on the ticket when the ferry is late.",
        "The ferry sank near Kiel, police said.",
    ],
)
def test_nothing_is_cut_from_what_limits_it(claim):
    assert hypotheses(claim) == [claim]


WORDS = "Curie sells won born the a her 's nets Oslo 1867 in of with and , ( ) \" not which . 🙂"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=14).map(" ".join))
def test_parts_have_all_of_the_clauses_words_and_no_others(clause):
    def words(text):
        return {token.text for token in tokenize(text) if token.is_content}

    assert words(" ".join(part.statement for part in split_parts(clause))) == words(clause)
    find_elements(clause)
