"""What reaches the costly models, with the real ones. The cases are model-written."""

import pytest

from factstream.engines.local.decision import GENERIC_WEIGHTS, Decision
from factstream.engines.usage import count_model_inputs
from factstream.evidence.build import build_index
from factstream_schemas import Message, Passage

NOTICES = Passage(
    id="notices",
    title="Notices for residents",
    text="The lifts will be serviced in March, one at a time. Bicycles may not be left in the "
    "stairwell. Please sort glass by colour before you take it down. The roof garden closes at "
    "8 pm. Parcels are held at the front desk for a week. Dogs must be on a lead in the yard.",
)
CHATTER = ["ugh mondays 😩", "Ravi scored twice in the cup final.", "who wants tacos later"]


@pytest.fixture(scope="module")
async def notices(checker, real_embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notices")
    await build_index(folder, [NOTICES], real_embedder)
    return checker.with_settings(index=folder)


@pytest.mark.parametrize("post", CHATTER)
async def test_chatter_reaches_neither_the_reranker_nor_the_nli_model(notices, post):
    with count_model_inputs() as counts:
        verdict = await notices.verify(post)
    assert set(+counts) == {"embed"}
    assert verdict.label in ("not_checkworthy", "not_enough_info")


@pytest.mark.parametrize(
    "post", ["The roof garden closes at 11 pm.", "roof garden shuts at 11 lol"]
)
async def test_one_sentence_among_other_matters_is_still_read(notices, post):
    with count_model_inputs() as counts:
        await notices.verify(post)
    assert counts["nli"]


async def test_a_messages_own_evidence_is_always_ranked(notices):
    both = notices.with_settings(context_with_index=True)
    with count_model_inputs() as counts:
        await both.verify(Message(text=CHATTER[1], evidence=[Passage(text="Bees make honey.")]))
    assert counts["rerank"]


def test_other_models_have_no_triage():
    generic = Decision.model_validate_json(GENERIC_WEIGHTS.read_bytes())
    assert not generic.worth_searching.root and not generic.worth_reading.root
