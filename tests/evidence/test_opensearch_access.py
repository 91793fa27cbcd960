"""Reaching OpenSearch: addresses, TLS, logins and outages."""

import asyncio
import logging
import re
from urllib.parse import quote

import httpx
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from tenacity import wait_none

from factstream.checker.changes import citations_of
from factstream.cli.diagnostics.disclosure import shown_settings
from factstream.cli.diagnostics.evidence import check_index
from factstream.cli.main import main
from factstream.evidence.build import build_index
from factstream.evidence.settings import EvidenceSettings, IndexSettings
from factstream.runtime import http
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.metrics import Metrics
from factstream.stream.settings import WorkerSettings
from factstream.stream.worker import Worker
from factstream_schemas import Message, Passage, Topics, parse_output
from harness import eventually
from opensearch_proxy import PASSWORD, TOKEN, USER, proxy_for
from throwaway import free_port

FALSE = "The Eiffel Tower is in Rome."


@pytest.fixture(autouse=True)
def _no_backoff(monkeypatch):
    monkeypatch.setattr(http, "_BACKOFF", wait_none())


@pytest.fixture
def proxy(opensearch, address):
    with proxy_for(opensearch) as proxy:
        proxy.index = address.replace(opensearch, proxy.address)
        yield proxy


@pytest.fixture
def secure(opensearch, address, tmp_path, embedder):
    """The settings that reach the index over TLS."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(cafile := tmp_path / "ca.pem")
    with proxy_for(opensearch, authority) as proxy:
        yield {
            "index": address.replace(opensearch, proxy.address),
            "index_cafile": cafile,
            "index_username": USER,
            "index_password": PASSWORD,
            "embedding_model": embedder.name,
        }


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (" HTTPS://search.example/news-2026.1/ ", "https://search.example/news-2026.1"),
        ("http://[::1]:9200/a", "http://[::1]:9200/a"),
        ("http:/host:9200/a", "http://host:9200/a"),
        ("httpd/index", "httpd/index"),
        ("2026-01-02T10:30/index", "2026-01-02T10:30/index"),
        ("/indexes/host:9200/a", "/indexes/host:9200/a"),
    ],
)
def test_an_address_is_told_from_a_folder(given, shown):
    assert str(IndexSettings(index=given).index) == shown


@pytest.mark.parametrize(
    "rest",
    [
        "h:9200",
        "h/News",
        "h/*",
        "h/a,b",
        "h/_all",
        "h/a/_search",
        "h/a?b",
        "h:99999/a",
        "h..x/a",
        "/a",
    ],
)
def test_an_address_names_exactly_one_index(rest):
    with pytest.raises(ValidationError, match="HOST:PORT/NAME") as error:
        IndexSettings(index=f"https://me:{PASSWORD}@{rest}")
    assert "s3cr" not in str(error.value)


@pytest.mark.parametrize("start", ["", "http//", f"me:{PASSWORD}@", f"https//me:{PASSWORD}@"])
def test_an_address_without_its_scheme_is_not_taken_for_a_folder(start):
    with pytest.raises(ValidationError, match="HOST:PORT/NAME") as error:
        IndexSettings(index=f"{start}localhost:9200/news")
    assert "s3cr" not in str(error.value)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=12))
def test_a_login_in_the_address_is_never_shown(odd):
    for written in (quote(odd, safe=""), odd.replace("%", "%25")):
        settings = IndexSettings(index=f"https://me:{written}s3cret@host:9200/news")
        assert settings.index.login == ("me", f"{odd}s3cret")
        assert shown_settings(settings)["index"] == '"https://host:9200/news"'
        assert "s3cret" not in repr(settings) + settings.model_dump_json()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"index_username": "me"}, "give both"), ({"index_cafile": "ca.pem"}, "https://")],
)
def test_half_a_protection_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        IndexSettings(index="http://host/news", **settings)


@pytest.mark.parametrize("in_address", [False, True])
async def test_tls_and_a_login_work_and_are_never_shown(
    secure, documents, embedder, open_sources, evidence_of, caplog, in_address
):
    caplog.set_level(logging.DEBUG)
    plain = secure["index"]
    if in_address:
        login = f"{secure.pop('index_username')}:{secure.pop('index_password')}"
        secure["index"] = plain.replace("://", f"://{login}@")
    await build_index(IndexSettings(**secure), documents, embedder)
    sources = open_sources(**secure)
    evidence = await evidence_of(sources)
    assert (await evidence.search("Nile", 1))[0].id == "nile"

    [diagnosis] = check_index(settings := EvidenceSettings(**secure))
    assert diagnosis.detail.startswith(f"{plain}: 6 documents") and plain in sources.describe()
    shown = repr((diagnosis, sources.describe(), evidence.provenance, shown_settings(settings)))
    assert not any(secret in shown + caplog.text for secret in ("s3cr", TOKEN))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"index_password": "s3cret-guess"}, "refused the login"),
        ({"index_password": None, "index_username": None}, "needs a login"),
        ({"index_cafile": None}, "Check the host and --index-cafile"),
        ({"index_cafile": "absent.pem"}, "cannot read PEM certificates from absent.pem"),
        ({}, "there is no index at https://"),
    ],
)
async def test_a_wrong_setting_stops_a_command_with_its_cause(
    secure, open_sources, capsys, changes, cause
):
    with pytest.raises(FactstreamError, match=cause) as error:
        open_sources(**secure | changes)
    assert not isinstance(error.value, DependencyDown), "a worker would wait for ever"

    given = {name.replace("_", "-"): value for name, value in (secure | changes).items() if value}
    flags = [f"--{name}={value}" for name, value in given.items()]
    assert await asyncio.to_thread(main, ["index", "--remove=a", *flags]) == 2
    said = capsys.readouterr().err
    assert (cause if changes else "there is no index") in said
    assert "s3cr" not in said and "Basic" not in said


def test_plain_http_to_a_port_with_tls_says_so(secure, open_sources):
    with pytest.raises(DependencyDown, match="must start with https://"):
        open_sources(secure["index"].replace("https", "http"))


def test_a_host_that_cannot_be_one_is_named(open_sources):
    with pytest.raises(FactstreamError, match="Invalid IPv4 address"):
        open_sources("http://127.0.0.999:9200/news")


def test_a_server_that_is_not_up_yet_is_an_outage(open_sources):
    with pytest.raises(DependencyDown, match="cannot be reached"):
        open_sources(f"http://127.0.0.1:{free_port()}/news")


def changed(**fields):
    return lambda request, forward: httpx.Response(200, json=forward().json() | fields)


def answering(status, **body):
    return lambda request, forward: httpx.Response(status, **body)


def refusal(status, kind):
    return answering(status, json={"error": {"type": kind, "reason": FALSE}, "status": status})


OUTAGES = {
    "gateway": answering(502, text="<html>"),
    "login page": answering(200, text="<html>"),
    "other service": answering(200, json={"status": "ok"}),
    "login withdrawn": answering(401),
    "permission withdrawn": refusal(403, "security_exception"),
    "query refused": refusal(400, "illegal_argument_exception"),
    "overloaded": refusal(429, "rejected_execution_exception"),
    "no shard": refusal(503, "search_phase_execution_exception"),
    "failed shard": changed(_shards={"total": 2, "successful": 1, "failed": 1}),
    "missing shard": changed(_shards={"total": 2, "successful": 1, "failed": 0}),
    "timed out": changed(timed_out=True),
}


async def test_no_fault_is_taken_for_a_result(
    proxy, documents, embedder, open_sources, evidence_of
):
    await build_index(proxy.index, documents, embedder)
    sources, working = open_sources(proxy.index), proxy.answer
    for name, proxy.answer in OUTAGES.items():
        with pytest.raises(DependencyDown) as error:
            await (await evidence_of(sources)).search(FALSE, 3)
        assert error.value.dependency == "opensearch" and "Rome" not in str(error.value), name
    proxy.answer = working
    assert (await (await evidence_of(sources)).search(FALSE, 3))[0].id == "tower"


@pytest.mark.parametrize("action", ["_close", "_block/read"])
async def test_an_index_that_is_shut_is_an_outage(
    address, documents, embedder, open_sources, evidence_of, action
):
    await build_index(address, documents, embedder)
    sources, method = open_sources(address), "POST" if action == "_close" else "PUT"
    await asyncio.to_thread(httpx.request, method, f"{address}/{action}", timeout=None)
    with pytest.raises(DependencyDown):
        await (await evidence_of(sources)).search(FALSE, 3)


async def test_a_server_that_hangs_is_an_outage(proxy, open_sources):
    proxy.answer = lambda request, forward: proxy.stopped.wait() and httpx.Response(503)
    with pytest.raises(DependencyDown, match=r"did not answer|broke off"):
        open_sources(proxy.index, index_timeout=0.05)


async def test_a_build_survives_the_loss_of_every_first_answer(
    proxy, address, documents, embedder, open_sources
):
    lost = set()

    def lose_once(request, forward):
        generation = re.findall(rb'"generation":\d+', request.content)
        answer, kind = forward(), (request.method, request.url.path, *generation)
        if kind in lost:
            return answer
        lost.add(kind)
        return httpx.Response(504)

    proxy.answer = lose_once
    await build_index(proxy.index, documents, embedder)
    built = await build_index(
        proxy.index, [Passage(id="nile", text="Long.")], embedder, remove=["bees"]
    )
    index = (await open_sources(address).snapshot()).index
    [vector] = await embedder.embed_queries(["any"])
    assert (
        built.passages == len(index.by_vector(vector, 99)) == 5 and built.version == index.version
    )


async def test_a_build_that_waits_for_the_cluster_can_be_stopped(
    proxy, documents, embedder, caplog
):
    down = answering(503)
    proxy.answer = lambda request, go: down(request, go) if request.method == "PUT" else go()
    build = asyncio.create_task(build_index(proxy.index, documents, embedder))
    await eventually(lambda: "Trying again" in caplog.text)
    build.cancel()
    with pytest.raises(asyncio.CancelledError):
        await build


async def test_a_worker_waits_out_an_outage_and_follows_the_index(
    proxy, address, documents, checker, real_embedder
):
    await build_index(address, documents[1:], real_embedder)
    topics, broker, working = Topics(), MemoryBroker(), proxy.answer
    online = checker.with_settings(index=proxy.index)
    worker = Worker(
        MemoryTransport(broker), online, WorkerSettings(), topics, Metrics(), correct=False
    )

    def labels():
        return [
            parse_output(record.value).label for record in broker.records(topics.verdicts_topic)
        ]

    proxy.answer = OUTAGES["failed shard"]
    own = Message(text=FALSE, evidence=[documents[0]])
    assert (await online.verify(own)).label == "refuted"
    broker.append(topics.posts_topic, None, Message(id="1", text=FALSE).model_dump_json().encode())
    running = asyncio.create_task(worker.run())
    try:
        await eventually(lambda: "opensearch" in (worker.health.why_not_ready() or ""))
        assert labels() == []
        proxy.answer = working
        assert await eventually(labels) == ["not_enough_info"]
        await build_index(address, documents, real_embedder)
        broker.append(
            topics.posts_topic, None, Message(id="2", text=FALSE).model_dump_json().encode()
        )
        assert await eventually(lambda: labels()[1:]) == ["refuted"]
    finally:
        worker.stop()
        await running
    assert not list(broker.records(topics.dead_letters_topic))


async def test_no_correction_or_recheck_waits_for_an_index_that_was_replaced(
    address, documents, checker, real_embedder
):
    await build_index(address, documents, real_embedder)
    online = checker.with_settings(index=address, correct=True)
    verdict, screen = await online.verify(FALSE), online.change_screen()
    await screen.refresh()
    await asyncio.to_thread(httpx.delete, address, timeout=None)
    await build_index(address, documents[:2], real_embedder)
    with pytest.raises(DependencyDown, match="was replaced"):
        await online.correct(FALSE, verdict)
    assert "Paris" in (await online.correct(FALSE, verdict)).corrected_text

    assert await screen.affects(verdict, None, "other"), "a recheck would wait for ever"
    assert not await screen.knows("other") and not screen.holds(citations_of(verdict)[0])
