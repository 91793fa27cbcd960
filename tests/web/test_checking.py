"""Web evidence through the Checker and the commands, with the real models."""

import argparse
import json
from contextlib import asynccontextmanager

import pytest

from factstream import Checker
from factstream.cli import eval as eval_command
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.verify.evidence_policy import check_all
from factstream.verify.steps import Claim
from factstream_schemas import Message, Passage, Source
from web_servers import page, result, serper_error

FALSE, TRUE = "The Prado Museum is in Lisbon.", "The Prado Museum is in Madrid."
IN_THE_INDEX = "The Eiffel Tower is in Rome."
URL = "https://atlas.example/prado"
FACT = "The Prado Museum is located in Madrid."
PRADO = result(URL, "Prado Museum - Atlas", f"{FACT} It opened in 1819 as ...", "3 days ago")


def outcome(verdict):
    return [(sentence.label, sentence.reason) for sentence in verdict.sentences]


@pytest.mark.parametrize(
    ("provider", "mode", "indexed"), [("serper", "snippets", False), ("searxng", "documents", True)]
)
async def test_the_web_refutes_and_corrects_for_one_search(
    web, checker, indexed_checker, provider, mode, indexed
):
    web.results = [PRADO]
    web.pages[URL] = page(
        "# Prado\n\nThe **Prado Museum** is located in [Madrid](/m).", "Prado Museum"
    )
    base = indexed_checker if indexed else checker
    online = base.with_settings(**web.settings(provider, web_mode=mode))

    verdict, correction = await online.check(FALSE)

    assert (verdict.label, correction.corrected_text, len(web.queries)) == ("refuted", TRUE, 1)
    for sentence in (*verdict.sentences, *correction.sentences):
        assert [(c.origin, c.url, c.quote) for c in sentence.evidence] == [("web", URL, FACT)]
    assert verdict.provenance["web"] == {"search": provider, "mode": mode}
    assert "secret" not in verdict.model_dump_json() + online.describe_sources()
    assert (await online.verify(TRUE)).label == "supported"
    if indexed:
        [sentence] = (await online.verify(IN_THE_INDEX)).sentences
        assert (sentence.label, sentence.evidence[0].origin) == ("refuted", "index")


async def test_text_leaves_only_for_a_named_topic_and_a_message_with_no_evidence(web, checker):
    web.results = [PRADO]
    online = checker.with_settings(**web.settings(web_topics=["posts"], context_with_index=True))
    posts, answers = (Source(topic=name, partition=0, offset=0) for name in ("posts", "answers"))
    own = Message(text=FALSE, evidence=[Passage(title="Prado Museum", text=TRUE)])

    assert outcome(await online.verify(FALSE, answers)) == [("unchecked", "no_evidence_source")]
    assert (await online.verify(Message(text=FALSE, evidence=[]), posts)).label == "not_enough_info"
    verdict, _ = await online.check(own, posts)
    assert verdict.provenance["web"] is None and not web.queries
    assert (await online.verify(FALSE, posts)).label == "refuted" and len(web.queries) == 1
    assert "only for posts" in online.describe_sources()

    combined = online.with_settings(context_with_web=True)
    assert (await combined.verify(Message(text=FALSE, evidence=[]), posts)).label == "refuted"


async def test_a_correction_follows_its_verdicts_topic(web, indexed_checker):
    online = indexed_checker.with_settings(**web.settings(web_topics=["posts"]))
    _, correction = await online.check(IN_THE_INDEX, Source(topic="answers", partition=0, offset=0))
    assert correction.status == "corrected" and not web.queries


@pytest.mark.parametrize("reason", ["web_cap_reached", "web_credit_exhausted"])
async def test_with_nothing_left_to_spend_the_index_decides_what_it_can(
    web, indexed_checker, reason
):
    capped = reason == "web_cap_reached"
    online = indexed_checker.with_settings(**web.settings(web_searches_per_day=1 if capped else 9))
    assert outcome(await online.verify(TRUE)) == [("not_enough_info", "no_evidence")]
    web.search_fault = serper_error(400, "Not enough credits")

    verdict, correction = await online.check(
        f"{IN_THE_INDEX} The Uffizi Gallery is in Florence. {TRUE}"
    )

    assert outcome(verdict) == [
        ("refuted", None),
        ("unchecked", reason),
        ("not_enough_info", "no_evidence"),  # Its search is still in the cache.
    ]
    assert correction.status == "corrected"
    if capped:
        _, withheld = await online.check("Mars has five moons, and Titan has lakes.")
        assert (withheld.status, withheld.reason, len(web.queries)) == ("withheld", reason, 1)


async def test_an_outage_gives_no_verdict_even_where_the_index_could(web, indexed_checker):
    web.search_fault = serper_error(503, "Down")
    with pytest.raises(DependencyDown, match="Serper"):
        await indexed_checker.with_settings(**web.settings()).verify(IN_THE_INDEX)


async def test_unread_pages_are_not_passed_off_as_no_evidence(web, checker):
    online = checker.with_settings(**web.settings(web_mode="documents"))
    web.results = [result(URL, "", "")]
    assert outcome(await online.verify(FALSE)) == [("unchecked", "web_pages_unreadable")]
    web.results.append(result("https://bees.example/", "", ""))
    web.pages["https://bees.example/"] = page("Bees make honey.")
    assert outcome(await online.verify(TRUE)) == [("not_enough_info", "some_pages_unreadable")]


