"""No record crashes or stalls the worker, and each has an end that a reader can parse."""

import json
from base64 import b64decode

from hypothesis import given, settings
from hypothesis import strategies as st

from factstream_schemas import Topics
from harness import MemoryCluster, ScriptedChecker

FIELDS = """id text prompt evidence metadata deleted created_at title url date choices message
content index object type data specversion source data_base64 schema payload event kind commit did
record operation collection rkey account uri visibility output role delta finish_reason"""
WORDS = """false crash refuse chat.completion response update delete commit create public assistant
app.bsky.feed.post 1.0 <p>a</p> \x00 \ud83d {"text":"a"}"""

texts = st.sampled_from(WORDS.split()) | st.text(st.characters(), max_size=12)
scalars = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | texts
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(FIELDS.split()) | texts, inner, max_size=6)
    ),
    max_leaves=12,
)
messages = st.fixed_dictionaries(
    {"text": texts},
    optional={
        "id": st.sampled_from(["a", "b", "😀" * 1000, "\x01" * 1000, "x" * 5000]) | scalars,
        "metadata": st.dictionaries(texts, values, max_size=3),
        "created_at": scalars,
        "deleted": scalars,
        "evidence": st.lists(st.fixed_dictionaries({"text": texts, "id": scalars}), max_size=2),
    },
)
nested = st.integers(1, 300).map(
    lambda n: b'{"text":"a","metadata":%s1%s}' % (b'{"a":' * n, b"}" * n)
)
encoded = (messages | values).map(lambda value: json.dumps(value).encode()) | nested
damaged = st.tuples(encoded, st.integers(0, 80), st.binary(max_size=3), st.integers(0, 80)).map(
    lambda cut: cut[0][: cut[1]] + cut[2] + cut[0][cut[1] + cut[3] :]
)
names = st.sampled_from(
    ["content-type", "ce_specversion", "ce_id", "ce_time", "traceparent", "factstream-replay-of"]
)
header_values = st.sampled_from([b"text/html", b"application/json; charset=utf-16", None])
records = st.fixed_dictionaries(
    {
        "value": encoded | damaged | st.binary() | st.none(),
        "key": st.none() | st.binary(max_size=8) | st.just(b"\xff" * 3000),
        "headers": st.lists(st.tuples(names, header_values | st.binary()), max_size=3).map(tuple),
    }
)


@settings(max_examples=12)
@given(batch=st.lists(records, min_size=40, max_size=40), keys_are_ids=st.booleans())
async def test_every_record_has_an_end(batch, keys_are_ids):
    cluster = MemoryCluster(topics := Topics())
    sent = {(record := await cluster.send(**fields)).position: record for fields in batch}
    options = {"keys_are_ids": keys_are_ids, "attempts": 1, "max_failure_run": 1000}
    async with cluster.worker(ScriptedChecker(), **options) as worker:
        await cluster.committed_past(*sent.values(), unless=worker.task.done)

    outputs = [output for topic in topics.outputs for output in await cluster.outputs(topic)]
    skipped = worker.metric("messages_total", topic=topics.posts_topic, outcome="skipped")
    assert len({output.source.position for output in outputs}) + skipped == len(sent)
    for letter in await cluster.outputs(topics.dead_letters_topic):
        assert "reader failed" not in letter.cause
        assert letter.reason != "checker_failed" or "cannot cope" in letter.cause
        if not letter.truncated:
            assert b64decode(letter.value_base64 or "") == (
                sent[letter.source.position].value or b""
            )
