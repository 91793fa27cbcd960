import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.language.en.casing import in_sentence_case


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Vaccines Cause Autism in Sweden", "Vaccines cause autism in Sweden"),
        ("THE MMR VACCINE IS BANNED IN SWEDEN", "The MMR vaccine is banned in Sweden"),
        ("US grants are NEVER loans, says WHO.", "US grants are never loans, says WHO."),
        ("oslo is in norway", "Oslo is in Norway"),
        ("The Danube ends in the Black Sea.", "The Danube ends in the Black Sea."),
    ],
)
def test_capitals_are_left_to_names(text, expected):
    assert in_sentence_case(text) == expected


@given(st.text())
def test_only_the_case_changes(text):
    assert in_sentence_case(text).upper().casefold() == text.upper().casefold()
