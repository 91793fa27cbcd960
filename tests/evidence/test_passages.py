from hypothesis import given
from hypothesis import strategies as st

from factstream.evidence.passages import MAX_PASSAGE_CHARACTERS, split_passages

PIECES = [
    "The cat sat. ",
    "Dr. Who",
    " ",
    "\n\n",
    "\r\n",
    "😀",
    "é",
    '"',
    "(",
    "; ",
    "x" * 30,
    "。",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=60).map("".join),
    st.integers(2, 80),
)
def test_passages_keep_every_character_in_order_and_within_the_limit(text, limit):
    passages = [span.of(text) for span in split_passages(text, limit)]
    assert all(0 < len(passage) <= limit and passage == passage.strip() for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_a_document_of_240_words_stays_in_one_piece():
    text = "Their survey found lower values across seven coastal study sites. " * 24
    assert [span.of(text) for span in split_passages(text)] == [text.strip()]


def test_a_long_document_is_cut_between_sentences_into_even_parts():
    text = " ".join(f"Dr. Lee counted {number} birds on the lake." for number in range(50))
    first, second = (span.of(text) for span in split_passages(text))
    assert first.endswith("lake.") and second.startswith("Dr. Lee")
    assert abs(len(first) - len(second)) < 100


def test_text_with_no_punctuation_is_cut_between_words():
    text = "never ending words " * 1000
    passages = [span.of(text) for span in split_passages(text)]
    assert " ".join(passages) == text.strip()
    assert max(map(len, passages)) <= MAX_PASSAGE_CHARACTERS
