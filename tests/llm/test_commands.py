"""What an operator sees of the LLM engine: in `check`, and in a worker on Kafka."""

import asyncio
import json

import pytest

from factstream.checker.settings import CheckerSettings
from factstream.cli import loading
from factstream.cli.main import main
from factstream_schemas import Label
from harness import KafkaCluster, eventually
from llm_server import KEY, MODEL, error

FALSE = "The Eiffel Tower is in Rome."


@pytest.fixture
def check(llm, message, tmp_path, capsys, monkeypatch):
    posts = tmp_path / "posts.jsonl"
    posts.write_text(message(FALSE).model_dump_json())

    async def run(key=KEY):
        monkeypatch.setenv("FACTSTREAM_LLM_API_KEY", key)
        server = ["--engine", "llm", "--llm-url", llm.url, "--llm-model", MODEL]
        options = ["--json", "--no-correct", "--llm-attempts", "1", "--log-level", "debug"]
        status = await asyncio.to_thread(main, ["check", str(posts), *server, *options])
        printed = capsys.readouterr()
        assert key not in printed.out + printed.err
        return status, printed.out, printed.err

    return run


async def test_check_prints_the_llms_verdict(check):
    status, out, _ = await check()
    assert (status, json.loads(out)["label"]) == (0, "refuted")


async def test_check_stops_at_an_outage_and_names_it(check, llm):
    llm.fail("extraction", lambda: error(503, "Queue full"))
    status, out, err = await check()
    assert (status, out) == (2, "")
    assert f"the LLM server at {llm.url}/v1 answered HTTP 503" in " ".join(err.split())


async def test_a_wrong_key_stops_start_up(check):
    status, out, err = await check(key="sk-wrong")
    assert (status, out) == (2, "")
    assert "FACTSTREAM_LLM_API_KEY" in err


async def test_a_worker_waits_for_a_server_that_is_starting(llm, message, monkeypatch):
    monkeypatch.setattr(loading, "_RETRY_SECONDS", 0)
    llm.fail("probe", lambda: error(503, "Loading model"), times=3)
    settings = CheckerSettings(**llm.settings(correct=False, llm_attempts=1))
    async with loading.loaded_checker(settings, patient=True) as checker:
        assert (await checker.verify(message(FALSE))).label is Label.REFUTED


@pytest.mark.parametrize("step", ["direct_verification", "filling"])
async def test_a_worker_sits_out_an_outage(llm_checker, llm, message, kafka, kafka_topics, step):
    llm.fail(step, lambda: error(503, "Queue full"))
    async with KafkaCluster(kafka_topics, kafka) as cluster, cluster.worker(llm_checker) as worker:
        records = [await cluster.send(message(FALSE).model_dump_json().encode()) for _ in range(3)]
        await eventually(lambda: worker.metric("dependency_up", dependency="llm") == 0)
        assert worker.health.why_not_ready()
        assert not await cluster.committed()

        llm.reset()
        await cluster.committed_past(*records)
        await eventually(lambda: not worker.health.why_not_ready())
        verdicts = await cluster.outputs(kafka_topics.verdicts_topic)
        corrections = await cluster.outputs(kafka_topics.corrections_topic)
        assert [verdict.label for verdict in verdicts] == [Label.REFUTED] * 3
        assert [correction.status for correction in corrections] == ["corrected"] * 3
        assert not await cluster.outputs(kafka_topics.dead_letters_topic)
