"""What a recheck reissues after one new document, and how many other posts reach the NLI model.

The embedder, the search, the reranker and Kafka are real. The NLI model would take hours on a CPU,
so a stand-in that compares words takes its place, and a second, small run has the real one. A post
can be affected only if one of its searches finds the document. Those posts are checked in full on
both indexes, and the rest start from an undecided verdict.
"""

import random
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch
from uuid import uuid4

from bench.on_kafka import new_topics
from bench.report import Row
from bench.sets import cases, index_of, seconds_for
from broker import Broker
from factstream import Checker
from factstream.checker import results
from factstream.checker.settings import CheckerSettings
from factstream.engines.local.nli import Inference
from factstream.evaluate.corpus import index_documents
from factstream.evidence.index.snapshot import open_index
from factstream.moderation import Moderation
from factstream.moderation.kafka import KafkaBroker
from factstream.moderation.recheck.current import CurrentResults
from factstream.moderation.recheck.originals import Originals
from factstream.moderation.recheck.rechecker import Rechecker, Result
from factstream.stream.metrics import Metrics
from factstream.stream.outages import Outages
from factstream.stream.reader import RecordReader
from factstream.stream.settings import WorkerSettings
from factstream.verify.steps import Finding, Inquiry
from factstream_producers import KafkaSettings, Publisher, read_outputs
from factstream_producers.topics import ensure_topics
from factstream_schemas import Label, Message, Passage, Source, Topics, Verdict, result_key, to_json

_POSTS, _DECIDING_PASSAGES = 10_000, 3
_SETS = ("chatter-tweets", "checkthat-matching", "fever-correction", "fever-dev-pairs")
# Of the subjects in wikipedia-leads, it is the one that the most posts name.
_NEW_ID, _NEW_TITLE = "w21648-0", re.compile("(?<!, )New Jersey: ")
_SETTINGS: dict[str, Any] = {"correct": False, "cache_megabytes": 0}

_read: ContextVar[list[str]] = ContextVar("read")


class _Run(NamedTuple):
    affected: set[str]
    """The posts whose labels a full check changes."""
    reissued: set[str]
    checked: set[str]
    reached_nli: set[str]
    seconds: float


async def measure(data: Path) -> list[Row]:
    old, posts = await index_of(data / "fever-correction"), _posts(data)
    with Broker() as broker:
        kafka = KafkaSettings(bootstrap_servers=broker.address)
        among_many = await _among_many(kafka, data, old, posts)
        return [*among_many, await _with_real_nli(kafka, data, old, posts)]


async def _with_real_nli(kafka: KafkaSettings, data: Path, old: Path, posts: list[Message]) -> Row:
    """Add the passages that decide the most posts, and take those posts alone."""
    by_text, decided = {post.text: post for post in posts}, defaultdict(set)
    for case in cases(data / "fever-dev-pairs"):
        for passage in case["evidence"] if case["text"] in by_text else ():
            decided[passage["text"]].add(case["text"])
    passages = sorted(decided, key=lambda text: -len(decided[text]))[:_DECIDING_PASSAGES]
    few = [by_text[text] for text in sorted({text for p in passages for text in decided[p]})]
    new = await _with_added(old, [Passage(text=text) for text in passages])
    run = await _run(kafka, old, new, few, [None] * len(few))
    return _reissued(f"The same with the real one: {len(passages)} passages, {len(few)} posts", run)


async def _with_added(old: Path, documents: list[Passage]) -> Path:
    new = old.with_name("fever-correction-and-more")
    shutil.rmtree(new, ignore_errors=True)
    shutil.copytree(old, new)
    await index_documents(documents, new, CheckerSettings(), lambda _: None)
    return new


async def _among_many(
    kafka: KafkaSettings, data: Path, old: Path, posts: list[Message]
) -> list[Row]:
    document = next(r for r in cases(data / "wikipedia-leads", "corpus") if r["id"] == _NEW_ID)
    new = await _with_added(old, [Passage(**document)])
    searched = await _searched(new, posts)
    with patch("factstream.engines.local.models.NLIModel", _WordNLI):
        whole = await _run(kafka, old, new, posts, searched)
    others = len(posts) - len(whole.affected)
    reached = len(whole.reached_nli - whole.affected)
    return [
        _reissued("Affected posts reissued, with a stand-in for the NLI model", whole),
        Row(
            "Other posts that reach the NLI model",
            f"{reached} of {others:,}; {len(whole.checked)} checked again; {whole.seconds:.0f} s",
            100 * reached / others,
            "%",
            ("≤", 2),
        ),
    ]


def _reissued(work: str, run: _Run) -> Row:
    found, extra = len(run.affected & run.reissued), len(run.reissued - run.affected)
    figures = f"{found} of {len(run.affected)}, and {extra} more with the same labels"
    return Row(work, figures, 100 * found / len(run.affected), "%", ("≥", 100))


