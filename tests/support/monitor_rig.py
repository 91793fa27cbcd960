"""Constructed results, and a monitor to feed them to."""

import asyncio
import re
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha384

import httpx
import numpy as np

from factstream.moderation import Moderation
from factstream.monitor import claims, queries
from factstream.monitor.app import create_app
from factstream.monitor.checking import Checking
from factstream.monitor.database import reading
from factstream.monitor.feed import Feed, read_memory
from factstream.monitor.kafka import read_kafka
from factstream.monitor.lifetime import run_together
from factstream.monitor.reviewers import Reviewers
from factstream.monitor.server import address_of, listening, serve
from factstream.monitor.settings import MonitorPageSettings, MonitorStoreSettings, sign_in_link
from factstream.monitor.store import ResultStore
from factstream.runtime.digests import digest
from factstream.stream.transport import Partition, Record
from factstream_schemas import (
    Citation,
    Correction,
    Deletion,
    Edit,
    FactCheckMatch,
    SentenceCorrection,
    SentenceVerdict,
    Source,
    Topics,
    Verdict,
    result_id,
    result_key,
    to_json,
)
from harness import MemoryCluster
from review_rig import moderation_on

TOPICS = Topics()
HOUR, DAY = 3600, 24 * 3600
_POPULAR = ["Sydney is the capital of Australia.", "Australia's capital is Sydney!"]


def moment(seconds):
    return datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)


def citation(quote="It was completed in 1889.", **fields):
    plain = {"id": "d1", "title": "Eiffel Tower", "url": None, "date": None, "origin": "index"}
    return Citation(quote=quote, **plain | fields)


def fact_check(stance="asserts", **fields):
    usual = {
        "id": "f1",
        "claim": "Vaccines contain microchips.",
        "rating": "Pants on Fire",
        "title": "No chips",
        "publisher": "Example Checks",
        "url": "https://checks.test/chips",
        "date": "2026-02-11",
        "score": 0.9,
    }
    return FactCheckMatch(stance=stance, **usual | fields)


def citing(match):
    return citation(match.claim, **match.model_dump(include={"id", "title", "url", "date"}))


def matched(name, text, label, *matches, **fields):
    """A verdict with fact-checks. If it is refuted, then by the first of them."""
    parts = [{"text": text, "evidence": [citing(matches[0])] if label == "refuted" else []}]
    return verdict(name, text, label, parts=parts, fact_checks=list(matches), **fields)


def verdict(
    name, text, label="refuted", *, offset=0, at=None, posted=None, topic=None, parts=None, **fields
):
    """`parts` are the sentences, as dicts with a `text`. By default the whole text is one."""
    if author := fields.pop("author", None):
        fields["metadata"] = {"author": author} | fields.get("metadata", {})
    sentences, position = [], 0
    for part in parts or [{"text": text}]:
        start = text.index(part["text"], position)
        position = start + len(part["text"])
        usual = {"label": label, "claim": part["text"], "evidence": [citation()]}
        sentences.append(SentenceVerdict(start=start, end=position, **usual | part))
    usual = {
        "id": result_id(name, text, label),
        "created_at": posted and moment(posted).isoformat(),
        "checked_at": moment(at),
        "source": Source(topic=topic or TOPICS.posts_topic, partition=0, offset=offset),
        "provenance": {},
    }
    counts = {label: len(sentences)}
    return Verdict(
        message_id=name,
        text=text,
        label=label,
        counts=counts,
        sentences=sentences,
        **usual | fields,
    )


def correction(of, wrong=None, right=""):
    """Replaces `wrong` in the verdict's first refuted sentence, or is withheld."""
    sentence = next(s for s in of.sentences if s.label == "refuted")
    start = of.text.index(wrong or "", sentence.start)
    reason = None if wrong else "no_candidate"
    fix = SentenceCorrection(
        **sentence.model_dump(include={"start", "end", "text"}),
        corrected_text=wrong and sentence.text.replace(wrong, right, 1),
        reason=reason,
        edits=[Edit(start=start, end=start + len(wrong), replacement=right)] if wrong else [],
    )
    return Correction(
        **of.model_dump(include={"message_id", "source", "checked_at", "text"}),
        id=result_id(of.id, wrong, right),
        verdict_id=of.id,
        status="withheld" if reason else "corrected",
        reason=reason,
        corrected_text=wrong and of.text[:start] + right + of.text[start + len(wrong) :],
        sentences=[fix],
    )


