"""Records and results that are larger than Kafka or the worker would like."""

import asyncio
import os
import tracemalloc

import pytest
from aiokafka import AIOKafkaClient, AIOKafkaProducer

from factstream.stream.kafka import batches
from factstream.stream.kafka.sender import Sender
from factstream_producers import RecordTooLarge
from factstream_schemas import Label, SentenceVerdict

MB = 1_000_000


@pytest.mark.parametrize("limit", [1500, 4096, 20_000])
async def test_only_a_result_past_the_topics_own_limit_is_dead_lettered(on_kafka, scripted, limit):
    topics = on_kafka.topics
    for topic in topics.outputs:
        await on_kafka.configure(topic, {"max.message.bytes": str(limit)})
    sent = [await on_kafka.post("x" * 30_000 if n == 5 else "true", f"p{n}") for n in range(150)]
    # Together they pass the limit, which is the fault of none of them.
    sent += [await on_kafka.post("x" * (limit // 8), f"q{n}") for n in range(150)]
    async with on_kafka.worker(scripted, max_in_flight=200):
        await on_kafka.committed_past(*sent)
    latest = await on_kafka.latest()
    assert sorted(latest.verdict(key).label for key in latest) == ["supported"] * 299 + [
        "unchecked"
    ]
    (letter,) = await on_kafka.outputs(topics.dead_letters_topic)
    assert (letter.reason, letter.truncated) == ("result_too_large", True)
    assert "max.message.bytes" in letter.cause


async def test_a_refusal_by_one_topic_does_not_strand_the_first_record_for_another(
    on_kafka, monkeypatch
):
    small, other = on_kafka.topics.dead_letters_topic, on_kafka.topics.verdicts_topic
    look_up, asked, answer = AIOKafkaClient._metadata_update, asyncio.Event(), asyncio.Event()

    async def slowly(client, cluster, topics):
        if other in topics:
            asked.set()
            await answer.wait()
        return await look_up(client, cluster, topics)

    monkeypatch.setattr(AIOKafkaClient, "_metadata_update", slowly)
    sender = Sender(on_kafka.settings.model_copy(update={"max_record_bytes": 3 * MB}))
    try:
        await sender.send(small, "before", b"x", ())
        waiting = asyncio.create_task(sender.send(other, "waiting", b"x", ()))
        await asked.wait()
        with pytest.raises(RecordTooLarge):
            await sender.send(small, "large", os.urandom(2 * MB), ())
        await sender.send(small, "after", b"x", ())
        answer.set()
        await waiting
    finally:
        await sender.close()
    assert [record.key for record in await on_kafka.records(other)] == [b"waiting"]


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        (["ok"] * 30_000 + ["true", "false"], ["true", "false"]),
        (["ok", "true"] * 11_000 + ["false"], ["false"]),
        (["ok"] * 32_000, ["ok"] * 4000),
    ],
)
async def test_a_text_of_many_short_lines_keeps_its_verdict(on_kafka, scripted, lines, kept):
    verify = scripted.verify
    labels = {"ok": Label.NOT_CHECKWORTHY, "true": Label.SUPPORTED, "false": Label.REFUTED}

    async def line_by_line(message, source):
        verdict = await verify(message, source)
        verdict.sentences = [
            SentenceVerdict(start=0, end=1, text=line, label=labels[line]) for line in lines
        ]
        verdict.label = labels[lines[-1]]
        verdict.counts = {label: lines.count(line) for line, label in labels.items()}
        return verdict

    scripted.verify = line_by_line
    async with on_kafka.worker(scripted):
        await on_kafka.committed_past(await on_kafka.post("\n".join(lines), "chat"))
    (verdict,) = await on_kafka.outputs(on_kafka.topics.verdicts_topic)
    assert (verdict.label, verdict.trimmed) == (labels[lines[-1]], True)
    assert (verdict.text.split(), sum(verdict.counts.values())) == (lines, len(lines))
    assert [sentence.text for sentence in verdict.sentences] == kept


async def send_batches(cluster, codec, values, partitions):
    options = cluster.settings.client_options() | {
        "compression_type": codec,
        "max_batch_size": 200 * MB,
    }
    async with AIOKafkaProducer(**options) as producer:
        for partition in range(partitions):
            batch = producer.create_batch()
            for value in values:
                batch.append(key=None, value=value, timestamp=None)
            await (
                await producer.send_batch(batch, cluster.topics.posts_topic, partition=partition)
            )
    return [await cluster.post("last", partition=number) for number in range(partitions)]


@pytest.fixture
def peak_bytes():
    """Call it to start, and again for the most that Python has held since."""

    def peak():
        tracemalloc.start()
        return tracemalloc.get_traced_memory()[1]

    yield peak
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("codec", "partitions", "count"), [("zstd", 12, 10), ("gzip", 1, 50), ("lz4", 1, 50)]
)
async def test_batches_that_expand_hugely_are_read_in_little_memory(
    on_kafka, scripted, peak_bytes, monkeypatch, codec, partitions, count
):
    sizes, varint = [], batches._varint
    monkeypatch.setattr(batches, "_varint", lambda s: sizes.append(varint(s)) or sizes[-1])
    value = b'{"text": "true", "padding": "%s"}' % (b"x" * MB)
    last = await send_batches(on_kafka, codec, [value] * count, partitions)
    peak_bytes()
    async with on_kafka.worker(scripted, max_buffered_bytes=8 * MB):
        await on_kafka.committed_past(*last)
    assert scripted.started.count("true") == count * partitions
    assert peak_bytes() < 45 * MB
    # A record's size and its value's are each read once, unless a fetch is dropped.
    assert sum(size > MB for size in sizes) <= 4 * count * partitions


async def test_a_record_that_expands_past_the_limit_is_refused_unread(
    on_kafka, scripted, peak_bytes
):
    huge = b'{"id": "a", "text": "%s"}' % (b"x" * 100 * MB)
    last = await send_batches(on_kafka, "zstd", [b"before", huge, b"after"], 3)
    peak_bytes()
    async with on_kafka.worker(scripted):
        await on_kafka.committed_past(*last)
    assert peak_bytes() < 20 * MB
    assert sorted(scripted.started) == ["after"] * 3 + ["before"] * 3 + ["last"] * 3
    letters = await on_kafka.outputs(on_kafka.topics.dead_letters_topic)
    assert [(d.reason, d.truncated, d.value_base64) for d in letters] == [
        ("refused", True, None)
    ] * 3
    assert "has 100,000,0" in letters[0].cause
    latest = await on_kafka.latest()
    assert latest.verdict(f"{on_kafka.topics.posts_topic}/a").label == "unchecked"
