import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.language.en.words import tokenize
from factstream.language.spans import Span
from factstream.verify.faults import blamed, spans_at_fault
from factstream.verify.steps import Finding
from factstream_schemas import Citation, Label, Message

BEFORE = "Hi 🙂. "


def marked(sentence, claim, words=(), label=Label.REFUTED, quote=None):
    faults = blamed(claim, [token for token in tokenize(claim) if token.text in words])
    cited = Citation(id="a", title="", url=None, date=None, quote=quote or "", origin="index")
    finding, text = Finding(label, citations=(cited,), faults=faults), BEFORE + sentence
    spans = spans_at_fault(finding, claim, text, Span(len(BEFORE), len(text)))
    assert all(span.label is label for span in spans)
    return [text[span.start : span.end] for span in spans]


@pytest.mark.parametrize(
    ("sentence", "claim", "words", "expected"),
    [
        ("She was born in **Vienna**.", "Curie was born in Vienna.", ["Vienna"], ["Vienna"]),
        ("She was born in Vienna.", "Marie Curie was born in Vienna.", ["Curie"], ["She"]),
        ("It shuts at 5 PM.", "It shuts at 17:00.", ["17:00"], ["5 PM"]),
        ("Ask the Bank of Peru.", "Ask the Bank of Peru.", ["Bank", "Peru"], ["Bank of Peru"]),
        ("Two ferries sank here.", "Two ferries sank here.", ["Two", "here"], ["Two", "here"]),
        ("Yes.", "Sydney is the capital.", ["Sydney"], ["Yes"]),
    ],
)
def test_faults_are_found_in_the_authors_own_words(sentence, claim, words, expected):
    assert marked(sentence, claim, words) == expected


def test_with_no_words_named_those_that_the_quote_lacks_are_marked():
    claim = "Curie was born in Vienna."
    assert marked(claim, claim, quote="Curie was born in Warsaw.") == ["Vienna"]
    assert marked(claim, claim, label=Label.NOT_ENOUGH_INFO) == [claim]
    assert marked(claim, claim, label=Label.SUPPORTED) == []


TEXTS = st.lists(st.sampled_from(["a", "İß", "**b**", "é́", "[c](d)", "🙂", "9", ","]), min_size=1)


@given(TEXTS.map(" ".join), TEXTS.map(" ".join), st.sets(st.sampled_from(["a", "b", "9", "İß"])))
def test_spans_are_in_order_inside_their_sentence(sentence, claim, words):
    found, rest = marked(sentence, claim, words), sentence
    assert found
    for part in found:
        _, there, rest = rest.partition(part)
        assert there


CURIE = "Marie Curie was born in Warsaw in 1867. She won two Nobel Prizes."


@pytest.mark.parametrize("routing", ["direct", "element"])
async def test_the_real_models_blame_only_the_birthplace(checker, routing):
    text = "Curie, born in Vienna in 1867, won two Nobel Prizes."
    message = Message(text=text, evidence=[CURIE])
    [sentence] = (await checker.with_settings(routing=routing).verify(message)).sentences
    assert [(text[s.start : s.end], s.label) for s in sentence.spans] == [("Vienna", "refuted")]
    if routing == "element":
        assert {element.tail: element.label for element in sentence.elements} == {
            "Vienna": "refuted",
            "1867": "supported",
            "two Nobel Prizes": "supported",
        }


async def test_a_detail_that_the_context_lacks_is_the_span(checker):
    text = "Curie won two Nobel Prizes, see https://example.org/curie for more."
    [sentence] = (await checker.verify(Message(text=text, evidence=[CURIE]))).sentences
    assert [text[s.start : s.end] for s in sentence.spans] == ["https://example.org/curie"]
