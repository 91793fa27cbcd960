import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.language.edits import apply_edits, carry_over
from factstream.language.markup import plain_wording


@pytest.mark.parametrize(
    ("before", "after", "source", "expected"),
    [
        (
            "Curie died in 1950.",
            "Curie died in 1934.",
            "🙂 She  died in **1950**!",
            "🙂 She  died in **1934**!",
        ),
        ("It is in New York.", "It is in Paris.", "It is in *New* York.", "It is in *Paris*."),
        (
            "It is in Rome.",
            "It is in Oslo.",
            "It is in [Rome](http://a/Rome).",
            "It is in [Oslo](http://a/Rome).",
        ),
        ("It is not red.", "It is red.", "It is **not** red.", "It is red."),
        ("It is red.", "It is not red.", "It is _red_.", "It is not _red_."),
        ("IT IS IN ROME", "IT IS IN Oslo", "IT IS IN ROME", "IT IS IN OSLO"),
        ("Rome is in Rome.", "Rome is in Italy.", "Rome is in Rome.", "Rome is in Italy."),
    ],
)
def test_only_the_changed_words_change(before, after, source, expected):
    assert apply_edits(source, carry_over(before, after, source)) == expected


def test_a_change_to_words_that_the_source_lacks_has_no_place():
    assert carry_over("Curie died in 1934.", "Bohr died in 1934.", "She died in 1934.") is None


@given(st.data())
def test_a_carried_edit_gives_the_new_wording(data):
    words = data.draw(
        st.lists(
            st.sampled_from(["a", "tall", "Müller", "3.5", "not", "b", "c", "d"]),
            min_size=2,
            unique=True,
        )
    )
    marks = [data.draw(st.sampled_from(["", "**", "_"])) for _ in words]
    source = "🙂 " + " ".join(mark + word + mark for word, mark in zip(words, marks, strict=True))
    position = data.draw(st.integers(0, len(words) - 1))
    fill = data.draw(st.sampled_from([[], ["new"], ["two", "words"], ["more", words[position]]]))
    after = " ".join(words[:position] + fill + words[position + 1 :])

    edits = carry_over(" ".join(words), after, source)

    assert plain_wording(apply_edits(source, edits)) == after
    assert all(edit.start >= 1 for edit in edits)
