import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.evaluate.correction_measures import same_text
from factstream.evaluate.sari import sari

WRONG = "The tower was built in 1920 by a French firm ."
RIGHT = WRONG.replace("1920", "1889")
texts = st.lists(st.sampled_from("abcd"), max_size=9).map(" ".join)


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        (WRONG, RIGHT, 100),
        (RIGHT, RIGHT, 33.33),
        (WRONG, WRONG, 27.57),
        (WRONG, WRONG.replace("1920", "1950"), 66.67),
        (WRONG, RIGHT.upper(), 100),
    ],
)
def test_sari_gives_the_reference_values(source, output, expected):
    assert 100 * sari(source, output, RIGHT) == pytest.approx(expected, abs=0.005)


def test_a_repeated_word_is_half_kept_when_one_of_two_goes():
    # Unigrams: keep has precision 1 and recall (1/2 + 1) / 2. Bigrams: 1 and 1/2. Nothing else.
    assert sari("a b a", "a b", "a b a") == pytest.approx((6 / 7 + 2 / 3) / 12)


@given(texts, texts, texts)
def test_sari_stays_between_0_and_1(source, output, reference):
    assert 0 <= sari(source, output, reference) <= 1


@pytest.mark.parametrize(
    ("output", "matches"),
    [
        ("it is  in PARIS", True),
        (" It is in Paris .\n", True),
        ("It is in Paris!", False),
        ("It is, in Paris.", False),
        ("It is in the Paris.", False),
    ],
)
def test_exact_match_forgives_only_case_spaces_and_the_full_stop(output, matches):
    assert same_text(output, "It is in Paris.") is matches
