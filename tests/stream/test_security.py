"""TLS and SASL, against a broker that demands them."""

import json
import time
from base64 import b64encode, urlsafe_b64encode

import pytest
import trustme
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from pydantic import ValidationError

from broker import Broker
from factstream_producers import BrokerError, KafkaSettings, Publisher
from factstream_producers.topics import ensure_topics
from factstream_schemas import Message
from harness import KafkaCluster
from loopback import serving

SECRET = "hunter2-secret"
LOGIN = {"sasl_username": "ann", "sasl_password": SECRET}
MODULES = "org.apache.kafka.common.security"


def pem(certificate, password=None):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = serialization.BestAvailableEncryption(password) if password else None
    key = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        lock or serialization.NoEncryption(),
    )
    return key + certificate.cert_chain_pems[0].bytes()


def token(seconds=3600):
    """Kafka's default validator takes an unsigned token."""
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": "ann", "iat": now - 7200, "exp": now + seconds}]
    return "".join(
        urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") + "." for p in parts
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    (folder / "broker.pem").write_bytes(pem(authority.issue_cert("127.0.0.1")))
    (folder / "client.pem").write_bytes(pem(authority.issue_cert("ann"), SECRET.encode()))
    (folder / "token").write_text(token() + "\n")
    (folder / "expired").write_text(token(-3600))
    return folder


@pytest.fixture(scope="module")
def secured(folder, java_tools):
    listener = "listener.name.sasl_ssl"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        f"{listener}.plain.sasl.jaas.config": (
            f'{MODULES}.plain.PlainLoginModule required user_ann="{SECRET}";'
        ),
        f"{listener}.oauthbearer.sasl.jaas.config": (
            f"{MODULES}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
    }
    users = []
    for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
        jaas = f"{MODULES}.scram.ScramLoginModule required;"
        settings[f"{listener}.{mechanism.lower()}.sasl.jaas.config"] = jaas
        users.append(f"{mechanism}=[name=ann,password={SECRET}]")
    with Broker(listeners=["SSL", "SASL_SSL"], settings=settings, scram_users=users) as broker:
        yield broker


@pytest.fixture
def settings_for(secured, folder):
    def settings_for(security_protocol="SASL_SSL", **given):
        defaults = {
            "bootstrap_servers": secured.listeners[security_protocol],
            "ssl_cafile": "ca.pem",
        }
        given = defaults | given
        files = {name: folder / file for name, file in given.items() if "file" in name and file}
        return KafkaSettings(security_protocol=security_protocol, **given | files)

    return settings_for


async def assert_works_end_to_end(settings, topics, scripted):
    names = topics.inputs | topics.outputs
    await ensure_topics(settings, names, create=names)
    async with Publisher(settings) as publisher:
        await publisher.publish(Message(id="a", text="true"), topics.posts_topic)
    cluster = KafkaCluster(topics, settings)
    async with cluster.worker(scripted):
        (verdict,) = await cluster.outputs_once(topics.verdicts_topic, 1)
    assert verdict.message_id == "a"


@pytest.mark.parametrize(
    "given",
    [
        LOGIN,
        LOGIN | {"sasl_mechanism": "scram-sha-256"},
        LOGIN | {"sasl_mechanism": "SCRAM-SHA-512"},
        {"sasl_mechanism": "OAUTHBEARER", "sasl_token_file": "token"},
        {"security_protocol": "SSL", "ssl_certfile": "client.pem", "ssl_key_password": SECRET},
    ],
    ids=["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "mutual TLS"],
)
async def test_publisher_worker_and_reader_all_log_in(
    settings_for, topics, scripted, given, caplog
):
    caplog.set_level("INFO")
    await assert_works_end_to_end(settings_for(**given), topics, scripted)
    assert SECRET not in caplog.text


async def test_sasl_extensions_reach_the_broker(settings_for, topics, scripted):
    oauth = {"sasl_mechanism": "OAUTHBEARER", "sasl_token_file": "token"}
    extensions = ["logicalCluster=lkc-1", "identityPoolId=pool-a=="]
    settings = settings_for(**oauth, sasl_extensions=extensions)
    await assert_works_end_to_end(settings, topics, scripted)
    # Kafka refuses this name, which shows that it reads them.
    with pytest.raises(BrokerError, match="refused the login"):
        await ensure_topics(settings_for(**oauth, sasl_extensions=["auth=x"]), [])


async def test_a_token_is_fetched_with_client_credentials(settings_for, topics, scripted):
    async def issue(request):
        login = "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()
        form = {"grant_type": "client_credentials", "scope": "kafka"}
        if (request.headers["Authorization"], dict(await request.post())) != (login, form):
            return web.Response(status=401)
        return web.json_response({"access_token": token()})

    async with serving(issue) as url:
        oauth = {"sasl_mechanism": "OAUTHBEARER", "sasl_token_url": url, **LOGIN}
        await assert_works_end_to_end(
            settings_for(**oauth, sasl_token_scope="kafka"), topics, scripted
        )
        with pytest.raises(BrokerError, match="--sasl-token-url answered HTTP 401"):
            await ensure_topics(settings_for(**oauth), [])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (LOGIN | {"ssl_cafile": None}, "certificate is not trusted"),
        (LOGIN | {"ssl_cafile": "absent.pem"}, "cannot read PEM certificates"),
        (LOGIN | {"sasl_password": f"not-{SECRET}"}, "refused the login"),
        (LOGIN | {"sasl_username": "bob", "sasl_mechanism": "SCRAM-SHA-256"}, "refused the login"),
        ({"sasl_mechanism": "OAUTHBEARER", "sasl_token_file": "expired"}, "certificate or token"),
        ({"sasl_mechanism": "OAUTHBEARER", "sasl_token_file": "absent"}, "cannot read the token"),
        ({"security_protocol": "SSL"}, "certificate or token"),
        ({"security_protocol": "SSL", "ssl_certfile": "client.pem"}, "ssl-key-password"),
    ],
)
async def test_a_refused_connection_names_its_cause_and_no_secret(settings_for, given, cause):
    with pytest.raises(BrokerError, match=cause) as raised:
        await ensure_topics(settings_for(**given), [])
    assert SECRET not in str(raised.value)