def deletion(name, offset, at=None):
    source = Source(topic=TOPICS.posts_topic, partition=0, offset=offset)
    return Deletion(id=result_id(name), message_id=name, source=source, checked_at=moment(at))


def records(results):
    values = (r if r is None or isinstance(r, bytes) else to_json(r) for r in results)
    return [Record(Partition(TOPICS.verdicts_topic, 0), 0, None, value, 0) for value in values]


def fill(store, count, now, refuted_every=10):
    """Add a day of posts. Half of the refuted ones make one claim, and the others one each."""

    def post(number):
        turn, is_refuted = number // refuted_every, number % refuted_every == 0
        claim = _POPULAR[turn // 2 % 2] if turn % 2 == 0 else f"The bridge is {turn} metres long."
        claim = claim if is_refuted else "Jupiter is the largest planet in the Solar System."
        at = now - (count - number) / count * 20 * HOUR
        text, label = f"{claim} Note {number}.", "refuted" if is_refuted else "supported"
        return verdict(f"p{number}", text, label, offset=number, at=at, parts=[{"text": claim}])

    # Only the popular wordings are worth the time to group.
    first = 2 * refuted_every + 1
    store.add(records(map(post, range(first))), {})
    group(store)
    for start in range(first, count, 5000):
        store.add(records(map(post, range(start, min(count, start + 5000)))), {})


def page_id(result):
    return digest(result_key(result)).hex()


def stored(store, limit=1000, **filters):
    with reading(store.path) as database:
        return list(queries.find(database, queries.Filters(**filters), limit))


def names(store, **filters):
    return [message.verdict.message_id for message in stored(store, **filters)]


class SameWords:
    """Stands in for the models: claims are the same if they have the same longer words."""

    least_cosine = 0.5

    def vectors(self, texts):
        rows = np.full((len(texts), 384), 1e-6, np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in self.words(text):
                row += np.unpackbits(np.frombuffer(sha384(word.encode()).digest(), np.uint8)) - 0.5
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def conflict(self, one, other):
        return self.words(one) != self.words(other)

    def same(self, pairs):
        return [float(not self.conflict(*pair)) for pair in pairs]

    def words(self, text):
        return set(re.findall(r"\d+|\bnot\b|\w{4,}", text.lower())) - {"breaking"}


JUDGE = SameWords()


def group(store, judge=JUDGE):
    while store.group(judge):
        pass


def spreading(store, now=None, hours=24, limit=10, **options):
    with reading(store.path) as database:
        return claims.spreading(database, now or time.time(), hours, limit, **options)


def bytes_on_disk(store):
    return b"".join(path.read_bytes() for path in store.path.parent.glob(f"{store.path.name}*"))


async def until(condition, seconds=120):
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@asynccontextmanager
async def in_background(work):
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@dataclass
class Monitor:
    url: str
    client: httpx.AsyncClient
    feed: Feed
    checking: Checking
    task: asyncio.Task
    reviewers: Reviewers
    moderation: Moderation

    def link_for(self, name):
        return sign_in_link(self.url, self.reviewers.add(name))

    async def add(self, *results):
        def add_and_group(store):
            store.add(records(results), {})
            store.group(JUDGE)

        await self.feed.in_store(add_and_group)


@asynccontextmanager
async def running_monitor(path, cluster=None, **settings):
    """The real server and store on a free loopback port, with no checker yet, and maybe Kafka."""
    reviewers = Reviewers(path.with_name("reviewers.json"))
    settings = MonitorPageSettings(monitor_port=0, monitor_reviewers=reviewers.path, **settings)
    with listening(settings) as listener, ResultStore.open(path, MonitorStoreSettings()) as store:
        cluster = cluster or MemoryCluster(TOPICS)
        moderation, feed, url = moderation_on(cluster), Feed(store), address_of(listener)
        checking = Checking(settings, cluster.topics, reviews=moderation)
        if isinstance(cluster, MemoryCluster):
            read = partial(read_memory, cluster.broker, cluster.topics)
        else:
            read = partial(read_kafka, cluster.settings, cluster.topics)
        work = run_together(
            serve(create_app(settings, feed, checking, moderation), listener),
            feed.run(read),
            moderation.run(),
        )
        client = httpx.AsyncClient(base_url=url, timeout=120, trust_env=False, verify=False)
        async with moderation, in_background(work) as task, client:
            yield Monitor(url, client, feed, checking, task, reviewers, moderation)
