"""A real Prometheus scrapes a worker process, which works on a real Kafka, and a service."""

import asyncio
import json
import math
import os
import re
import subprocess
import sys
import time
from contextlib import AsyncExitStack, contextmanager
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
import yaml
from aiohttp import web

from broker import free_port
from factstream.cli.settings import variable_name
from factstream.notify.metrics import NotifyMetrics
from factstream.stream import endpoints
from factstream.stream.health import Health
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics
from generate import ROOT
from harness import KafkaCluster, eventually
from llm_server import KEY, ScriptedLLM, completion
from loopback import serving
from serve_rig import running_service
from web_servers import SERPER_KEY, scripted_web

PROMETHEUS = ROOT / "ops" / "prometheus"
DASHBOARD = json.loads((ROOT / "ops/grafana/dashboards/factstream.json").read_text())
EVIDENCE = [{"id": "mars", "title": "Mars", "text": "Mars has two moons."}]
TOKEN = "a-token-for-prometheus"
TEXTS = [
    "Mars has two moons.",
    "Mars has five moons.",
    "Lisbon was rebuilt after a great earthquake.",
    "La tour Eiffel se trouve à Paris, et elle a été construite pour une exposition.",
]


async def vllm_metrics(_):
    """vLLM 0.32's names and labels, with counts that grow."""
    labels, count = 'engine="0",model_name="m"', int(time.time() * 10)
    gauges = {"num_requests_running": 3, "num_requests_waiting": 1, "kv_cache_usage_perc": 0.4}
    counters = ("prefix_cache_hits", "prefix_cache_queries", "num_preemptions")
    lines = [f"vllm:{name}{{{labels}}} {value}" for name, value in gauges.items()]
    lines += [f"vllm:{name}_total{{{labels}}} {count}" for name in counters]
    lines += [
        f'vllm:{name}_seconds_bucket{{{labels},le="{bound}"}} {count}'
        for name in ("request_queue_time", "time_to_first_token")
        for bound in ("0.5", "+Inf")
    ]
    return web.Response(text="\n".join(lines) + "\n")


@contextmanager
def running(command, log, **options):
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def notifier_metrics():
    settings = endpoints.MetricsSettings(metrics_port=free_port())
    with endpoints.serving(settings, NotifyMetrics().registry, Health(60)):
        yield f"127.0.0.1:{settings.metrics_port}"


def configure_prometheus(folder, targets):
    """Write the shipped files, with fixed addresses and with the waits shortened."""
    config = yaml.safe_load((PROMETHEUS / "prometheus.yaml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    documented = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/answers.md").read_text())[1]
    config["scrape_configs"] += yaml.safe_load(documented)["scrape_configs"]
    (folder / "factstream-token").write_text(TOKEN)
    for job in config["scrape_configs"]:
        job.pop("dns_sd_configs", None)
        job["static_configs"] = [{"targets": [targets[job["job_name"]]]}]
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
    rules = (PROMETHEUS / "rules.yaml").read_text()
    for long, short in {"interval: 1m": "interval: 1s", " offset 30m": "", ">= 200": "> 0"}.items():
        assert long in rules
        rules = rules.replace(long, short)
    (folder / "rules.yaml").write_text(rules)


