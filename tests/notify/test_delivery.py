import asyncio
import base64
import json
import logging
import time
from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import web
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from factstream.cli.main import main
from factstream.notify.notifier import Notifier
from factstream.notify.outbox import REFUSED_AFTER
from factstream.notify.settings import NotifySettings
from factstream.notify.store import NotifyStore
from factstream.notify.webhook import Webhook
from factstream_schemas.events import PingEvent
from loopback import serving
from monitor_rig import correction, deletion, in_background, records, until, verdict
from notify_rig import SECRET, Receiver, take_in

TEXT = "The Eiffel Tower was completed in 1925."
OPENED, CORRECTED = ("case.opened", "checked"), ("case.updated", "corrected")
EDITED = ("case.withdrawn", "edited")


@asynccontextmanager
async def notifying(store, url, alerts=False, **more):
    async def read(feed):
        await asyncio.Event().wait()

    cases = ("case.opened", "case.updated", "case.withdrawn")
    store.outbox.types = ("claim.spreading",) if alerts else cases
    settings = NotifySettings(webhook=url, webhook_secret=SECRET, **more)
    async with aclosing(Webhook(settings)) as webhook:
        notifier = Notifier(store, webhook)
        async with in_background(notifier.run(read)):
            yield notifier


def metric(notifier, name, **labels):
    return notifier.metrics.registry.get_sample_value(f"factstream_notify_{name}", labels)


def whole_life(name):
    post = verdict(name, TEXT)
    return post, correction(post, "1925", "1889"), verdict(name, "True.", "supported", offset=1)


async def test_each_secret_verifies_a_request_and_no_other_does():
    async def keep(request):
        seen.append((await request.read(), dict(request.headers)))
        return web.Response()

    seen = []
    new, wrong = (f"whsec_{base64.b64encode(bytes([n]) * 32).decode()}" for n in (1, 2))
    async with serving(keep) as url:
        url = url.replace("//", "//ann:password@")
        settings = NotifySettings(webhook=url, webhook_secret=f"{new.rstrip('=')} {SECRET}")
        async with aclosing(Webhook(settings)) as webhook:
            await webhook.send(PingEvent())
    ((body, headers),) = seen
    assert headers["Authorization"] == f"Basic {base64.b64encode(b'ann:password').decode()}"
    assert [Verifier(key).verify(body, headers)["type"] for key in (new, SECRET)] == ["ping"] * 2
    for key, content in [(wrong, body), (SECRET, body + b" ")]:
        with pytest.raises(WebhookVerificationError):
            Verifier(key).verify(content, headers)


@pytest.mark.parametrize("fault", ["closed", "silent", 302, 401, 410, 500, 503])
async def test_a_receiver_that_is_down_loses_nothing(store, fault, caplog):
    async def fail(event):
        await asyncio.sleep(60 if fault == "silent" else 0)
        return web.Response(status=fault, text=receiver.url, headers={"location": "/elsewhere"})

    caplog.set_level(logging.DEBUG, "factstream")
    take_in(store, *whole_life("a"), *whole_life("b"))
    async with Receiver().running() as receiver:
        receiver.answer = fail
    async with notifying(
        store, receiver.url, webhook_timeout=0.05 if fault == "silent" else 60
    ) as n:

        def failures():
            return metric(n, "attempts_total", type="case.opened", outcome="failed") or 0

        if fault == "closed":
            await until(lambda: failures() > 2)
        async with receiver.running(receiver.port):
            await until(lambda: failures() > 3 or fault == "closed")
            assert "the receiver" in n.health.why_not_ready() and not n.health.stall()
            assert (metric(n, "waiting_events"), metric(n, "refused_events")) == (6, 0)
            n._sender._webhook._timeout = 60
            receiver.answer = lambda event: 200
            await until(lambda: metric(n, "waiting_events") == 0 and metric(n, "ready"))
    assert receiver.story("a") == receiver.story("b") == [OPENED, CORRECTED, EDITED]
    assert all(attempt in receiver.accepted for attempt in receiver.attempts)
    for secret in ("a-secret", SECRET.removeprefix("whsec_"), "127.0.0.1", "Eiffel"):
        assert secret not in caplog.text


async def test_a_receiver_that_is_back_for_one_event_has_refused_none(store, receiver):
    receiver.answer = lambda event: 200 if len(receiver.attempts) == 2 else 502
    take_in(store, *(verdict(name, TEXT) for name in "abc"))
    async with notifying(store, receiver.url):
        await until(lambda: len(receiver.attempts) > 7)
    # Only an attempt straight after the accepted one may count.
    assert store._run("SELECT sum(refusals) FROM outbox").fetchone()[0] <= 1


async def test_retry_after_holds_back_every_event(store, receiver):
    def answer(event):
        times.append(time.monotonic())
        return web.Response(status=429, headers={"Retry-After": "1"}) if len(times) == 1 else 200

    times, receiver.answer = [], answer
    take_in(store, verdict("a", TEXT), verdict("b", TEXT))
    async with notifying(store, receiver.url):
        await until(lambda: len(receiver.accepted) == 2)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("status", [400, 403, 500, 503])
