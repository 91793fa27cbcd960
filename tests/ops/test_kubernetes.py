"""What can be known about the manifests without a cluster."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import jsonschema
import kubernetes_validate
import pytest
import yaml
from prometheus_client import CollectorRegistry

from broker import free_port
from factstream.cli.main import GeneralSettings
from factstream.cli.settings import load_settings
from factstream.cli.worker import Settings
from factstream.stream import shutdown
from factstream.stream.endpoints import MetricsSettings, serving
from factstream.stream.health import Health
from factstream_producers.topics import PARTITIONS
from factstream_schemas import Topics
from generate import ROOT

OLDEST_KUBERNETES = "1.31"
KEDA = "github.com/kedacore/keda/v2@v2.18.3"
DOCKERFILE = (ROOT / "ops/Dockerfile").read_text().replace("\\\n", " ")
IMAGE_VARIABLES = dict(re.findall(r"(\w+)=(\S+)", re.search(r"(?m)^ENV .*", DOCKERFILE)[0]))


@pytest.fixture(scope="module", params=["opensearch", "folder"])
def built(program, tmp_path_factory, request):
    """Kustomize's own reading of the files, by kind."""
    folder = tmp_path_factory.mktemp("manifests") / "kubernetes"
    shutil.copytree(ROOT / "ops/kubernetes", folder)
    if request.param == "folder":
        file = folder / "kustomization.yaml"
        file.write_text(file.read_text().replace("# components:", "components:"))
    text = subprocess.check_output([program("kustomize"), "build", folder])
    documents = list(yaml.safe_load_all(text))
    by_kind = {document["kind"]: document for document in documents}
    assert len(by_kind) == len(documents)
    assert ("factstream-index" in text.decode()) == (request.param == "folder")
    return by_kind


@pytest.fixture(scope="module")
def keda_source(program, tmp_path_factory):
    command = [program("go"), "mod", "download", "-json", KEDA]
    done = subprocess.check_output(command, cwd=tmp_path_factory.mktemp("go"))
    return Path(json.loads(done)["Dir"])


@pytest.fixture
def pod(built):
    return built["StatefulSet"]["spec"]["template"]["spec"]


@pytest.fixture
def container(pod):
    (only,) = pod["containers"]
    return only


@pytest.fixture
def settings(built, container, monkeypatch):
    """As the worker reads them. It refuses a variable that is no setting."""
    assert container["args"] == ["worker"]
    assert container["envFrom"][0]["configMapRef"]["name"] == built["ConfigMap"]["metadata"]["name"]
    served = {name: value for name, value in IMAGE_VARIABLES.items() if "_METRICS_" in name}
    for name, value in (served | built["ConfigMap"]["data"]).items():
        assert name.startswith("FACTSTREAM_")
        monkeypatch.setenv(name, value)
    known = Settings.model_fields.keys() | GeneralSettings.model_fields.keys()
    return load_settings(Settings, {}, None, known)


def closed(schema):
    """A cluster drops a field that a CRD lacks, so a mistyped one must fail here."""
    if not isinstance(schema, dict):
        return schema
    is_object = schema.get("type") == "object" and "properties" in schema
    own = {name: closed(part) for name, part in schema.items()}
    return {"additionalProperties": False} | own if is_object else own


