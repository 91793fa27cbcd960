"""A Checker with no models. A text's words say what it does, and its last word may be its score."""

import asyncio
import re
import sys
import time
from types import SimpleNamespace

from factstream.records import result_for
from factstream.runtime.errors import DependencyDown
from factstream_schemas import Correction, Label, SentenceVerdict, Verdict


class FakeChecker:
    loads = 0
    load_seconds = 0

    def __init__(self, settings=None, *, metrics=None, correct=True):
        self.settings = SimpleNamespace(correct=correct, remove_unsupported=False)
        self.go = asyncio.Event()
        self.steps, self.messages = [], []
        self.waiting = 0
        self.is_closed = False

    async def __aenter__(self):
        await asyncio.to_thread(self.load)
        return self

    def load(self):
        type(self).loads += 1
        if self.load_seconds:
            print("loading", flush=True)
            time.sleep(self.load_seconds)

    async def __aexit__(self, *_):
        self.is_closed = True

    def describe_sources(self):
        return "none"

    async def verify(self, message, source=None):
        self.messages.append(message)
        await self._step("verdict", message.text)
        label = Label.REFUTED if "false" in message.text else Label.SUPPORTED
        score = re.search(r"[01]\.\d+$", message.text)
        return result_for(
            Verdict,
            message,
            source,
            [],
            text=message.text,
            label=label,
            counts={label: 1},
            sentences=[SentenceVerdict(start=0, end=1, text=message.text, label=label)],
            score=score and float(score[0]),
            provenance={} if message.evidence is None else {"context": True},
        )

    async def correct(self, message, verdict):
        await self._step("correction", message.text)
        fields = {"status": "corrected", "text": message.text, "corrected_text": "true"}
        return result_for(
            Correction, message, verdict.source, [], verdict_id=verdict.id, sentences=[], **fields
        )

    async def _step(self, step, text):
        """Only a slow step yields, so no timeout can hit another, however busy the machine."""
        self.steps.append(step)
        if f"slow {step}" in text:
            print("waiting", flush=True)
            self.waiting += 1
            try:
                await self.go.wait()
            finally:
                self.waiting -= 1
        if f"broken {step}" in text:
            raise KeyError(text)
        if f"no server for the {step}" in text:
            raise DependencyDown("llm", "the LLM server is down.")
        assert not self.is_closed


def install():
    """For a test's own process, which then imports no model library."""
    sys.modules["factstream.checker.checker"] = SimpleNamespace(Checker=FakeChecker, __spec__=None)