async def test_a_refused_event_is_kept_and_holds_up_nothing(
    store, receiver, status, caplog, monkeypatch
):
    monkeypatch.setattr("factstream.notify.sender._BUSY_SECONDS", 0)
    receiver.answer = lambda event: status if "Poison" in json.dumps(event) else 200
    take_in(store, verdict("bad", "Poison."), verdict("worse", "Poison."), *whole_life("good"))
    async with notifying(store, receiver.url) as notifier:
        await until(lambda: metric(notifier, "refused_events") == 2)
        assert receiver.story("good") == [OPENED, CORRECTED, EDITED]
        assert metric(notifier, "oldest_waiting_age_seconds") == 0 and metric(notifier, "ready")
        await notifier.add(records([verdict("bad", "True.", "supported", offset=1)]), {})
        await until(lambda: receiver.story("bad") == [EDITED])
        assert metric(notifier, "superseded_total") == 1
        (refused,) = NotifyStore.refused(store.path)
        assert refused.event.data.message_id == "worse" and str(status) in refused.cause
        errors = [line.getMessage() for line in caplog.records if line.levelname == "ERROR"]
        assert sum(refused.event.id in error for error in errors) == 1
    receiver.answer = lambda event: 200
    store.in_outbox(lambda outbox: outbox.postpone(refused, time.time() + 600))
    async with notifying(store, receiver.url):
        await until(lambda: receiver.story("worse") == [OPENED])


async def test_a_post_deleted_while_it_is_being_sent_is_withdrawn_after(store, receiver):
    async def answer(event):
        await notifier.add(records([deletion("p", 1)]), {})
        return 200

    receiver.answer = answer
    take_in(store, verdict("p", TEXT))
    async with notifying(store, receiver.url) as notifier:
        await until(lambda: receiver.story("p") == [OPENED, ("case.withdrawn", "deleted")])


async def test_nothing_is_sent_until_the_topics_are_read(store, receiver):
    take_in(store, verdict("p", TEXT))
    store.is_caught_up = False
    async with notifying(store, receiver.url) as notifier:
        notifier.reached(1)
        await until(lambda: metric(notifier, "waiting_events"))
        assert notifier.health.why_not_ready() == "reading the results"
        await notifier.add(records([deletion("p", 1)]), {})
        notifier.reached(0)
        await until(lambda: receiver.accepted)
    assert [event["reason"] for event in receiver.attempts] == ["deleted"]


async def test_an_alert_arrives_though_no_model_loads(store, receiver, monkeypatch):
    monkeypatch.setattr("factstream.notify.notifier.keep_grouping", lambda feed: asyncio.sleep(0))
    monkeypatch.setattr("factstream.notify.alerts._SETTLING_SECONDS", -1)
    take_in(store, *(verdict(name, TEXT, "not_enough_info", author=name) for name in "abc"))
    async with notifying(store, receiver.url, alerts=True):
        await until(lambda: receiver.accepted)
    claim = receiver.accepted[0]["data"]
    assert (claim["authors"], claim["example"]["claim"]) == (3, TEXT)


def test_refused_events_can_be_listed_and_discarded(tmp_path, capsys):
    flags = ["notify", f"--notify-store={tmp_path / 'store'}", "--refused"]
    assert main([*flags, "list"]) == 2
    with NotifyStore.start(tmp_path / "store", NotifySettings()) as store:
        take_in(store, verdict("refused", TEXT), verdict("waiting", TEXT))
        failed = store.outbox.due(time.time())._replace(refusals=REFUSED_AFTER, cause="why")
        store.in_outbox(lambda outbox: outbox.postpone(failed, 0))
        assert main([*flags, "list"]) == 0
        listed = json.loads(capsys.readouterr().out)
        assert (listed["cause"], listed["event"]["id"]) == ("why", failed.event.id)
        assert main([*flags, "discard"]) == 2
        assert "another notifier" in capsys.readouterr().err
    assert main([*flags, "discard"]) == 0
    with NotifyStore.start(tmp_path / "store", NotifySettings()) as store:
        assert store.outbox.backlog()[:2] == (1, 0)


async def test_a_ping_shows_whether_the_receiver_takes_the_format(receiver):
    flags = ["notify", "--ping", f"--webhook={receiver.url}", f"--webhook-secret={SECRET}"]
    assert await asyncio.to_thread(main, flags) == 0
    assert await asyncio.to_thread(main, [*flags, "--webhook-format=slack"]) == 1
    assert [event["type"] for event in receiver.accepted] == ["ping"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "--webhook URL"),
        (["--webhook=127.0.0.1/a-secret"], "http or https URL"),
        (["--webhook=http://127.0.0.1:99999/a-secret"], "http or https URL"),
        (["--webhook-secret=whsec_a-secret-that-is-not-base-64-at-all"], "Base64"),
        (["--webhook-secret=whsec_c2hvcnQ="], "24 or more"),
        (["--webhook-events=opened"], "case.opened"),
    ],
)
def test_a_bad_setting_is_named_and_not_shown(flags, words, capsys):
    assert main(["notify", *flags]) == 2
    error = capsys.readouterr().err
    assert words in error and "a-secret" not in error
