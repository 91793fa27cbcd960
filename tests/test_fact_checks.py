"""Posts against published fact-checks, through the real models. Model-labelled."""

import pytest

from factstream.evidence.build import build_index
from factstream.evidence.protocols import FactCheck, Hit
from factstream.verify.rated_claims import rated_in
from factstream_schemas import Message, Passage

WELL = "The town of Marrow sold its drinking water to a mining company."
TOLL = "The Orla flood has killed more than 200 people so far."
CHECKS = [
    FactCheck("well", "Did Marrow sell its water?", WELL, rating="Pants on Fire", publisher="P"),
    FactCheck("owls", "", "Street lamps are making owls go blind.", rating="Missing context"),
    FactCheck("tram", "", "Tram rides in Velden are free for children.", rating="True"),
    FactCheck("toll", "", TOLL, date="2025-03-01", rating="False"),
    FactCheck("pier", "", "The Selby pier is made of oak.", rating="False"),
]
RATED = Passage(
    id="r", text="Claim: Kettles made in Dorn leak mercury.\nOur ruling: Four Pinocchios"
)


@pytest.fixture(scope="module")
async def matching(checker, real_embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks")
    pier = Passage(id="p", title="Selby pier", text="The Selby pier is made of oak.")
    await build_index(folder, [*CHECKS, pier, RATED], real_embedder)
    return checker.with_settings(index=folder)


async def test_only_the_sentence_that_asserts_a_false_claim_is_refuted(matching):
    verdict, correction = await matching.check(
        "Good morning all! Marrow has sold the town's drinking water to a mining firm 😡"
    )
    [match] = verdict.fact_checks
    assert (match.id, match.rating, match.publisher) == ("well", "Pants on Fire", "P")
    assert match.stance == "asserts"
    assert [sentence.label for sentence in verdict.sentences] == ["not_checkworthy", "refuted"]
    assert list(map(verdict.fact_check_for, verdict.sentences[1].evidence)) == [match]
    assert correction.status == "withheld" and not correction.sentences[0].evidence


@pytest.mark.parametrize(
    ("post", "stances"),
    [
        ("Marrow did not sell its drinking water to a mining company.", ["denies"]),
        (f"{WELL} That's a hoax, stop sharing it.", ["denies"]),
        ("Has anyone checked if Marrow sold its water to a mining company?", ["related"]),
        ("Street lamps are making owls go blind.", ["asserts"]),
        ("Lovely walk with the dog this morning.", []),
    ],
)
async def test_a_match_alone_accuses_nobody(matching, post, stances):
    verdict = await matching.verify(post)
    assert [match.stance for match in verdict.fact_checks] == stances
    assert verdict.label in ("not_enough_info", "not_checkworthy")


async def test_a_claim_posted_word_for_word_is_refuted_in_any_case(matching):
    assert (await matching.verify(WELL.replace(".", "!!"))).label == "refuted"
    assert (await matching.verify(WELL.upper())).label == "refuted"


async def test_an_operator_may_override_a_rating(matching):
    strict = matching.with_settings(ratings={"Missing context": "false"})
    assert (await strict.verify("Street lamps are making owls go blind.")).label == "refuted"


async def test_a_true_rating_supports_no_more_than_its_claim(matching):
    claim = "Tram rides in Velden are free for children"
    assert (await matching.verify(f"{claim}.")).label == "supported"
    assert (await matching.verify(f"{claim} and pensioners.")).label == "not_enough_info"


async def test_what_was_false_of_a_toll_may_have_come_true(matching):
    then, later = [
        await matching.verify(Message(text=TOLL, created_at=day))
        for day in ("2025-03-01T15:00:00Z", "2025-03-20")
    ]
    assert (then.label, later.label) == ("refuted", "not_enough_info")
    assert later.fact_checks[0].stance == "asserts"


async def test_a_document_that_disagrees_with_a_fact_check_stops_the_accusation(matching):
    [sentence] = (await matching.verify("The Selby pier is made of oak.")).sentences
    assert (sentence.label, sentence.reason) == ("not_enough_info", "conflicting_evidence")


async def test_a_message_with_its_own_evidence_is_not_matched(matching):
    assert not (await matching.verify(Message(text=WELL, evidence=[]))).fact_checks


async def test_a_document_that_only_rates_a_claim_refutes_whoever_asserts_it(matching):
    verdict = await matching.verify("Lovely weather today. Kettles made in Dorn leak mercury!")
    assert [sentence.label == "refuted" for sentence in verdict.sentences] == [False, True]
    assert [citation.quote for citation in verdict.sentences[1].evidence] == [RATED.text]
    for post in ("Kettles made in Dorn don't leak mercury.", "Kettles made in Dorn are red."):
        assert (await matching.verify(post)).label != "refuted"
    assert (await matching.verify("Dorn's kettles leak something.")).label != "supported"


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("Rumour: Owls swim.\r\n\r\nVerdict: Hoax. They cannot.", ["Owls swim."]),
        ("Claim: A.\nRating: True\nClaim: B.\nRating: False", ["B."]),
        ("Claim: Owls swim.\nRating: Missing context", []),
        ("Claim: Owls fly.\nMyth: Owls swim.", []),
        ("Claim: Refunds are on.\nDefault: false", []),
        ("Fact: Owls fly.\nVerdict: False", []),
        ("Claim: Owls swim.\nSource: a forum\nRating: False", ["Owls swim."]),
        ("Rating: True\nClaim: Owls fly.\n\nRating: False\nClaim: Owls swim.", []),
        ("Claim: Owls fly.\n\nRating: False\nClaim: Owls swim.", []),
    ],
)
def test_only_a_claim_with_its_own_false_rating_is_read_as_a_check(text, claims):
    passage = Hit("d", "", text)
    assert [check.text for check, truth in rated_in(passage, {}) if truth == "false"] == claims
