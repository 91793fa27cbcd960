import pytest

from factstream.language.en.clauses import split_clauses


@pytest.mark.parametrize(
    "clauses",
    [
        (
            "Curie, who was born in Warsaw, won a prize.",
            "Curie was born in Warsaw.",
            "Curie won a prize.",
        ),
        (
            "Curie, a physicist, did not visit Peru.",
            "Curie was a physicist.",
            "Curie did not visit Peru.",
        ),
        (
            "The ship sank in 1915 and was raised in 1920.",
            "The ship sank in 1915.",
            "The ship was raised in 1920.",
        ),
        (
            "In 1990, Bonn was a capital, and the Wall was open.",
            "In 1990, Bonn was a capital.",
            "In 1990, the Wall was open.",
        ),
        ("Obama beat a senator, and he died.", "Obama beat a senator.", "He died."),
        ("Mars may hold water; it has two moons.", "Mars may hold water.", "Mars has two moons."),
        (
            "NASA says that Mars is cold, and Venus is hot.",
            "NASA says that Mars is cold.",
            "NASA says that Venus is hot.",
        ),
    ],
)
def test_clauses_keep_subject_negation_modality_and_attribution(clauses):
    assert split_clauses(clauses[0]) == list(clauses[1:])


@pytest.mark.parametrize(
    "sentence",
    [
        "Curie was a physicist and chemist.",
        "If Mars is wet, and Venus is cold, life is likely.",
        "It is a myth that Mars is hot, and Venus is cold.",
        "It is not true that Paris is in Peru and the Louvre is in Lima.",
        "Many believe the Earth is flat, and the Moon is made of cheese.",
        "The Earth is flat and is young, they say.",
        "No country borders Japan and is in Europe.",
        "The drug may lower fever and cause nausea.",
        "Curie met a man who lived in Peru and was a chemist.",
    ],
)
def test_what_is_not_asserted_alone_stays_whole(sentence):
    assert split_clauses(sentence) == [sentence]
