"""What a repeat reuses, and what it never does, with the real models."""

import asyncio
from datetime import UTC, datetime

import pytest

from factstream.engines.usage import count_model_inputs
from factstream.evaluate.hiding import HidingStore
from factstream.evidence.build import build_index
from factstream.language.edits import apply_edits
from factstream_schemas import Message, Passage

FALSE = "The Eiffel Tower is in Rome."


@pytest.fixture
def fresh(indexed_checker):
    """At a fixed time, since nothing is reused once the hour has turned."""
    return indexed_checker.with_settings().as_of(datetime.now(UTC))


async def nli_inputs(work):
    with count_model_inputs() as counts:
        await work
    return counts["nli"]


async def test_a_repeat_has_its_own_record_and_needs_no_model(fresh):
    first = await fresh.check(Message(id="a", text=FALSE))
    with count_model_inputs() as counts:
        second = await fresh.check(Message(id="b", text=FALSE, metadata={"n": 2}))
    assert not counts
    assert [record.sentences for record in first] == [record.sentences for record in second]
    assert [(record.message_id, record.metadata) for record in second] == [("b", {"n": 2})] * 2
    assert second[1].verdict_id == second[0].id != first[0].id


async def test_a_claim_is_reused_in_another_message_at_its_own_offsets(fresh):
    await fresh.check(FALSE)
    text = f"🙂 What a day! {FALSE}"
    with count_model_inputs() as counts:
        verdict, correction = await fresh.check(text)
    assert counts["nli"] == 1, "only its stance"
    refuted, [fix] = verdict.sentences[-1], correction.sentences
    assert text[refuted.start : refuted.end] == text[fix.start : fix.end] == FALSE
    assert apply_edits(text, fix.edits) == "🙂 What a day! The Eiffel Tower is in Paris."


async def test_repeats_in_flight_share_one_computation(fresh):
    alone = await nli_inputs(fresh.with_settings().verify(FALSE))

    async def together():
        await asyncio.gather(*(fresh.verify(FALSE + " #news" * n) for n in range(8)))

    stances = 8 - 1  # Each message has its own.
    assert await nli_inputs(together()) - stances == alone > 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"text": "Mars has two moons."}, {"text": "Mars has five moons."}),
        ({"text": "The Eiffel Tower is in Paris."}, {"text": "The Eiffel Tower is not in Paris."}),
        (
            {"text": "It has two moons.", "prompt": "Tell me about Mars."},
            {"text": "It has two moons.", "prompt": "Tell me about Venus."},
        ),
        ({"text": FALSE, "evidence": [Passage(text=FALSE)]}, {"text": FALSE}),
        ({"text": "Mars has two moons."}, {"text": "Mars has two moons.", "evidence": []}),
    ],
    ids=["number", "negation", "referent", "after a context", "before a context"],
)
async def test_a_changed_claim_is_checked_anew(fresh, first, second):
    assert (await fresh.verify(Message(**first))).label == "supported"
    assert (await fresh.verify(Message(**second))).label != "supported"


async def test_another_time_or_hidden_evidence_is_checked_anew(checker, real_embedder, tmp_path):
    text = "The mayor of Lyon is Gérard Collomb."
    await build_index(tmp_path, [Passage(id="d", text=text, date="2015-06-01")], real_embedder)
    live = checker.with_settings(index=tmp_path)
    then, later = (Message(text=text, created_at=day) for day in ("2015-07-01", "2024-07-01"))
    assert (await live.verify(then)).label == "supported"
    assert (await live.verify(later)).sentences[0].reason == "stale_evidence"
    hiding = live.with_evidence(HidingStore(live.evidence_store, ["d"]))
    assert (await hiding.verify(then)).sentences[0].reason == "no_evidence"


async def test_an_update_keeps_the_findings_that_it_cannot_affect(checker, real_embedder, tmp_path):
    async def index(**texts):
        passages = [Passage(id=id_, text=text) for id_, text in texts.items()]
        await build_index(tmp_path, passages, real_embedder)

    mars, bees = "Mars has two moons.", "Bees make honey."
    await index(mars=mars, bees=bees)
    live = checker.with_settings(index=tmp_path, search_depth=1).as_of(datetime.now(UTC))
    before = [await live.verify(text) for text in (mars, bees)]
    await index(mars="Mars has five moons.")
    with count_model_inputs() as counts:
        kept = await live.verify(bees)
    assert set(+counts) == {"embed"}
    assert kept.sentences == before[1].sentences
    assert kept.provenance != before[1].provenance
    assert (before[0].label, (await live.verify(mars)).label) == ("supported", "refuted")


async def test_it_can_be_turned_off(fresh):
    forgetful = fresh.with_settings(cache_megabytes=0)
    await forgetful.verify(FALSE)
    assert await nli_inputs(forgetful.verify(FALSE)) > 0