@pytest.fixture(scope="module")
async def stack(program, kafka, index, tmp_path_factory):
    folder, port, address = (
        tmp_path_factory.mktemp("stack"),
        free_port(),
        f"127.0.0.1:{free_port()}",
    )
    topics = Topics(**{name: f"test-{uuid4().hex[:8]}.{name}" for name in Topics.model_fields})
    await ensure_topics(kafka, topics.inputs, create=topics.inputs)
    async with AsyncExitStack() as exits:
        enter = exits.enter_async_context
        llm, search = await enter(ScriptedLLM().running()), await enter(scripted_web(folder))
        vllm, cluster = await enter(serving(vllm_metrics)), await enter(KafkaCluster(topics, kafka))
        client = await enter(httpx.AsyncClient(timeout=60, trust_env=False))
        llm.answers["filling"] = lambda blank, data: {"fills": []}
        llm.fail("extraction", lambda: completion("not JSON"), times=1)

        settings = llm.settings(**search.settings(web_topics=topics.posts_topic), **dict(topics))
        settings |= {"bootstrap_servers": kafka.bootstrap_servers, "group": cluster.group}
        settings |= {
            "index": index,
            "metrics_port": port,
            "log_format": "json",
            "log_level": "debug",
        }
        variables = {variable_name(name): str(value) for name, value in settings.items()}
        paths = [str(ROOT / "tests/support/fake_nvml"), os.environ.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        log, command = folder / "worker.log", [sys.executable, "-m", "factstream", "worker"]
        worker = exits.enter_context(running(command, log, env=os.environ | variables))

        targets = {"factstream": f"127.0.0.1:{port}", "vllm": vllm.removeprefix("http://")}
        service = await enter(running_service(monitor_token=TOKEN, score_labels=["model"]))
        targets["factstream-serve"] = service.address
        targets["factstream-notify"] = exits.enter_context(notifier_metrics())
        configure_prometheus(folder, targets)
        flags = ["--config.file=prometheus.yaml", f"--web.listen-address={address}"]
        exits.enter_context(
            running([program("prometheus"), *flags], folder / "prometheus.log", cwd=folder)
        )

        async def api(path, **parameters):
            assert worker.poll() is None, log.read_text()
            await asyncio.sleep(0.02)
            reply = await client.get(f"http://{address}/api/v1/{path}", params=parameters)
            assert reply.status_code == 200, (parameters, reply.text)
            return reply.json()["data"]

        async def values(query):
            result = (await api("query", query=query))["result"]
            return [n for series in result if not math.isnan(n := float(series["value"][1]))]

        await eventually(lambda: "Server is ready" in (folder / "prometheus.log").read_text())
        # A rate needs growth between two scrapes, and some series begin with the first round.
        for number in (1, 2):
            await cluster.send(b'{"id": "cut-off", "text": "Zanzibar is', key=None)
            for position, text in enumerate(TEXTS):
                message = {"id": f"m{number}-{position}", "text": text, "evidence": EVIDENCE}
                await cluster.send(json.dumps(message).encode(), key=None)
            # Only what is checked against the index alone comes from the cache the second time.
            await cluster.post("Sharks are older than trees.", topic=topics.llm_outputs_topic)
            for text in ("Zanzibar 0.1", "Zanzibar 0.9", "Zanzibar 0.8", "Zanzibar 0.7"):
                await service.check(text, evidence=EVIDENCE, metadata={"model": "small"})
            done = f"sum(factstream_messages_total) == {7 * number}"
            done += f" and sum(factstream_http_verdicts_total) == {4 * number}"
            done += f" and sum(factstream_corrections_total) == {number}"
            await eventually(lambda done=done: values(done))
        await eventually(lambda: values('ALERTS{alertstate="firing"}'))
        await eventually(lambda: values("topic_outcome:factstream_verdicts:usual_share"))
        await eventually(
            lambda: values('variant:factstream_ungrounded:usual_share{variant!="all"}')
        )
        await eventually(lambda: values("factstream_lag_records"))
        page = (await client.get(f"http://127.0.0.1:{port}/metrics")).text
        pages = [page, (await service.client.get("/metrics")).text]
        pages += [(await client.get(f"http://{targets['factstream-notify']}/metrics")).text]
        yield SimpleNamespace(api=api, values=values, pages=pages, log=log)


async def test_every_dashboard_query_has_data(stack):
    queries = [
        target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())
    ]
    assert len(queries) > 40
    empty = [q for q in queries if not await stack.values(q.replace("$__rate_interval", "10m"))]
    assert empty == []


async def test_every_rule_evaluates_over_series_that_exist(stack):
    rules = [rule for group in (await stack.api("rules"))["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    selector = (
        r"(?:\b(?:factstream_|process_|vllm:|topic_outcome:|variant:)[\w:]+|\bup\b)(?:\{.*?\})?"
    )
    selectors = {found for rule in rules for found in re.findall(selector, rule["query"])}
    assert len(selectors) > 15
    # No share has jumped. The rules' own tests show that it can.
    empty = [s for s in selectors if "share_jump" not in s and not await stack.values(s)]
    assert empty == []
    firing = [rule["name"] for rule in rules if rule.get("state") == "firing"]
    assert firing == ["FactstreamDeadLetters"]


async def test_the_counts_are_those_of_the_messages_sent(stack):
    expected = {
        'factstream_sentence_reasons_total{reason="unsupported_language"}': 2,
        'factstream_sentence_reasons_total{reason="no_evidence"}': 4,
        "sum(factstream_sentence_routes_total)": 8,
        "sum(factstream_withheld_corrections_total)": 2,
        'factstream_dead_letters_total{reason="unreadable"}': 2,
        'count(factstream_dependency_up{dependency=~"llm|serper"} == 1)': 2,
        'factstream_ungrounded_total{model="small"}': 2,
        'factstream_score_count{model="small"}': 8,
    }
    assert {query: (await stack.values(query))[0] for query in expected} == expected


def test_the_metrics_follow_the_conventions_and_are_all_documented(stack, program):
    command = [program("promtool"), "check", "metrics"]
    for page in stack.pages:
        done = subprocess.run(command, input=page, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    documented = re.findall(
        r"(?m)^\| `(factstream_\w+)`", (ROOT / "docs/reference/metrics.md").read_text()
    )
    assert set(re.findall(r"# TYPE (factstream_\w+)", "".join(stack.pages))) == set(documented)


def test_the_log_is_json_with_ids_and_neither_it_nor_the_metrics_hold_text_or_keys(stack):
    log = stack.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    assert {line.get("message_id") for line in lines} >= {"cut-off", "m1-0", "m2-3"}
    for secret in ("moons", "Lisbon", "Eiffel", "Zanzibar", "Sharks", KEY, SERPER_KEY):
        assert secret not in log + "".join(stack.pages)


def test_panels_do_not_overlap():
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in DASHBOARD["panels"])
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert len(cells) == len(set(cells)) == 24 * (max(y for _, y in cells) + 1)
