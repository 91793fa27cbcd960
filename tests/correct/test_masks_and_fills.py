import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.correct.maskers import choose_masks
from factstream.correct.settings import CorrectSettings
from factstream.engines.local.keyphrases import KeyBERTSelector
from factstream.language.en import fills, polarity
from factstream.language.en.phrases import phrase_at
from factstream.language.en.words import tokenize
from factstream.language.spans import Span

CLAIM = "Müller did not sell 1,200 cars in the U.S. on 5 May 2020."
EVIDENCE = "Müller sold 900 cars in Germany."


class RandomEmbedder:
    async def embed_passages(self, texts):
        vectors = np.array([np.random.default_rng(list(t.encode())).normal(size=8) for t in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


async def masks(claim, at_fault=(), protected=(), **settings):
    selector = KeyBERTSelector(RandomEmbedder())
    return await choose_masks(
        claim, EVIDENCE, at_fault, protected, CorrectSettings(**settings), selector
    )


async def masked(**settings):
    return [mask.of(CLAIM) for mask in await masks(CLAIM, **settings)]


def span(claim, part):
    return Span(claim.index(part), claim.index(part) + len(part))


async def test_numbers_dates_negations_and_names_can_be_masked():
    assert {"not", "1,200", "U.S.", "5 May 2020", "Müller"} <= set(await masked(max_masks=30))


async def test_masks_start_from_the_words_that_the_verdict_blames():
    found = await masked(at_fault=[span(CLAIM, "cars")], max_masks=3)
    assert found[0] == "cars" and len(found) == 3
    protected = [span(CLAIM, "Müller")]
    assert "Müller" not in await masked(at_fault=protected, protected=protected, max_masks=30)


async def test_the_other_maskers():
    assert await masked(masker="heuristic") == ["not", "1,200", "U.S.", "5 May 2020"]
    assert {"Müller", "1,200 cars", "not sell"} <= set(await masked(masker="entity"))
    assert len(await masked(masker="random")) == 2
    assert await masked(masker="random") == await masked(masker="random")


@pytest.mark.parametrize("alpha", [0.3, 0.7])
async def test_selection_follows_the_papers_equation(alpha):
    phrases = [f"phrase {n}" for n in range(20)]
    claim, *vectors = await RandomEmbedder().embed_passages([CLAIM, *phrases])
    chosen = [max(range(20), key=lambda n: vectors[n] @ claim)]
    while len(chosen) < 6:
        marginal = {
            n: alpha * vectors[n] @ claim
            - (1 - alpha) * max(vectors[n] @ vectors[c] for c in chosen)
            for n in range(20)
            if n not in chosen
        }
        chosen.append(max(marginal, key=marginal.get))
    selected = await KeyBERTSelector(RandomEmbedder()).select(CLAIM, phrases, 6, alpha)
    assert set(selected) == {phrases[n] for n in chosen}


@given(
    st.lists(
        st.sampled_from([*CLAIM.split(), "🙂", "(", "'s", "is", "20th", "1990s", "$5", "-3"])
    ).map(" ".join),
    st.sampled_from(["diversity", "entity", "heuristic", "random"]),
)
async def test_every_mask_is_a_span_that_can_be_filled(claim, masker):
    found = await masks(claim, masker=masker, max_masks=4)
    assert len(found) <= 4
    for mask in found:
        assert 0 <= mask.start < mask.end <= len(claim)
        for fill in fills.from_evidence(claim, phrase_at(claim, mask), EVIDENCE):
            assert fill.text.startswith(fill.before) and claim[mask.end :] in fill.after
            assert fills.Suitability(claim, EVIDENCE)(fill)["evidence"] == 1
    for fill in fills.from_polarity(claim, f"{claim} not"):
        assert fill.text != claim


def offered(claim, part, evidence):
    mask = phrase_at(claim, span(claim, part))
    return [fill.text for fill in fills.from_evidence(claim, mask, evidence)]


@pytest.mark.parametrize(
    ("claim", "part", "expected"),
    [
        ("It is a Polish film.", "Polish", "It is an Indian film."),
        ("It is an Irish film.", "Irish", "It is a European film."),
        ("It is in the Andes.", "Andes", "It is in Italy."),
        ("It is in Peru.", "Peru", "It is in the Alps."),
        ("It opened in 1990.", "1990", "It opened in 1975."),
        ("It has a five-year lease.", "five", "It has a two-year lease."),
    ],
)
def test_the_evidences_words_are_offered_with_the_article_that_suits_them(claim, part, expected):
    evidence = "Italy is in the Alps. It had European or Indian films in the 1975 two-year plan."
    assert expected in offered(claim, part, evidence)


def test_a_fill_neither_repeats_the_claim_nor_cuts_a_name():
    found = offered("Disney released Jaws.", "Disney", "Fox 2000 Pictures released Jaws.")
    assert "Fox 2000 Pictures released Jaws." in found
    assert not {"Pictures released Jaws.", "Jaws released Jaws."} & set(found)


def test_a_models_verb_takes_the_masked_ones_form():
    claim = "Jaws lowers the pulse."
    mask = phrase_at(claim, span(claim, "lowers"))
    assert fills.from_word(claim, mask, "raise", "opposite").text == "Jaws raises the pulse."


@pytest.mark.parametrize(
    ("negative", "affirmative"),
    [
        ("The club did not win any cups, yet it grew.", "The club won cups, yet it grew."),
        ("The club has not yet won a cup.", "The club has won a cup."),
        ("The drug is not approved yet it is sold.", "The drug is approved yet it is sold."),
        ("The plan does not cover drops at any time.", "The plan covers drops at any time."),
    ],
)
def test_only_a_word_that_needs_the_negation_goes_with_it(negative, affirmative):
    assert [fill.text for fill in fills.from_polarity(negative, "")] == [affirmative]


def test_only_a_word_that_the_evidence_denies_is_negated():
    evidence = "The plan does not cover drops."
    [fill] = fills.from_polarity("The plan covers drops.", evidence)
    assert fill.text == "The plan does not cover drops."
    assert not fills.from_polarity("The plan costs $5.", evidence)


@pytest.mark.parametrize(
    ("affirmative", "negative"),
    [
        ("The Nile flows north.", "The Nile does not flow north."),
        ("Curie won a prize.", "Curie did not win a prize."),
        ("Mars has moons.", "Mars does not have moons."),
        ("Mars is red.", "Mars is not red."),
        ("Bats can see.", "Bats cannot see."),
    ],
)
def test_negation_is_added_and_removed(affirmative, negative):
    assert polarity.negated(affirmative) == negative
    position = next(n for n, token in enumerate(tokenize(negative)) if token.is_negation)
    assert polarity.affirmed(negative, position) == affirmative
