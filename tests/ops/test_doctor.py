import asyncio
import re
import shutil

import pytest
from aiohttp import web
from aiokafka.admin import NewTopic
from huggingface_hub import constants
from pydantic import SecretStr

from broker import Broker, BrokerCluster, free_port
from factstream.cli.diagnostics import kafka as kafka_check
from factstream.cli.diagnostics.disclosure import shown_settings
from factstream.cli.doctor import Settings
from factstream.cli.main import main
from factstream.cli.settings import flag_name, value_type
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, eventually
from llm_server import KEY, ScriptedLLM, completion, error, stall
from loopback import serving
from web_servers import scripted_web


@pytest.fixture
def doctor(capfd, monkeypatch):
    monkeypatch.setattr("factstream.cli.main.configure_logging", lambda *_, **__: None)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    async def run(**settings):
        settings = {"bootstrap_servers": f"127.0.0.1:{free_port()}", **settings}
        flags = [f"{flag_name(name)}={value}" for name, value in settings.items()]
        status = await asyncio.to_thread(main, ["doctor", *flags])
        return status, "".join(capfd.readouterr())

    return run


def found(output, status):
    return re.findall(rf"(?m)^  {status} +(\w+) +(.*)", output.partition("\nChecks\n")[2])


def failure(output, subject):
    (detail,) = (detail for name, detail in found(output, "FAIL") if name == subject)
    return detail


@pytest.fixture
async def llm():
    async with ScriptedLLM().running() as server:
        yield server


async def test_a_sound_set_up_passes_and_is_left_as_it_was(
    doctor, kafka, topics, llm, index, tmp_path
):
    cluster, files = KafkaCluster(topics, kafka), sorted(index.rglob("*"))
    async with cluster.admin() as admin, scripted_web(tmp_path) as search:
        await admin.create_topics([NewTopic(name, 2, 1) for name in topics.inputs])

        async def made():
            return topics.inputs <= set(await admin.list_topics())

        await eventually(made)
        settings = llm.settings(**search.settings(web_topics=topics.posts_topic), **dict(topics))
        status, output = await doctor(
            bootstrap_servers=kafka.bootstrap_servers, index=index, **settings
        )
        assert not topics.outputs & set(await admin.list_topics())

    assert status == 0, output
    passed = {name for name, _ in found(output, "ok")}
    assert passed == {"broker", "topic", "LLM", "index", "model", "device"}
    assert f"{topics.posts_topic} has 2 partitions." in output
    assert output.count("does not exist yet") == 4
    assert "to group claims" in output
    assert 'engine = "llm"' in output.partition("Settings from flags")[2]
    assert (search.queries, search.usage_file.exists()) == ([], False)
    assert sorted(index.rglob("*")) == files


async def test_it_reports_every_failure_with_its_fix(doctor, tmp_path):
    (tmp_path / "file").touch()
    status, output = await doctor(
        engine="llm",
        llm_url=f"http://127.0.0.1:{free_port()}/v1",
        llm_model="any",
        index=tmp_path / "none",
        nli_model="nobody/nothing",
        device="cuda:99",
        web_search="searxng",
        searxng_url=f"http://127.0.0.1:{free_port()}",
        web_topics="factstream.posts",
        web_usage_file=tmp_path / "file" / "usage",
    )

    assert status == 1
    fixes = {"broker": "--bootstrap-servers", "LLM": "--llm-url", "index": "factstream index"}
    fixes |= {"web": "--web-usage-file", "model": "HF_HUB_OFFLINE", "device": "GPU"}
    for subject, fix in fixes.items():
        assert fix in failure(output, subject)
    assert output.endswith("6 failed.\n")


async def test_a_mistyped_input_and_a_compacted_result_topic_fail(doctor, kafka, topics):
    async with KafkaCluster(topics, kafka).admin() as admin:
        compacted = {"cleanup.policy": "compact,delete"}
        await admin.create_topics([NewTopic(topics.verdicts_topic, 1, 1, topic_configs=compacted)])

        async def made():
            return topics.verdicts_topic in await admin.list_topics()

        await eventually(made)
    names = topics.model_dump(include={"posts_topic", "verdicts_topic"})
    _, output = await doctor(bootstrap_servers=kafka.bootstrap_servers, **names)

    mistyped, unfit = (detail for name, detail in found(output, "FAIL") if name == "topic")
    assert mistyped.startswith(f"{topics.posts_topic} does not exist")
    assert unfit.endswith("Set cleanup.policy=delete.")


async def test_a_broker_that_advertises_a_dead_address_is_found_out(doctor, java_tools):
    dead = f"127.0.0.1:{free_port()}"
    with Broker(settings={"advertised.listeners": f"PLAINTEXT://{dead}"}) as broker:
        _, output = await doctor(bootstrap_servers=broker.address)
    assert f"sends clients to {dead}, which does not" in failure(output, "broker")


