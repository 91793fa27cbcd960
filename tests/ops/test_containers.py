"""What can be known about the image and the stack without a container engine."""

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from aiohttp import web

from factstream.cli.main import GeneralSettings, build_parser, commands
from factstream.cli.settings import load_settings
from factstream.stream.settings import WorkerSettings
from generate import ROOT
from loopback import serving

OPS = ROOT / "ops"
DOCKERFILE = (OPS / "Dockerfile").read_text().replace("\\\n", " ")
DOCS = (ROOT / "docs/running.md").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(\w+)=(\S+)", re.search(r"(?m)^ENV .*", DOCKERFILE)[0]))
TOKEN = "FACTSTREAM_MONITOR_TOKEN=0123456789abcdef\n"
OURS = ("worker", "monitor", "notify", "cli")


@pytest.fixture(scope="module")
def compose(program, tmp_path_factory):
    """Compose's own reading of the files, given a .env. It asks no engine."""

    def read(dotenv, *flags):
        folder = tmp_path_factory.mktemp("project") / "ops"
        shutil.copytree(OPS, folder, ignore=shutil.ignore_patterns(".env", "__pycache__"))
        (folder.parent / "consumer").symlink_to(ROOT / "consumer")
        (folder / ".env").write_text(dotenv)
        command = [program("docker-compose"), *flags, "config", "--format=json"]
        variables = {"PATH": os.environ["PATH"], "DOCKER_HOST": f"unix://{folder}/no-engine"}
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        return json.loads(done.stdout)["services"] if done.returncode == 0 else done.stderr

    return read


@pytest.fixture(scope="module", params=["plain", "gpu"])
def services(compose, request):
    with_gpu = re.search(r"(?s)```sh\n(COMPOSE_FILE.*?)```", DOCS)[1]
    return compose(TOKEN + with_gpu * (request.param == "gpu"), "--profile=*")


def settings_of(service, command, monkeypatch):
    for name, value in (IMAGE_VARIABLES | service["environment"]).items():
        if name.startswith("FACTSTREAM_"):
            monkeypatch.setenv(name, value)
    models = [GeneralSettings, *(other.Settings for other in commands().values())]
    known = {name for model in models for name in model.model_fields}
    load_settings(GeneralSettings, {}, None, known)
    return load_settings(commands()[command].Settings, {}, None, known)


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert all(f"127.0.0.1:{port['published']}" in DOCS for port in ports)
    assert not any({"network_mode", "privileged"} & service.keys() for service in services.values())


def test_vllm_and_gpus_are_used_only_when_asked_for(compose):
    plain = compose(TOKEN)
    assert plain.keys() == {"kafka", "worker", "monitor", "prometheus", "grafana"}
    assert "nvidia" not in json.dumps(plain)
    with_gpu = compose(TOKEN + re.search(r"(?s)```sh\n(COMPOSE_FILE.*?)```", DOCS)[1] + "WORKERS=3")
    assert {name for name in with_gpu if "nvidia" in str(with_gpu[name])} == {"worker", "vllm"}
    assert with_gpu["worker"]["deploy"]["replicas"] == 3


def test_the_documented_profile_puts_the_index_on_the_stacks_own_server(compose, monkeypatch):
    lines = re.search(r"`(COMPOSE_PROFILES=opensearch)` and `(.*?)`", DOCS).groups()
    services = compose(TOKEN + "\n".join(lines))
    address = settings_of(services["worker"], "worker", monkeypatch).index
    assert address.server == "http://opensearch:9200" and "ports" not in services["opensearch"]
    assert services["worker"]["depends_on"]["opensearch"]["condition"] == "service_healthy"


