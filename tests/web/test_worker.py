"""A worker with web evidence for one of its topics."""

import asyncio

from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.metrics import Metrics
from factstream.stream.settings import WorkerSettings
from factstream.stream.worker import Worker
from factstream_schemas import Topics, parse_output
from web_servers import result, serper_error


async def test_an_outage_delays_a_verdict_and_the_other_topic_stays_private(web, checker):
    topics, broker = Topics(), MemoryBroker()
    broker.append(topics.posts_topic, None, b'{"text": "The Prado Museum is in Lisbon."}')
    broker.append(topics.llm_outputs_topic, None, b'{"text": "Mars has five moons."}')
    web.results = [result("https://a.example/", "Prado Museum", "The Prado Museum is in Madrid.")]
    web.next_faults = [serper_error(503, "Down")]
    online = checker.with_settings(**web.settings(web_topics=[topics.posts_topic]))
    transport = MemoryTransport(broker)
    worker = Worker(transport, online, WorkerSettings(), topics, Metrics(), correct=False)

    running = asyncio.create_task(worker.run())
    try:
        async with asyncio.timeout(120):
            await broker.until(lambda: len(list(broker.records(topics.verdicts_topic))) == 2)
    finally:
        worker.stop()
        await running

    verdicts = [parse_output(record.value) for record in broker.records(topics.verdicts_topic)]
    assert {verdict.source.topic: verdict.label for verdict in verdicts} == {
        topics.posts_topic: "refuted",
        topics.llm_outputs_topic: "unchecked",
    }
    assert [query for query in web.queries if "leap year" not in query] == [
        "The Prado Museum is in Lisbon"
    ] * 2
    assert not list(broker.records(topics.dead_letters_topic))