@pytest.mark.parametrize(
    ("claim", "found", "label"),
    [
        (FALSE, result(URL, FALSE, f"Ann wrote: {FALSE}"), "not_enough_info"),
        (
            FALSE,
            result(URL, f"Fact check: {FALSE}", f'A post says "{FALSE}" That is false.'),
            "refuted",
        ),
        (TRUE, result("https://en.wikipedia.org/wiki/Prado", "Prado Museum", TRUE), "supported"),
    ],
)
async def test_a_copy_proves_nothing_but_a_fact_check_or_an_encyclopaedia_does(
    web, checker, claim, found, label
):
    web.results = [found]
    assert (await checker.with_settings(**web.settings()).verify(claim)).label == label


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("2 days ago", ("refuted", None)),
        ("3 years ago", ("not_enough_info", "stale_evidence")),
        (None, ("not_enough_info", "undated_evidence")),
    ],
)
async def test_only_a_page_known_to_be_current_refutes_what_can_change(
    web, checker, date, expected
):
    web.results = [result(URL, "Prado Museum", "The Prado Museum has 500 employees.", date)]
    online = checker.with_settings(**web.settings())
    assert outcome(await online.verify("The Prado Museum has 900 employees.")) == [expected]


@pytest.mark.parametrize(
    ("site", "snippet", "beside", "expected"),
    [
        ("en.wikipedia.org", f"{FACT[:-1]}, near the ...", [], ("supported", None)),
        ("blog.example", f"{FACT[:-1]}, near the ...", [], ("not_enough_info", "no_evidence")),
        ("en.wikipedia.org", f"{FALSE[:-1]}, says a ...", [], ("not_enough_info", "no_evidence")),
        ("blog.example", "", [FALSE], ("refuted", None)),
        (
            "blog.example",
            f"{FACT[:-1]}, near the ...",
            [FALSE],
            ("not_enough_info", "conflicting_evidence"),
        ),
    ],
)
async def test_a_cut_sentence_never_accuses_but_can_hold_an_accusation_back(
    web, checker, site, snippet, beside, expected
):
    web.results = [result(f"https://{site}/prado", "Prado Museum", snippet)]
    web.results += [result(URL, "Prado Museum", text) for text in beside]
    assert outcome(await checker.with_settings(**web.settings()).verify(TRUE)) == [expected]
    assert len(web.queries) == 1


async def test_a_refutation_needs_the_other_readings_searched_too(web, checker):
    web.results = [PRADO]
    online = checker.with_settings(**web.settings(web_searches_per_day=1))
    claim = Claim(FALSE, alternatives=("The Gulbenkian Museum is in Lisbon.",))
    message = Message(text="It is in Lisbon.")
    evidence = await online.evidence_store.evidence_for(message, None)
    [found] = await check_all(online._resources.elementcheck(message, evidence), [claim])
    assert (found.finding.label, found.finding.reason) == ("unchecked", "web_cap_reached")


async def test_the_local_view_searches_the_index_and_sends_nothing(web, indexed_checker):
    store = indexed_checker.with_settings(**web.settings()).evidence_store
    local = await (await store.evidence_for(Message(text=IN_THE_INDEX), None)).local()
    assert {hit.origin for hit in await local.search(IN_THE_INDEX, 3)} == {"index"}
    assert await local.rankings(IN_THE_INDEX, 3, ["bm25"]) and not web.queries


async def test_a_wrong_key_stops_a_checker_from_starting(web):
    with pytest.raises(FactstreamError, match="refused the key"):
        async with Checker(**web.settings(serper_api_key="wrong")):
            pass


async def test_eval_needs_no_corpus_and_can_leave_one_out(web, checker, tmp_path, monkeypatch):
    @asynccontextmanager
    async def loaded_checker(settings):
        yield checker.with_settings(**settings.model_dump(exclude_unset=True))

    async def run(*flags):
        parser = argparse.ArgumentParser()
        eval_command.add_arguments(parser)
        settings = eval_command.Settings(**web.settings(), correct=False)
        out = ["--out", str(tmp_path / "out")]
        await eval_command.run(settings, parser.parse_args([str(tmp_path), *out, *flags]))
        lines = (tmp_path / "out" / "results.jsonl").read_text().splitlines()
        return [json.loads(line)["verdict"] for line in lines]

    monkeypatch.setattr(eval_command, "loaded_checker", loaded_checker)
    web.results = [PRADO]
    case = {"text": FALSE, "label": "refuted", "evidence_ids": ["d1"]}
    (tmp_path / "cases.jsonl").write_text(json.dumps(case))
    assert [verdict["label"] for verdict in await run()] == ["refuted"]
    (tmp_path / "corpus.jsonl").write_text(json.dumps({"id": "d1", "text": TRUE}))
    assert [v["provenance"]["index_version"] for v in await run("--web-only")] == [None]
    with pytest.raises(FactstreamError, match="cannot hide pages"):
        await run("--evidence-mode", "hide-pages")
