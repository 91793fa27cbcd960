import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.correct.maskers import choose_masks
from factstream.correct.settings import CorrectSettings
from factstream.engines.local.keyphrases import KeyBERTSelector
from factstream.language.en import fills, polarity
from factstream.language.en.words import tokenize
from factstream.language.spans import Span

CLAIM = "Müller did not sell 1,200 cars in the U.S. on 5 May 2020."
EVIDENCE = "Müller sold 900 cars in Germany."


class RandomEmbedder:
    async def embed_passages(self, texts):
        vectors = np.array([np.random.default_rng(list(t.encode())).normal(size=8) for t in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


async def masks(claim, **settings):
    selector = KeyBERTSelector(RandomEmbedder())
    return await choose_masks(claim, EVIDENCE, [], CorrectSettings(**settings), selector)


async def masked(**settings):
    return [mask.of(CLAIM) for mask in await masks(CLAIM, **settings)]


def span(claim, part):
    return Span(claim.index(part), claim.index(part) + len(part))


async def test_numbers_dates_negations_and_names_can_be_masked():
    assert {"not", "1,200", "U.S.", "5 May 2020", "Müller"} <= set(await masked(max_masks=30))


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
        for fill in fills.options(claim, mask, EVIDENCE):
            assert fill + claim[mask.end :] in fills.filled(claim, mask, fill, EVIDENCE)


@pytest.mark.parametrize(
    ("claim", "part", "fill", "expected"),
    [
        ("It is a Polish film.", "Polish", "Indian", "It is an Indian film."),
        ("It is an Irish film.", "Irish", "European", "It is a European film."),
        ("It is in the Andes.", "Andes", "Italy", "It is in Italy."),
        ("It is in Peru.", "Peru", "Alps", "It is in the Alps."),
        ("It is an old film.", "old", "", "It is a film."),
        ("It sank quickly.", "quickly", "", "It sank."),
    ],
)
def test_the_article_suits_the_fill(claim, part, fill, expected):
    assert fills.filled(claim, span(claim, part), fill, "Italy is in the Alps.") == expected


@pytest.mark.parametrize(
    ("claim", "part", "fill", "expected"),
    [
        ("Jaws came out in 1980.", "1980", "June 20, 1975", ["1975"]),
        ("Jaws came out in 1980.", "1980", "the past", []),
        ("Jaws came out in Peru.", "Peru", "Jaws", []),
        ("Jaws came out in Peru.", "Peru", "Chile", []),
        ("Jaws is a novel.", "novel", "event", []),
        ("Jaws lowers the pulse.", "lowers", "raise", ["raises"]),
    ],
)
def test_a_fill_is_of_the_masks_kind_and_says_something(claim, part, fill, expected):
    evidence = "Jaws opened in Canada on June 20, 1975."
    assert fills.admitted(claim, span(claim, part), fill, evidence) == expected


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
