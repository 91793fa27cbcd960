"""Real worker processes on a real Kafka: killed, frozen, stopped and cut off."""

import asyncio
import signal

import pytest

from broker import Broker
from chaos.audit import audit, until_drained
from chaos.fleet import Fleet
from chaos.workload import Workload
from harness import HANG_SECONDS, eventually


@pytest.fixture(scope="module")
def own_broker(java_tools):
    """The run's broker holds so many topics that it takes a minute to restart."""
    with Broker() as broker:
        yield broker


@pytest.fixture
def cluster(disposable):
    return disposable


@pytest.fixture
def fleet(cluster, tmp_path):
    settings = {
        **dict(cluster.topics),
        "bootstrap_servers": cluster.settings.bootstrap_servers,
        "broker_timeout": HANG_SECONDS,
        "group": cluster.group,
        "session_timeout": 6,
        "drain_timeout": 0.5,
    }
    with Fleet(tmp_path, settings) as fleet:
        yield fleet
    for worker in fleet.started:
        print(worker.log.read_text())


@pytest.fixture
def workload(cluster):
    return Workload(cluster.settings, cluster.topics, seed=1)


async def reaches(worker, metric, least):
    async def reached():
        return (await worker.metric(f"factstream_{metric}") or 0) >= least

    await eventually(reached)


async def exited(worker):
    return await asyncio.wait_for(worker.exited(), HANG_SECONDS)


async def audited(cluster):
    draining = until_drained(cluster.settings, cluster.topics.inputs, cluster.group)
    await asyncio.wait_for(draining, HANG_SECONDS)
    return await audit(cluster.settings, cluster.topics)


async def hold_some(cluster, fleet, count=4):
    """Send messages that stay in flight until the hold is switched off."""
    fleet.switch("hold", on=True)
    return [await cluster.post("held, false", f"h{n}", key=b"h%d" % n) for n in range(count)]


@pytest.mark.parametrize("commits_early", [False, True])
async def test_kill_9_loses_nothing_and_the_audit_would_notice_if_it_did(
    cluster, fleet, workload, commits_early
):
    held = await hold_some(cluster, fleet)
    await workload.send(500)
    if commits_early:
        fleet.switch("commit-early", on=True)
    victim = fleet.start()
    await reaches(victim, "messages_total", 200)
    if commits_early:
        await cluster.committed_past(*held)
    victim.kill()
    fleet.switch("hold", on=False)
    fleet.start()
    found = await audited(cluster)
    if commits_early:
        assert found.violations["inputs with an output lost"] >= len(held)
        assert found.violations["keys that end on a stale result"] >= len(held)
    else:
        assert found.passed, found


async def test_a_worker_frozen_past_the_session_publishes_nothing_stale_and_then_works_again(
    cluster, fleet, workload
):
    held = await hold_some(cluster, fleet)
    sleeper = fleet.start()
    await reaches(sleeper, "in_flight_messages", len(held))
    sleeper.send(signal.SIGSTOP)
    fleet.switch("hold", on=False)
    await cluster.post("edited", "h0", key=b"h0")
    await cluster.send(b'{"id": "h1", "deleted": true}', key=b"h1")
    successor = fleet.start()
    assert (await audited(cluster)).passed

    sleeper.send(signal.SIGCONT)
    successor.send(signal.SIGTERM)
    assert await exited(successor) == 0
    await eventually(sleeper.is_ready)
    await cluster.committed_past(await cluster.post("true", "after"))
    found = await audited(cluster)
    assert (found.passed, found.repeats) == (True, 0), found


async def test_workers_join_and_leave_while_paused_for_an_outage(cluster, fleet, workload):
    fleet.switch("outage", on=True)
    await workload.send(500)
    first = fleet.start()
    await reaches(first, "paused_partitions", 24)
    second = fleet.start()
    await reaches(second, "paused_partitions", 12)
    assert (await second.get("/readyz")).text == "waiting for llm\n"
    assert (await second.get("/readyz")).status_code == 503
    assert (await second.get("/healthz")).status_code == 200
    assert (await second.get("/ready")).status_code == 404
    first.send(signal.SIGTERM)
    assert await exited(first) == 0
    await reaches(second, "paused_partitions", 24)

    fleet.switch("outage", on=False)
    found = await audited(cluster)
    assert found.passed, found
    await eventually(second.is_ready)


async def test_with_the_broker_down_one_worker_stops_with_0_and_the_other_waits_for_it(
    own_broker, cluster, fleet, workload
):
    leaver, stayer = fleet.start(), fleet.start()
    await hold_some(cluster, fleet, 12)
    await workload.send(500)
    for worker in (leaver, stayer):
        await reaches(worker, "in_flight_messages", 1)
    own_broker.stop()
    try:
        fleet.switch("hold", on=False)

        async def is_not_ready():
            return not await stayer.is_ready()

        await eventually(is_not_ready)
        assert (await stayer.get("/healthz")).status_code == 200
        leaver.send(signal.SIGTERM)
        assert await exited(leaver) == 0
    finally:
        await asyncio.to_thread(own_broker.start)
    found = await audited(cluster)
    assert found.passed, found
    assert stayer.status is None


async def test_a_record_that_kills_the_process_is_found_and_dead_lettered(cluster, fleet):
    sent = [await cluster.post(text, text) for text in ("before", "lethal", "after")]
    sent += [await cluster.post("bystander", f"b{n}", key=b"b%d" % n) for n in range(10)]
    workers = [fleet.start()]

    async def is_past_it():
        if workers[-1].status is not None:
            workers.append(fleet.start())
        committed = await cluster.committed()
        return all(committed.get(record.partition, 0) > record.offset for record in sent)

    await eventually(is_past_it)
    (letter,) = await cluster.outputs(cluster.topics.dead_letters_topic)
    assert (letter.source, letter.reason) == (sent[1].source, "worker_died")
    latest = await cluster.latest()
    assert sorted(latest.verdict(key).label for key in latest) == ["supported"] * 12 + ["unchecked"]


async def test_a_stuck_thread_fails_healthz_and_keeps_no_worker_from_exiting(cluster, fleet):
    await cluster.post("stuck", "a")
    stopped = fleet.start(stall_timeout=HANG_SECONDS)
    given_up = fleet.start(stall_timeout=3, group=f"{cluster.group}-other")

    async def is_unhealthy():
        reply = await given_up.get("/healthz")
        return reply is not None and reply.status_code == 503 and "stuck" in reply.text

    await eventually(is_unhealthy)
    await reaches(stopped, "in_flight_messages", 1)
    stopped.send(signal.SIGTERM)
    assert [await exited(stopped), await exited(given_up)] == [0, 2]
    assert await cluster.committed() == {}


async def test_a_stuck_thread_does_not_keep_a_failed_worker_from_exiting(cluster, fleet):
    for text in ("stuck", "stuck too"):
        await cluster.post(text)
    worker = fleet.start(verdict_timeout=0.5, sentence_timeout=0, attempts=1, max_failure_run=2)
    assert await exited(worker) == 2
    assert "2 different messages in a row" in worker.log.read_text()