async def test_servers_that_never_answer_are_given_up_on(doctor, llm, monkeypatch):
    monkeypatch.setattr(kafka_check, "_SECONDS", 0.5)
    monkeypatch.setattr("factstream.cli.diagnostics.llm._SECONDS", 0.5)
    llm.interfere = stall
    connections = []
    async with await asyncio.start_server(lambda *c: connections.append(c), "127.0.0.1") as silent:
        address = f"127.0.0.1:{silent.sockets[0].getsockname()[1]}"
        _, output = await doctor(bootstrap_servers=address, **llm.settings())
        for _, writer in connections:
            writer.close()

    assert "did not answer in 0.5 s. Check --bootstrap-servers" in failure(output, "broker")
    assert "did not answer within 0.5 s" in failure(output, "LLM")


async def test_a_wrong_key_a_damaged_index_and_a_folder_with_no_model(doctor, llm, index, tmp_path):
    damaged = shutil.copytree(index, tmp_path / "index")
    shutil.rmtree(next(damaged.glob("*generation*")))
    settings = llm.settings(llm_api_key="sk-wrong", index=damaged, reranker_model=tmp_path)
    _, output = await doctor(**settings)

    assert "FACTSTREAM_LLM_API_KEY" in failure(output, "LLM")
    assert "build one in a new folder" in failure(output, "index")
    assert "has no config.json" in failure(output, "model")


async def test_a_missing_model_is_looked_up_and_not_downloaded(doctor, monkeypatch, tmp_path):
    asked = []

    async def hub(request):
        asked.append(request.path)
        if "mistyped" in request.path:
            return web.Response(status=404, headers={"X-Error-Code": "RepoNotFound"})
        return web.json_response({"id": "some/model"})

    async with serving(hub) as url:
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        _, output = await doctor(nli_model="some/mistyped")

    assert "no such model" in failure(output, "model")
    assert output.count("The first start downloads it") == 4
    assert all(path.startswith("/api/models/") for path in asked)
    assert not (tmp_path / "cache").exists()


async def test_no_secret_is_shown_even_if_a_server_repeats_it(doctor, llm):
    llm.fail("any", lambda: error(404, f"no route for {KEY} with in-a-query-3"))
    closed = f"127.0.0.1:{free_port()}"
    _, output = await doctor(
        **llm.settings(llm_url=f"{llm.url}/v1?key=in-a-query-3"),
        searxng_url=f"http://me:in-a-login-1@{closed}",
        jina_url=f"http://in-a-login-2@{closed}/in-a-path-8",
        serper_url=f"http://{closed}/v1/in-a-9",
        serper_api_key="in-a-key-4",
        monitor_token="in-a-token-5-0123456789",
        security_protocol="SASL_PLAINTEXT",
        sasl_mechanism="OAUTHBEARER",
        sasl_username="me",
        sasl_password="in-a-password-6",
        sasl_token_url=f"http://{closed}/in-a-path-10/token?secret=in-a-query-7",
    )

    assert "no route for *** with ***" in failure(output, "LLM")
    assert f'searxng_url = "http://***@{closed}"' in output
    assert f'serper_url = "http://{closed}/v1/***"' in output
    assert "in-a-" not in output
    assert KEY not in output


async def test_a_secret_in_the_llm_servers_path_is_not_shown(doctor):
    async def no_route(request):
        return error(404, f"no route for {request.path}")

    async with serving(no_route) as url:
        _, output = await doctor(engine="llm", llm_model="any", llm_url=f"{url}/in-a-path-1/v1")
    assert f"{url}/***/v1 answered HTTP 404" in failure(output, "LLM")
    assert "in-a-" not in output


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: completion("<think>The user", "length"), "did not answer a test in JSON"),
        (lambda: error(429, "No.", code="insufficient_quota"), "has no credit left"),
    ],
)
async def test_an_llm_that_could_check_nothing_fails(doctor, llm, reply, cause):
    llm.fail("any", reply)
    _, output = await doctor(**llm.settings())
    assert cause in failure(output, "LLM") and "Start it" not in output


async def test_one_replica_on_several_brokers_fails_and_is_never_ours(doctor, java_tools, topics):
    with BrokerCluster({"default.replication.factor": 1}) as brokers:
        kafka = KafkaSettings(bootstrap_servers=brokers.address)
        async with KafkaCluster(topics, kafka).admin() as admin:
            new = [NewTopic(topics.posts_topic, 1, 3), NewTopic(topics.llm_outputs_topic, 1, 1)]
            await admin.create_topics(new)
            await ensure_topics(kafka, [topics.verdicts_topic], create=[topics.verdicts_topic])

            async def judged():
                _, output = await doctor(bootstrap_servers=brokers.address, **dict(topics))
                is_known = f"{topics.posts_topic} has 1 partition." in output
                return output if is_known and "has 12 partitions" in output else None

            output = await eventually(judged)
            (ours,) = await admin.describe_topics([topics.verdicts_topic])

    assert f"{topics.llm_outputs_topic} has one replica on 3 brokers" in output
    assert {len(partition["replicas"]) for partition in ours["partitions"]} == {3}
    assert not any(topics.posts_topic in detail for _, detail in found(output, "FAIL"))


def test_every_setting_that_sounds_secret_is_of_a_hidden_type():
    secret = {n for n in Settings.model_fields if re.search("(key|password|token|secret)$", n)}
    assert {value_type(Settings.model_fields[name]) for name in secret} == {SecretStr}
    assert shown_settings(Settings()).keys() == Settings.model_fields.keys()
