"""The Checker's promises, with the real models."""

import pytest

from factstream import Checker
from factstream.checker.snapshots import HeldSnapshots
from factstream.evidence.build import build_index
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Message, Passage, Source, Verdict

FALSE = "The Eiffel Tower is in Rome."


def tower(city):
    return Passage(id="tower", title="Eiffel Tower", text=f"The Eiffel Tower is in {city}.")


async def test_records_carry_the_message_and_have_stable_ids(indexed_checker):
    message = Message(
        id="p1", text=f"🙂 Hello! {FALSE}", metadata={"a": 1}, created_at="2024-01-01"
    )
    source = Source(topic="posts", partition=3, offset=17)

    verdict, correction = await indexed_checker.check(message, source)

    assert verdict.counts == {"refuted": 1, "not_checkworthy": 1}
    assert verdict.provenance["index_version"]
    for record in (verdict, correction):
        assert (record.message_id, record.metadata, record.source) == ("p1", {"a": 1}, source)
        assert (record.text, record.created_at) == (message.text, "2024-01-01")
    assert correction.verdict_id == verdict.id == (await indexed_checker.verify(message)).id
    [sentence] = correction.sentences
    assert [(e.start, e.end, e.replacement) for e in sentence.edits] == [(32, 36, "Paris")]
    assert set(sentence.votes) == {"bm25", "dense"}, "a majority settles it"
    assert sentence.evidence[0].id == "d1"


async def test_with_no_source_a_claim_is_unchecked_and_its_own_evidence_is_enough(checker):
    [sentence] = (await checker.verify(FALSE)).sentences
    assert (sentence.label, sentence.reason) == ("unchecked", "no_evidence_source")
    [sentence] = (await checker.verify(Message(text=FALSE, evidence=[tower("Paris")]))).sentences
    assert (sentence.label, sentence.evidence[0].origin) == ("refuted", "context")


async def test_a_correction_sees_the_index_that_its_verdict_saw(checker, real_embedder, tmp_path):
    await build_index(tmp_path, [tower("Paris")], real_embedder)
    live = checker.with_settings(index=tmp_path)
    verdict = await live.verify(FALSE)
    await build_index(tmp_path, [tower("Rome")], real_embedder)
    assert (await live.verify(FALSE)).label == "supported"
    stored = Verdict.model_validate_json(verdict.model_dump_json())
    del verdict
    assert (await live.correct(FALSE, stored)).corrected_text == "The Eiffel Tower is in Paris."


def test_verdicts_that_are_never_corrected_hold_only_a_few_snapshots():
    held, snapshots = HeldSnapshots(), [object() for _ in range(20)]
    for number, snapshot in enumerate(snapshots):
        held.hold(f"first {number}", snapshot)
        held.hold(f"second {number}", snapshot)
    held.release("first 19")
    assert [held.get(f"first {n}") for n in range(20)] == [None] * 12 + snapshots[12:19] + [None]
    assert held.get("second 19") is snapshots[19]


async def test_a_fix_that_leaves_the_sentence_unproven_is_withheld(indexed_checker):
    _, correction = await indexed_checker.check("Mars has five moons, and Titan has lakes.")
    assert (correction.status, correction.reason) == ("withheld", "not_supported")
    assert correction.corrected_text is None and not correction.sentences[0].edits


async def test_one_setting_trades_refutations_for_caution(indexed_checker):
    verdict = await indexed_checker.with_settings(min_refutation_confidence=1).verify(FALSE)
    assert verdict.label == "not_enough_info"


async def test_the_papers_mode_hears_every_retriever(indexed_checker):
    papers = ("bm25", "dense", "colbert", "cross-encoder")
    votes = (await indexed_checker.with_settings(retrievers=papers).rewrite(FALSE)).votes
    assert set(votes) == set(papers)


async def test_one_retriever_corrects_alone(indexed_checker):
    rewrite = await indexed_checker.with_settings(retrievers=["bm25"]).rewrite(FALSE)
    assert rewrite.votes == {"bm25": "The Eiffel Tower is in Paris."}


async def test_a_delete_gives_a_deletion_and_no_text(checker):
    [record] = await checker.check(Message(id="p1", deleted=True))
    assert (record.type, record.message_id) == ("deletion", "p1")


async def test_input_past_a_limit_is_refused_or_left_unchecked(indexed_checker):
    with pytest.raises(FactstreamError, match="100,001 characters"):
        await indexed_checker.verify("a" * 100_001)
    [sentence] = (await indexed_checker.verify("the tower is tall and " * 4000)).sentences
    assert (sentence.label, sentence.reason) == ("unchecked", "sentence_too_long")


async def test_mistakes_in_use_name_their_cause(checker):
    with pytest.raises(FactstreamError, match="async with"):
        await Checker().verify(FALSE)
    with pytest.raises(ValueError, match="indx"):
        Checker(indx="folder")
    with pytest.raises(FactstreamError, match="nli_model"):
        checker.with_settings(nli_model="another")


async def test_a_headline_decides_nothing_unless_its_text_agrees(checker, real_embedder, tmp_path):
    hoax, news = "The zoo released a wolf in the park", "The library will close on Sundays"
    debunk = f"Posts claim that {hoax.lower()}. The clip was made for a student film."
    pages = [
        Passage(id="a", title=f"{hoax} | Daily Check", text=f"{hoax}\n\n{debunk}"),
        Passage(id="b", title=news, text="From May, the library is to stay shut every Sunday."),
    ]
    await build_index(tmp_path, pages, real_embedder)
    claims = [hoax, "The zoo did not release a wolf in the park", news]
    checker = checker.with_settings(index=tmp_path)
    believed, denied, reported = [(await checker.verify(f"{claim}.")).label for claim in claims]
    assert (believed != "supported", denied != "refuted", reported) == (True, True, "supported")


async def test_an_undated_passage_cannot_refute_a_running_toll(checker, real_embedder, tmp_path):
    toll = "So far {} people have died in the Varn floods."
    await build_index(tmp_path, [Passage(id="toll", text=toll.format(12))], real_embedder)
    [sentence] = (await checker.with_settings(index=tmp_path).verify(toll.format(31))).sentences
    assert (sentence.label, sentence.reason) == ("not_enough_info", "undated_evidence")
