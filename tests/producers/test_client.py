import asyncio
import subprocess
import sys

import pytest

from factstream_producers import Client, InputError
from factstream_schemas import Message
from harness import KafkaCluster, ScriptedChecker


async def test_each_caller_gets_its_own_results(kafka, kafka_topics):
    texts = ["false one", "true one", "false two"]
    async with (
        KafkaCluster(kafka_topics, kafka).worker(ScriptedChecker()),
        Client(kafka, kafka_topics) as client,
    ):
        edits = await asyncio.gather(*(client.check(Message(id="p", text=text)) for text in texts))
        assert [verdict.text for verdict, _ in edits] == texts
        assert [fix and fix.text for _, fix in edits] == ["false one", None, "false two"]

        verdict = await client.verify(Message(text="false"), kafka_topics.posts_topic)
        assert (verdict.label, verdict.source.topic) == ("refuted", kafka_topics.posts_topic)
        refused, _ = await client.check(Message(text="refuse"))
        assert (refused.label, refused.sentences[0].reason) == ("unchecked", "refused")


async def test_a_message_that_gets_no_verdict_says_why(kafka, kafka_topics):
    async with Client(kafka, kafka_topics, wait_seconds=0.5) as client:
        with pytest.raises(InputError, match="limit is 100,000"):
            await client.verify(Message(text="a" * 100_001))
        with pytest.raises(TimeoutError, match="Is a worker running"):
            await client.verify(Message(text="a"))


def test_importing_the_producers_loads_no_heavy_library():
    heavy = {"torch", "transformers", "numpy", "sklearn", "factstream", "chardet", "httpx"}
    code = f"import sys, factstream_producers; print(sorted(sys.modules.keys() & {heavy}))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
