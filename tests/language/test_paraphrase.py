import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.engines.llm.chat import as_data
from factstream.language.en.paraphrase import covers, is_restatement, occurs

CONTEXT = "Marie Curie, Apple, Brazil and Italy in 1889. Is Sydney the capital of Australia?"


@pytest.mark.parametrize(
    ("sentence", "rewrite", "faithful"),
    [
        ("She won in 1903.", "Marie Curie won in 1903.", True),
        ("Her husband died in 1906.", "Marie Curie's husband died in 1906.", True),
        ("The company makes phones.", "Apple makes phones.", True),
        ("Born: 1867", "Marie Curie was born in 1867.", True),
        ("No.", "Sydney is not the capital of Australia.", True),
        ("She didn't win.", "Marie Curie did not win.", True),
        ("Curie won a prize.", "Marie Curie won a prize.", True),
        ("The capital is large.", "The capital of Italy is large.", True),
        ("Apple made phones.", "Apple made phones in 1889.", False),
        ("No.", "Sydney is the capital of Australia.", False),
        ("She won in 1903.", "Marie Curie lost in 1903.", False),
        ("She won in 1903.", "Marie Curie won.", False),
        ("She won in 1903.", "Marie Curie did not win in 1903.", False),
        ("She may have won.", "Marie Curie won.", False),
        ("Critics say that she cheated.", "Marie Curie cheated.", False),
        ("She died before 1940.", "Marie Curie died in 1940.", False),
        ("She almost died.", "Marie Curie died.", False),
        ("She was the president of Italy.", "Marie Curie is the president of Italy.", False),
        ("Brazil beat Italy there.", "Italy beat Brazil.", False),
        ("The husband of Marie Curie died in 1906.", "Marie Curie died in 1906.", False),
        ("She is the president.", "Marie Curie is Apple.", False),
    ],
)
def test_a_restatement_keeps_the_meaning(sentence, rewrite, faithful):
    assert is_restatement(rewrite, sentence, CONTEXT) is faithful


@pytest.mark.parametrize(
    ("joint", "covered"),
    [("and", True), ("before", False), ("because", False), ("and only", False)],
)
def test_parts_cover_a_claim_only_with_what_joins_them(joint, covered):
    parts = ["The ship sank.", "Amundsen reached the pole."]
    assert covers(parts, f"The ship sank {joint} Amundsen reached the pole.") is covered


def test_an_owner_occurs_in_its_possessive():
    assert occurs("Australia", "Australia’s capital is Sydney.")


@given(st.lists(st.from_regex(r"[A-Za-zéø]{1,8}", fullmatch=True), min_size=1), st.data())
def test_any_run_of_a_texts_words_occurs_in_it(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    assert occurs(" ".join(words[start : start + 3]).upper(), ", ".join(words))


@given(st.lists(st.text(st.sampled_from('<>[]/|\\"sINSTu0\n é'))))
def test_data_reads_back_unchanged_and_holds_no_control_token(texts):
    data = as_data({"texts": texts})
    assert json.loads(data) == {"texts": texts}
    assert not any(start in data for start in ("<", "[I", "[/", "[|"))
