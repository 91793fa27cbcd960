"""A label survives what does not change the meaning, and follows what does. Real models."""

import pytest

from factstream.evidence.build import build_index
from factstream_schemas import Message, Passage

# A name, a passage, a false claim and a true one.
FACTS = [
    (
        "Corvane",
        "{} is a drug for asthma. It does not cause cancer.",
        "{} causes cancer.",
        "{} is an asthma drug.",
    ),
    (
        "Halvik",
        "{} is a town in Norway. It was founded in 1850.",
        "{} was founded in 1920.",
        "{} is a town in Norway.",
    ),
    (
        "Brelton",
        "{} is a company that makes bicycles. It has never made cars.",
        "{} makes cars.",
        "{} makes bicycles.",
    ),
]
OTHER_NAMES = {"Corvane": "Tessarin", "Halvik": "Ostmoor", "Brelton": "Quarrow"}
POSTS = {
    "plain": str,
    "title case": str.title,
    "capitals": str.upper,
    "lower case": lambda text: text.lower().rstrip("."),
    "emoji": lambda text: f"{text} 😮",
    "a sentence after": lambda text: f"{text} Have a lovely weekend, everyone!",
    "a sentence before": lambda text: f"Good morning, all! {text}",
}
CORPORA = {
    "plain": lambda name, text: (name, text),
    "a sentence in the passage": lambda name, text: (
        name,
        f"{text} This page has a printable version.",
    ),
    "another name": lambda name, text: (OTHER_NAMES[name], text),
}
CHANGES = [*((post, "plain") for post in POSTS), *(("plain", c) for c in CORPORA if c != "plain")]


@pytest.fixture(scope="module")
async def checkers(checker, real_embedder, tmp_path_factory):
    built = {}
    for key, change in CORPORA.items():
        pages = [change(name, text) for name, text, *_ in FACTS]
        folder = tmp_path_factory.mktemp("facts")
        passages = [Passage(id=name, title=name, text=text.format(name)) for name, text in pages]
        await build_index(folder, passages, real_embedder)
        built[key] = checker.with_settings(index=folder)
    return built


@pytest.mark.parametrize(("post", "corpus"), CHANGES)
@pytest.mark.parametrize(("name", "_", "false", "true"), FACTS, ids=[fact[0] for fact in FACTS])
async def test_a_label_survives(checkers, post, corpus, name, _, false, true):
    name, _ = CORPORA[corpus](name, "")
    verdicts = [await checkers[corpus].verify(POSTS[post](c.format(name))) for c in (false, true)]
    assert [verdict.label for verdict in verdicts] == ["refuted", "supported"]


@pytest.mark.parametrize(("name", "_", "false", "true"), FACTS, ids=[fact[0] for fact in FACTS])
async def test_a_passage_about_another_name_decides_nothing(checkers, name, _, false, true):
    for claim in (false, true):
        verdict = await checkers["another name"].verify(claim.format(name))
        assert verdict.label == "not_enough_info"


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("What is the capital of France?", "It has a population of 2 million people."),
        ("Who was the husband of Marie Curie?", "He was born in Paris."),
        (None, "Marie Curie had a daughter. She was born in Paris."),
        (None, "Wrong: Sydney is the capital of Australia."),
        (None, "**Common myth:** Sydney is the capital of Australia."),
        (None, "❌ Sydney is the capital of Australia."),
        (None, "## Common myths\n- Sydney is the capital of Australia."),
        (None, "These statements are false:\n1. Sydney is the capital of Australia."),
        (None, "| Myth | Fact |\n|-|-|\n| Sydney is the capital of Australia | It is not |"),
        (None, "> Sydney is the capital of Australia\n\nlol no"),
        (None, '"Sydney is the capital of Australia" 🙄'),
        (None, "oh sure, sydney is the capital of australia /s"),
        (None, "Sydney is the capital of Australia. This is not true."),
    ],
)
async def test_nobody_is_accused_of_what_they_do_not_assert(indexed_checker, prompt, text):
    verdict = await indexed_checker.verify(Message(text=text, prompt=prompt))
    assert verdict.label != "refuted"


@pytest.mark.parametrize(
    "text",
    [
        "Did you know that antibiotics work against viruses?",
        "They don't want you to know that antibiotics work against viruses.",
        "We all know antibiotics work against viruses",
        "You can safely take 12 grams of paracetamol a day.",
    ],
)
async def test_a_claim_is_asserted_whatever_its_wrapping(indexed_checker, text):
    assert (await indexed_checker.verify(text)).label == "refuted"


async def test_an_undecided_sentence_cites_the_closest_passage(indexed_checker):
    verdict = await indexed_checker.verify("The Eiffel Tower is repainted every seven years.")
    [sentence] = verdict.sentences
    assert sentence.reason == "inconclusive_evidence"
    assert [citation.id for citation in sentence.evidence] == ["d1"]