async def test_a_certificate_for_another_host_is_refused_by_default(secured, settings_for):
    address = secured.listeners["SASL_SSL"].replace("127.0.0.1", "localhost")
    with pytest.raises(BrokerError, match="Hostname mismatch"):
        await ensure_topics(settings_for(**LOGIN, bootstrap_servers=address), [])
    await ensure_topics(
        settings_for(**LOGIN, bootstrap_servers=address, ssl_check_hostname=False), []
    )


async def test_plain_text_to_a_tls_port_points_at_the_protocol(secured):
    with pytest.raises(BrokerError, match="--security-protocol PLAINTEXT"):
        await ensure_topics(KafkaSettings(bootstrap_servers=secured.listeners["SSL"]), [])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (LOGIN, "has no effect"),
        ({"ssl_cafile": "ca.pem"}, "has no effect"),
        ({"security_protocol": "SASL_SSL", "sasl_password": SECRET}, "needs a sasl_username"),
        (
            LOGIN | {"security_protocol": "SASL_SSL", "sasl_mechanism": "OAUTHBEARER"},
            "takes either",
        ),
        (LOGIN | {"security_protocol": "SASL_SSL", "sasl_extensions": ["a=b"]}, "only for"),
        ({"security_protocol": "SSL", "ssl_key_password": SECRET}, "needs its ssl_certfile"),
    ],
)
def test_settings_that_would_be_ignored_or_do_not_suffice_are_refused(given, cause):
    with pytest.raises(ValidationError, match=cause) as raised:
        KafkaSettings(**given)
    assert SECRET not in str(raised.value)


def test_printed_settings_hide_the_password():
    settings = KafkaSettings(security_protocol="SASL_SSL", **LOGIN)
    assert SECRET not in repr(settings) + settings.model_dump_json()