def test_there_is_no_default_login(compose, services):
    assert "FACTSTREAM_MONITOR_TOKEN" in compose("")
    assert (
        services["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    )
    assert not re.search("PASSWORD|SECRET", json.dumps(services))


@pytest.mark.parametrize("name", OURS)
def test_our_settings_are_valid_and_their_files_are_on_volumes(services, name, monkeypatch):
    service = services[name]
    settings = settings_of(service, "doctor", monkeypatch)
    mounts = {Path(m["target"]): m for m in service["volumes"] if m["type"] == "volume"}

    advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f"://{settings.bootstrap_servers}," in advertised
    written = {settings.web_usage_file.parent, settings.monitor_store.parent}
    for folder in (*written, Path(IMAGE_VARIABLES["HF_HOME"])):
        assert not mounts[folder].get("read_only")
    assert mounts[settings.index].get("read_only", False) == (name != "cli")
    owned = re.search(r"install -d -o factstream -g factstream (.*)", DOCKERFILE)[1].split()
    assert set(map(Path, owned)) == mounts.keys()


def test_the_monitor_and_prometheus_use_the_ports_that_are_served(services, monkeypatch):
    worker = settings_of(services["worker"], *services["worker"]["command"], monkeypatch)
    monitor = settings_of(services["monitor"], *services["monitor"]["command"], monkeypatch)
    assert worker.metrics_host == monitor.monitor_host == "0.0.0.0"
    assert monitor.monitor_token
    assert services["monitor"]["ports"][0]["target"] == monitor.monitor_port

    launch = yaml.safe_load((OPS / "vllm" / Path(services["vllm"]["command"][1]).name).read_text())
    jobs = yaml.safe_load((OPS / "prometheus/prometheus.yaml").read_text())["scrape_configs"]
    scraped = {sd["names"][0]: sd["port"] for job in jobs for sd in job["dns_sd_configs"]}
    notify = settings_of(services["notify"], *services["notify"]["command"], monkeypatch)
    assert notify.notify_store.parent == monitor.monitor_store.parent
    ours = {"worker": worker.metrics_port, "notify": notify.metrics_port}
    assert scraped == ours | {"vllm": launch["port"]}
    assert worker.llm_model in (None, launch["model"])


def test_a_worker_has_time_for_the_longest_drain(services):
    longest = WorkerSettings.model_json_schema()["properties"]["drain_timeout"]["maximum"]
    minutes, seconds = re.fullmatch(
        r"(?:(\d+)m)?(\d+)s", services["worker"]["stop_grace_period"]
    ).groups(0)
    assert 60 * int(minutes) + int(seconds) > longest + 14


def test_mounted_and_copied_files_exist_and_the_image_is_not_root(services):
    mounts = [mount for service in services.values() for mount in service["volumes"]]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
    copies = re.findall(r"(?m)^COPY ([^-].*) \S+$", DOCKERFILE)
    allowed = re.findall(r"(?m)^!(.*)", (OPS / "Dockerfile.dockerignore").read_text())
    assert " ".join(copies).split() == allowed
    assert all((ROOT / name).exists() for name in allowed)
    assert re.findall(r"(?m)^USER (.*)", DOCKERFILE) == ["10001"]


@pytest.mark.parametrize(("status", "exit_status"), [(200, 0), (503, 1)])
async def test_the_health_checks_follow_healthz(compose, status, exit_status):
    async def answer(request):
        return web.Response(status=status if request.path == "/healthz" else 404)

    checks = {
        "FACTSTREAM_METRICS_PORT": json.loads(re.search(r"HEALTHCHECK.*CMD (.*)", DOCKERFILE)[1]),
        "FACTSTREAM_MONITOR_PORT": compose(TOKEN)["monitor"]["healthcheck"]["test"][1:],
    }
    async with serving(answer) as url:
        for variable, (_, *arguments) in checks.items():
            port = {variable: url.rpartition(":")[2]}
            check = await asyncio.create_subprocess_exec(sys.executable, *arguments, env=port)
            assert await check.wait() == exit_status


def test_the_documented_commands_exist():
    lines = re.findall(r"(?m)^docker compose run --rm cli (.*)", DOCS)
    assert lines
    for line in lines:
        for file in getattr(
            build_parser().parse_args(shlex.split(line, comments=True)), "files", ()
        ):
            assert (ROOT / "consumer/factstream/sample" / file).exists()