def test_the_manifests_follow_the_schemas_of_kubernetes(built):
    for kind in built.keys() - {"ScaledObject"}:
        kubernetes_validate.validate(built[kind], OLDEST_KUBERNETES, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        mistyped = built["Service"] | {"spec": {"clusterIp": "None"}}
        kubernetes_validate.validate(mistyped, OLDEST_KUBERNETES, strict=True)


def test_the_scaling_follows_the_schema_of_keda(built, keda_source):
    scaling = built["ScaledObject"]
    text = (keda_source / "config/crd/bases/keda.sh_scaledobjects.yaml").read_text()
    definition = yaml.safe_load(text)["spec"]
    (version,) = definition["versions"]
    assert scaling["apiVersion"] == f"{definition['group']}/{version['name']}"
    validator = jsonschema.Draft4Validator(closed(version["schema"]["openAPIV3Schema"]))
    validator.validate(scaling)
    assert not validator.is_valid(scaling | {"spec": scaling["spec"] | {"maxReplicas": 1}})
    # The schema takes any names here.
    scaler = (keda_source / "pkg/scalers/kafka_scaler.go").read_text()
    for trigger in scaling["spec"]["triggers"]:
        assert all(f'"{name}"' in scaler for name in trigger["metadata"])


def test_keda_watches_the_lag_of_these_workers(built, settings):
    scaling, workers = built["ScaledObject"]["spec"], built["StatefulSet"]
    target = {key: workers[key] for key in ("apiVersion", "kind")} | workers["metadata"]
    assert scaling["scaleTargetRef"] == target
    assert "replicas" not in workers["spec"]  # Each apply would undo the scaling.
    assert scaling["maxReplicaCount"] == PARTITIONS

    names = ("bootstrapServersFromEnv", "consumerGroupFromEnv", "topicFromEnv")
    variables, triggers = built["ConfigMap"]["data"], scaling["triggers"]
    watched = {tuple(variables[t["metadata"][name]] for name in names) for t in triggers}
    assert watched == {(settings.bootstrap_servers, settings.group, t) for t in Topics().inputs}
    assert {t["metadata"]["offsetResetPolicy"] for t in triggers} == {settings.start_from}


def test_the_probes_let_a_worker_load_and_notice_when_it_is_stuck(built, container, settings):
    (port,) = container["ports"]
    assert (settings.metrics_host, settings.metrics_port) == ("0.0.0.0", port["containerPort"])
    assert built["Service"]["spec"]["ports"][0]["targetPort"] == port["name"]
    probes = [container[f"{name}Probe"]["httpGet"] for name in ("startup", "liveness", "readiness")]
    assert {probe["port"] for probe in probes} == {port["name"]}

    health, local = Health(stall_timeout=3600), MetricsSettings(metrics_port=free_port())
    with (
        serving(local, CollectorRegistry(), health),
        httpx.Client(base_url=f"http://127.0.0.1:{local.metrics_port}", trust_env=False) as client,
    ):

        def statuses():
            return [client.get(probe["path"]).status_code for probe in probes]

        assert statuses() == [200, 200, 503]
        health.obstacle = lambda: None
        assert statuses() == [200, 200, 200]
        health._last_beat = -float("inf")
        assert statuses() == [503, 503, 503]


def test_a_worker_has_time_to_drain(pod, settings):
    assert pod["terminationGracePeriodSeconds"] > settings.drain_timeout + shutdown._GRACE_SECONDS


def test_the_service_and_the_budget_select_the_workers(built):
    workers, service = built["StatefulSet"]["spec"], built["Service"]
    labels = workers["template"]["metadata"]["labels"]
    assert workers["selector"] == built["PodDisruptionBudget"]["spec"]["selector"]
    assert workers["selector"]["matchLabels"] == service["spec"]["selector"] == labels
    assert workers["serviceName"] == service["metadata"]["name"]
    assert workers["template"]["spec"]["enableServiceLinks"] is False


def test_the_images_user_can_write_its_files_and_keeps_its_models(built, pod, container, settings):
    user = int(re.search(r"(?m)^USER (\d+)", DOCKERFILE)[1])
    assert pod["securityContext"]["runAsUser"] == pod["securityContext"]["fsGroup"] == user
    (claim,) = built["StatefulSet"]["spec"]["volumeClaimTemplates"]
    kept = claim["metadata"]["name"]
    mounts = {Path(mount["mountPath"]): mount["name"] for mount in container["volumeMounts"]}
    assert set(mounts.values()) == {kept, *(volume["name"] for volume in pod["volumes"])}
    assert mounts[Path(IMAGE_VARIABLES["HF_HOME"])] == kept
    assert mounts[Path(IMAGE_VARIABLES["FACTSTREAM_WEB_USAGE_FILE"]).parent] == kept
    home = re.findall(r"(?m)^WORKDIR (.*)", DOCKERFILE)[-1]
    assert {Path("/tmp"), Path(home)} <= mounts.keys()
    assert settings.index in mounts or "factstream-index" not in str(pod)
