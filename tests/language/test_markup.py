import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.language.markup import find_sentences, plain_wording
from factstream.language.sentences import split_sentences

PIECES = [
    *["The tower is tall", "it is 3.5 m", "Dr. Who", "é", "中文。", "🙂", "\u200d", "\0", "\x0b"],
    *[
        ". ",
        "! ",
        "?",
        " ",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        "\t",
        "\u2028",
        "C\xa0.",
        '"',
        "(",
        ")",
        ": ",
    ],
    *["**", "_", "`", "```", "- ", "> ", "## ", "| a | b |", "|---|---|", "[^1^]", "1. "],
    *["https://example.com/a.b?c=1", "#tag", "@user", "[a](b)", "~~", "&amp;", "<b>"],
]
markdown = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def texts(text):
    return [sentence.span.of(text) for sentence in find_sentences(text)]


@given(markdown | st.text())
def test_sentences_are_in_order_and_leave_out_no_letter(text):
    position, between = 0, ""
    for sentence in find_sentences(text):
        assert position <= sentence.span.start < sentence.span.end <= len(text)
        between += text[position : sentence.span.start]
        position = sentence.span.end
    assert not any(map(str.isalpha, between + text[position:]))


@given(markdown | st.text())
def test_prose_spans_cover_all_but_white_space(text):
    joined = "".join(span.of(text) for span in split_sentences(text))
    assert "".join(joined.split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Li paid $3.50 in the U.S. today. Fine.",
            ["Dr. Li paid $3.50 in the U.S. today.", "Fine."],
        ),
        ("rome is big\nparis is bigger", ["rome is big", "paris is bigger"]),
        ("The tower stands in\nParis.", ["The tower stands in\nParis."]),
        ("1. One thing\r\n2. Another", ["One thing", "Another"]),
        ("**It is tall.** It is old.", ["**It is tall.**", "It is old."]),
        ("It is tall.[^1^] It is old.", ["It is tall.[^1^]", "It is old."]),
        ("Rome is big 😂 Paris is bigger", ["Rome is big 😂", "Paris is bigger"]),
        ("Call `a. B()` first.", ["Call `a. B()` first."]),
        ("🙂🙂 Hi. See https://a.org/x.y?z=1 now.", ["🙂🙂 Hi.", "See https://a.org/x.y?z=1 now."]),
    ],
)
def test_boundaries(text, expected):
    assert texts(text) == expected


def test_blocks_have_their_kinds_and_rows_become_statements():
    text = "# Towers\n\n| Name | Height |\n|--|--|\n| Skytree | 634 m |\n\n```\nx = 1. y\n\nz\n```"
    assert [(s.kind, s.plain) for s in find_sentences(text)] == [
        ("heading", "Towers"),
        ("table_header", "| Name | Height |"),
        ("table_row", "The height of Skytree is 634 m."),
        ("code", ""),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("@a @b It is in **[Rome](http://x.y)** [^2^]. #travel #wow", "It is in Rome."),
        ("It is in ~~Rome~~ Paris 🗼 https://x.y/z", "It is in Paris"),
        ("The tower is in #Rome #travel", "The tower is in Rome"),
        ("@NASA landed 2*3*4 rovers on #Mars", "@NASA landed 2*3*4 rovers on Mars"),
        ("#Garlic cures flu &amp; colds", "Garlic cures flu & colds"),
    ],
)
def test_plain_wording(source, expected):
    assert plain_wording(source) == expected


def test_a_text_of_many_windows_is_split_like_its_parts():
    sentences = [
        f'Dr. Lee said "It is {n}.5 m. It is tall." in the U.S. office.' for n in range(900)
    ]
    sentences[300] = "This one " + "goes on and " * 2000 + "ends."
    text = " ".join(sentences)
    assert [sentence.span.of(text) for sentence in find_sentences(text)] == sentences


def test_one_huge_sentence_keeps_its_wording():
    text = "It has **bold** words, " * 1000 + "and ends."
    (sentence,) = find_sentences(text)
    assert sentence.plain.replace("*", "") == text.replace("*", "")


def test_a_table_ends_at_a_blank_line_or_another_block():
    table = "| a | b |\n| - | - |\n| c | d |\nshort\n"
    for ending, kind in [("\nAfter.", "prose"), ("# After", "heading"), ("- After.", "prose")]:
        kinds = [sentence.kind for sentence in find_sentences(table + ending)]
        assert kinds == ["table_header", "table_row", "table_row", kind]