class _WordNLI:
    can_contradict = True

    def __init__(self, *_: object, **__: object) -> None:
        pass

    async def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        _read.get().extend(premise for premise, _ in pairs)
        return [self._infer(*pair) for pair in pairs]

    def _infer(self, premise: str, hypothesis: str) -> Inference:
        stated, asked = (set(re.findall(r"\w+", text.lower())) for text in (premise, hypothesis))
        share = len(asked & stated) / (len(asked) or 1)
        return Inference(0.999 if share > 0.85 else 0.001, 0.999 if 0.6 < share <= 0.85 else 0.001)


class _Undecided:
    """A verifier that reads nothing, and only notes what the search found."""

    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        _read.get().extend(hit.titled_text for inquiry in inquiries for hit in inquiry.hits)
        return [Finding(Label.NOT_ENOUGH_INFO, "no_evidence") for _ in inquiries]


def _posts(data: Path) -> list[Message]:
    texts = list(dict.fromkeys(case["text"] for name in _SETS for case in cases(data / name)))
    texts = texts[:_POSTS]
    random.Random(0).shuffle(texts)
    return [
        Message(id=str(number), text=text, created_at="2026-01-01T00:00:00Z")
        for number, text in enumerate(texts)
    ]


async def _verdict(checker: Checker, post: Message) -> tuple[Verdict, bool]:
    """Also tell whether the stand-in was shown the new document."""
    _read.set(passages := list[str]())
    source = Source(topic=Topics().posts_topic, partition=0, offset=int(str(post.id)))
    return await checker.verify(post, source), any(map(_NEW_TITLE.search, passages))


async def _searched(index: Path, posts: list[Message]) -> list[Verdict | None]:
    """Return an undecided verdict for each post, or None where a search finds the document."""
    verdicts = {}
    async with Checker(index=index, verifier=_Undecided(), **_SETTINGS) as checker:

        async def search(post: Message) -> None:
            verdict, is_found = await _verdict(checker, post)
            verdicts[post.id] = None if is_found else verdict

        await seconds_for(search, posts)
    return [verdicts[post.id] for post in posts]


async def _run(
    kafka: KafkaSettings,
    old: Path,
    new: Path,
    posts: list[Message],
    known: Sequence[Verdict | None],
) -> _Run:
    run, before = _Run(set(), set(), set(), set(), 0), []
    version = {"index_version": open_index(old, CheckerSettings()).version}
    async with Checker(index=new, **_SETTINGS) as checker:
        earlier = checker.with_settings(index=old)
        for post, verdict in zip(posts, known, strict=True):
            if verdict:
                found = results.Assessment(verdict.sentences, verdict.score, [])
                before.append(
                    results.verdict(post, verdict.source, found, verdict.provenance | version)
                )
                continue
            (was, _), (now, _) = await _verdict(earlier, post), await _verdict(checker, post)
            before.append(was)
            if [s.label for s in was.sentences] != [s.label for s in now.sentences]:
                run.affected.add(was.message_id)
        check = Checker.check

        async def counted(self: Checker, message: Message, source: Source) -> object:
            _read.set(premises := list[str]())
            made = await check(self, message, source)
            run.checked.add(str(message.id))
            run.reached_nli.update([str(message.id)] if premises else [])
            return made

        topics = await _published(kafka, before)
        with patch.object(Checker, "check", counted):
            seconds = await seconds_for(lambda _: _recheck(kafka, topics, checker), [None])
    async for result in read_outputs(kafka, [topics.verdicts_topic], follow=False):
        if isinstance(result, Verdict) and not version.items() <= result.provenance.items():
            run.reissued.add(result.message_id)
    return run._replace(seconds=seconds)


async def _published(kafka: KafkaSettings, verdicts: list[Verdict]) -> Topics:
    topics = await new_topics(kafka, uuid4().hex)
    name = topics.reviews_topic
    await ensure_topics(kafka, [name], create=[name], reviews_topic=name)
    async with Publisher(kafka) as publisher:
        receipts = []
        for verdict in verdicts:
            verdict.source_timestamp = int(verdict.checked_at.timestamp() * 1000)
            key, value = result_key(verdict), to_json(verdict)
            receipts.append(await publisher.enqueue_raw(topics.verdicts_topic, key, value))
        await publisher.confirm(receipts)
    return topics


async def _recheck(kafka: KafkaSettings, topics: Topics, checker: Checker) -> None:
    settings, outages = WorkerSettings(), Outages(Metrics())
    originals = Originals(kafka, topics, RecordReader(settings, outages))
    async with (
        Moderation(KafkaBroker(kafka), topics, checker) as moderation,
        CurrentResults(kafka, topics, lambda: 0) as current,
    ):
        parts = checker, current, originals, moderation, outages
        counts = await Rechecker(*parts, settings.max_in_flight, lambda *_: None).catch_up()
    if left := counts.keys() - {Result.UNAFFECTED, Result.UNCHANGED, Result.REISSUED}:
        raise RuntimeError(f"some verdicts were {min(left)}")
