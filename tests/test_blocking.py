import asyncio
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import factstream
from factstream import BlockingChecker, DependencyDown, FactstreamError
from factstream.checker import blocking
from factstream_schemas import Message
from fake_checker import FakeChecker
from manual import examples
from monitor_rig import until
from serve_rig import faked_process


@pytest.fixture
def fakes(monkeypatch):
    """The checkers that were made."""
    made = []

    def make(*settings, **options):
        made.append(FakeChecker(*settings, **options))
        return made[-1]

    monkeypatch.setitem(sys.modules, "factstream.checker.checker", SimpleNamespace(Checker=make))
    monkeypatch.setattr(blocking, "_shared", None)
    yield made
    if blocking._shared:
        blocking._shared.close()


@pytest.mark.parametrize(
    "page", ["README.md", "docs/concepts.md", "docs/answers.md", "docs/architecture.md"]
)
async def test_the_documented_script_prints_what_its_comments_say(
    page, checker, fakes, capsys, monkeypatch
):
    loop = asyncio.get_running_loop()

    def lent(method):
        """The session's models are loaded already, and belong to this loop."""
        return staticmethod(
            lambda *given: asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(method(*given), loop)
            )
        )

    for name in ("verify", "correct", "check"):
        monkeypatch.setattr(FakeChecker, name, lent(getattr(checker, name)), raising=False)
    script = examples(page, "python")[0]
    await asyncio.to_thread(exec, script, {})
    printed = capsys.readouterr().out.splitlines()
    assert printed and printed == re.findall(r"  # (.*)", script)


def test_naming_it_loads_no_model_library():
    code = "import sys; from factstream import check; print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_it_works_inside_a_running_loop(fakes):
    fields = {"evidence": ["It is 30."], "prompt": "How long?"}
    verdict, correction = factstream.check("false", **fields)
    assert (verdict.label, correction.corrected_text) == ("refuted", "true")
    assert fakes[0].messages == [Message(text="false", **fields)]
    assert factstream.check("false", correct=False, context="It is 30.").correction is None
    assert fakes[0].messages[1].evidence == fakes[0].messages[0].evidence


def test_threads_share_one_load(fakes):
    texts = [f"text {number}" for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(factstream.check, texts))
    results += factstream.check_many(texts)
    assert [result.verdict.text for result in results] == texts * 2
    assert len(fakes) == 1


@pytest.mark.parametrize(
    ("text", "fields", "cause"),
    [
        ("a", {"evidense": ["b"]}, "no 'evidense'. Its fields are .*evidence"),
        (None, {}, "needs a 'text'"),
        ("a", {"evidence": 5}, "evidence"),
        ("a" * 100_001, {}, "limit is 100,000"),
        ({"id": "a", "deleted": True}, {}, "no text to check"),
    ],
    ids=range(5),
)
def test_a_mistake_is_named_before_the_models_load(fakes, text, fields, cause):
    with pytest.raises(FactstreamError, match=cause):
        factstream.check(text, **fields)
    assert fakes == []


def test_a_batch_raises_its_first_failure_or_returns_each(fakes):
    with BlockingChecker() as checker:
        with pytest.raises(FactstreamError, match=r"messages\[1\]: a message needs a 'text'"):
            checker.check_many(["a", {}])
        with pytest.raises(FactstreamError, match="takes a list"):
            checker.check_many("abc")
        assert fakes[0].messages == []
        with pytest.raises(DependencyDown):
            checker.check_many(["slow verdict", "no server for the verdict"])
        messages = [Message(text="a"), {}, "broken verdict", {"text": "b"}]
        results = checker.check_many(iter(messages), return_exceptions=True)
        assert fakes[0].waiting == 0
    kinds = [type(result).__name__ for result in results]
    assert kinds == ["CheckResult", "FactstreamError", "KeyError", "CheckResult"]


async def test_a_batch_overlaps_up_to_its_limit_and_closing_ends_it(fakes):
    checker = BlockingChecker(max_in_flight=3)
    batch = asyncio.create_task(asyncio.to_thread(checker.check_many, ["slow verdict"] * 9))
    await until(lambda: fakes and fakes[0].waiting >= 3)
    checker.check("Another call is not held up.")
    assert fakes[0].waiting == 3
    checker.close()
    checker.close()
    with pytest.raises(FactstreamError, match="closed"):
        await batch
    with pytest.raises(FactstreamError, match="closed"):
        checker.check("a")
    assert (fakes[0].waiting, fakes[0].is_closed) == (0, True)


def test_a_failed_load_leaves_no_thread_and_is_tried_again(fakes, monkeypatch):
    def fail(_):
        raise FactstreamError("no network")

    with monkeypatch.context() as patch, pytest.raises(FactstreamError, match="no network"):
        patch.setattr(FakeChecker, "load", fail)
        factstream.check("a")
    assert "factstream-loop" not in [thread.name for thread in threading.enumerate()]
    assert factstream.check("a").verdict.label == "supported"


async def test_ctrl_c_stops_loading_and_checking_and_the_checker_stays_usable():
    script = """
import os
from fake_checker import FakeChecker

for FakeChecker.load_seconds in (999, 0):
    try:
        factstream.check("slow verdict")
    except KeyboardInterrupt:
        pass
label = factstream.check("a").verdict.label
waiting = factstream.checker.blocking._shared._checker.waiting
print("then", label, FakeChecker.loads, waiting, flush=True)
if not os.fork():
    factstream.check("a")
os.wait()
"""
    async with faked_process(script) as process:
        for step in ("loading", "waiting"):
            await process.line(step)
            process.send_signal(signal.SIGINT)
        assert await process.line("then") == "then supported 2 0\n"
        await process.line("FactstreamError: a checker does not survive a fork")
        assert await process.wait() == 0
