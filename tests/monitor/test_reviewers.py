"""Who may change something, and how an operator lets them."""

import pytest
from pydantic import ValidationError

from factstream.cli.main import main
from factstream.monitor.reviewers import Reviewers, read_pass
from factstream.monitor.settings import MonitorPageSettings
from monitor_rig import running_monitor

TOKEN, SECRET = "the-token-that-readers-share", "what-only-the-proxy-knows"
PROXY = {"monitor_proxy_header": "X-Forwarded-Email", "monitor_proxy_secret": SECRET}


@pytest.fixture
async def guarded(tmp_path):
    async with running_monitor(tmp_path / "store", monitor_token=TOKEN, **PROXY) as running:
        yield running


async def rights(monitor, headers=()):
    """Return whether it may read, and the name under which it may change something."""
    read = await monitor.client.get("/api/status", headers=headers)
    change = await monitor.client.post("/api/sign-in", headers=headers)
    assert change.is_success or change.json()["error"] == "not_a_reviewer"
    return read.is_success, change.json().get("reviewer")


def bearer(credential):
    return {"Authorization": f"Bearer {credential}"}


async def test_on_loopback_anybody_reads_and_only_a_reviewer_changes(monitor):
    key = monitor.reviewers.add("Zoë Ng")
    assert await rights(monitor) == (True, None)
    assert await rights(monitor, bearer(key[:-1])) == (True, None)
    assert await rights(monitor, {"X-Forwarded-Email": "a", "X-Proxy-Secret": ""}) == (True, None)
    assert await rights(monitor, bearer(key)) == (True, "Zoë Ng")
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        assert (await monitor.client.request(method, "/api/anything")).status_code == 403


async def test_the_readers_token_and_a_cookie_only_read(guarded):
    key = guarded.reviewers.add("ann")
    assert await rights(guarded) == (False, None)
    assert await rights(guarded, bearer(TOKEN)) == (True, None)
    assert await rights(guarded, {"Cookie": f"factstream-pass1={read_pass(key)}"}) == (True, None)
    assert await rights(guarded, bearer(read_pass(key))) == (False, None)
    assert await rights(guarded, {"X-Reviewer-Key": key}) == (True, "ann")
    for stored in guarded.reviewers.path.read_text().split('"')[1::2]:
        stolen = {"Cookie": f"factstream-pass={stored}"} | bearer(stored)
        assert await rights(guarded, stolen) == (False, None)


async def test_a_replaced_or_removed_key_stops_working_at_once(guarded):
    first, other, second = map(guarded.reviewers.add, ["ann", "bo", "ann"])
    assert await rights(guarded, bearer(first)) == (False, None)
    assert await rights(guarded, bearer(second)) == (True, "ann")
    guarded.reviewers.remove("ann")
    cookie = {"Cookie": f"factstream-pass={read_pass(second)}"}
    assert await rights(guarded, bearer(second) | cookie) == (False, None)
    assert await rights(guarded, bearer(other)) == (True, "bo")


async def test_a_proxy_names_a_reviewer_only_with_its_secret(guarded):
    name, secret = ("X-Forwarded-Email", "zoë@a.test".encode()), ("X-Proxy-Secret", SECRET)
    assert await rights(guarded, [name, secret]) == (True, "zoë@a.test")
    assert await rights(guarded, [name, *bearer(TOKEN).items()]) == (True, None)
    assert await rights(guarded, [name, ("X-Proxy-Secret", TOKEN)]) == (False, None)
    for names in ([], [name, name], [(name[0], b"\xff")], [(name[0], "a" * 101)]):
        assert await rights(guarded, [*names, secret]) == (True, None)


async def test_another_site_cannot_use_a_reviewers_browser(guarded):
    proxied = {"X-Forwarded-Email": "ann", "X-Proxy-Secret": SECRET}
    for sign in [{"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}]:
        reply = await guarded.client.post("/api/sign-in", headers=proxied | sign)
        assert reply.json()["error"] == "cross_site"


async def test_a_damaged_file_lets_nobody_in_and_is_named(guarded, caplog):
    key = guarded.reviewers.add("ann")
    guarded.reviewers.path.write_text('{"format": 2}')
    assert (await guarded.client.post("/api/sign-in", headers=bearer(key))).status_code == 500
    assert f"{guarded.reviewers.path} is not a reviewers file" in caplog.text


@pytest.mark.parametrize(
    "settings", [{"monitor_proxy_header": "X-User"}, PROXY | {"monitor_token": SECRET}]
)
def test_a_proxy_that_anybody_could_pass_for_is_refused(settings):
    with pytest.raises(ValidationError, match="monitor_proxy_secret"):
        MonitorPageSettings(**settings)


def test_an_operator_adds_lists_and_removes_reviewers(tmp_path, capsys):
    file = tmp_path / "new" / "reviewers.json"

    def run(*arguments):
        status = main(["reviewers", *arguments, "--monitor-reviewers", str(file)])
        return status, *capsys.readouterr()

    page, key = run("add", "Zoë Ng", "--url", "https://a.test/m/")[1].strip().split("#key=")
    assert (page, Reviewers(file).with_key(key)) == ("https://a.test/m/sign-in", "Zoë Ng")
    assert key not in file.read_text() and file.stat().st_mode & 0o077 == 0
    assert run("add", "ann")[1].startswith("http://127.0.0.1:8300/sign-in#key=")
    assert "earlier one no longer works" in run("add", "ann")[2]
    assert run()[1] == "ann\nZoë Ng\n"
    assert [run("remove", "ann")[0] for _ in range(2)] == [0, 2]
    assert [run("add", *name)[0] for name in ([], [" "], ["a\nb"])] == [2, 2, 2]
    assert run("list")[1] == "Zoë Ng\n"
