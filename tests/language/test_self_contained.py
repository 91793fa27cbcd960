import pytest

from factstream.language.en.questions import statement_for
from factstream.language.en.references import Discourse


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("In which year was the tower completed?", "1925.", "The tower was completed in 1925."),
        ("When was the tower built?", "It was built in 1925.", None),
        ("Who wrote Hamlet?", "Charles Dickens", "Charles Dickens wrote Hamlet."),
        ("What's the capital of Peru?", "It's Lima.", "The capital of Peru is Lima."),
        ("How tall is the tower?", "500 metres", "The tower is 500 metres tall."),
        ("When did Marie Curie die?", "In 1934.", "Marie Curie died in 1934."),
        ("How many moons does Mars have?", "Three.", "Mars has three moons."),
        ("Which sea does the Nile flow into?", "The Red Sea.", "The Nile flows into the Red Sea."),
        ("Does coffee cause cancer?", "No, it doesn't.", "Coffee does not cause cancer."),
        ("Who wrote Hamlet?", "Sure!", None),
        ("Who wrote Hamlet?", "Great question.", None),
        ("Who wrote Hamlet?", "Shakespeare wrote it.", None),
        ("Why is Mars red?", "Iron.", None),
    ],
)
def test_a_bare_answer_becomes_a_statement(question, answer, statement):
    assert statement_for(question, answer) == statement


def read(*sentences, prompt=""):
    discourse = Discourse()
    discourse.introduce(prompt)
    return [discourse.read(sentence) for sentence in sentences][-1]


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (["Curie was born in Warsaw.", "In 1903, she won."], "In 1903, Curie won."),
        (["Curie was a chemist.", "She won.", "Her prize was big."], "Curie's prize was big."),
        (["The Nile is a long river.", "The river is in Africa."], "The Nile is in Africa."),
        (["Bats are mammals.", "They can fly."], "Bats can fly."),
        (["Bats are mammals.", "He can fly."], "He can fly."),
        (["Curie was a chemist.", "She won.", "He lost."], "He lost."),
        (["Mars is red.", "It is clear that dust rusts."], "It is clear that dust rusts."),
    ],
)
def test_subjects_are_named(sentences, expected):
    assert read(*sentences).text == expected


def test_the_prompt_supplies_a_subject():
    reading = read("It opened in 2012.", prompt="When did the Tokyo Skytree open?")
    assert reading.text == "The Tokyo Skytree opened in 2012."


def test_other_referents_are_kept_as_alternatives():
    reading = read("The Louvre is in Paris.", "It is a city.")
    assert reading.alternatives == ("Paris is a city.",)
