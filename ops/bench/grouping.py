"""How well the monitor groups claims that its model was not fitted to, and how fast."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import torch
from huggingface_hub import cached_assets_path

from bench.report import Row
from bench.sets import cases, ready_checker
from factstream.checker.settings import CheckerSettings
from factstream.engines.local.same_claim import SameClaimJudge
from factstream.evaluate.corpus import index_documents
from factstream.evidence.protocols import FactCheck
from factstream.monitor.database import reading, writing
from factstream.monitor.queries import Filters, claims_of, find
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.stream.transport import Partition, Record
from factstream_schemas import Label, Message, SentenceVerdict, Verdict, to_json
from fit.same_claim import Rewordings, read_rewordings
from fit.sets import EXAMPLES, Case, is_held_out

_STORED, _POSTS = 100_000, 1000
_TIMED = read_rewordings(EXAMPLES / "rewordings.txt")
_UNSEEN = read_rewordings(Path(__file__).with_name("rewordings.txt"))


async def measure(data: Path) -> list[Row]:
    folder = data / "checkthat-matching"
    held_out = list(filter(is_held_out, cases(folder)))
    verdicts = await _check(folder, held_out)
    torch.set_num_threads(1)
    judge = SameClaimJudge()
    return [*accuracy(judge), *tweets(judge, held_out, verdicts), *speed(judge, data)]


def accuracy(judge: SameClaimJudge) -> Iterator[Row]:
    """All texts go into one store, shuffled, once with each claim before its variants."""
    texts = list(_texts(_UNSEEN))
    random.Random(0).shuffle(texts)
    firsts = [claim.wordings[0] for claim in _UNSEEN]
    groups = _claims(judge, list(_verdicts([*firsts, *texts])))
    same = [(own[0], text) for own, _ in _UNSEEN for text in own[1:]]
    near = [(own[0], text) for own, misses in _UNSEEN for _, text in misses]
    yield _share("Rewordings joined to their claim", groups, same, ("≥", 85))
    yield _share("Near misses joined to it", groups, near, ("≤", 2))
    groups = _claims(judge, list(_verdicts(texts)))
    same = [pair for own, _ in _UNSEEN for pair in combinations(own, 2)]
    near = [(a, b) for own, misses in _UNSEEN for a, (_, b) in product(own, misses)]
    yield _share("In any order: pairs of wordings joined", groups, same)
    yield _share("In any order: a wording and a near miss joined", groups, near)


def tweets(
    judge: SameClaimJudge, held_out: Sequence[Case], verdicts: Sequence[Verdict]
) -> Iterator[Row]:
    checks = {case["id"]: set(case["match_ids"]) for case in held_out}
    claims = _claims(judge, verdicts)
    same: list[tuple[str, str]] = []
    other: list[tuple[str, str]] = []
    for one, another in combinations(checks, 2):
        (same if checks[one] & checks[another] else other).append((one, another))
    yield _share("Pairs of tweets about one fact-check that share a claim", claims, same)
    yield _share("Pairs of tweets about different ones that do", claims, other)


async def _check(folder: Path, held_out: Sequence[Case]) -> list[Verdict]:
    index = cached_assets_path("factstream", "bench", folder.name)
    checks = [FactCheck(row["id"], row["title"], row["text"]) for row in cases(folder, "corpus")]
    await index_documents(checks, index, CheckerSettings(), lambda _: None)
    async with ready_checker(index, correct=False) as checker:
        return [await checker.verify(Message(id=c["id"], text=c["text"])) for c in held_out]


def speed(judge: SameClaimJudge, data: Path) -> Iterator[Row]:
    """The processor's time to store and group, with made-up vectors for those already stored."""
    streams = {
        "ordinary posts": [case["text"] for case in cases(data / "chatter-tweets")[:_POSTS]],
        "rewordings and near misses": list(_texts(_TIMED)),
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "store")
        with ResultStore.open(path, MonitorStoreSettings()) as store:
            store.add(_records(_verdicts(f"Bridge {n} is shut." for n in range(_STORED))), {})
        with writing(path) as database, database:
            database.execute("UPDATE wordings SET place = id, vector = randomblob(384)")
        with ResultStore.open(path, MonitorStoreSettings()) as store:
            store.group(judge)
            for name, texts in streams.items():
                started = time.process_time()
                _add(store, judge, list(_verdicts(texts)))
                rate = len(texts) / (time.process_time() - started)
                work = f"Grouping {name} on one core, with {_STORED:,} claims stored"
                yield Row(work, f"{len(texts):,} claims", rate, " claims/s", ("≥", 50))


def _texts(claims: Sequence[Rewordings]) -> Iterator[str]:
    for wordings, misses in claims:
        yield from (*wordings, *(text for _, text in misses))


def _verdicts(texts: Iterable[str]) -> Iterator[Verdict]:
    label = Label.NOT_ENOUGH_INFO
    for text in texts:
        yield Verdict(
            id=text,
            message_id=text,
            text=text,
            label=label,
            counts={label: 1},
            sentences=[SentenceVerdict(start=0, end=len(text), text=text, label=label)],
            provenance={},
        )


def _records(verdicts: Iterable[Verdict]) -> Iterator[Record]:
    return (Record(Partition("verdicts", 0), 0, None, to_json(v), 0) for v in verdicts)


def _add(store: ResultStore, judge: SameClaimJudge, verdicts: Sequence[Verdict]) -> None:
    """As many at once as arrive in the grouper's pause, at 50 a second."""
    for start in range(0, len(verdicts), 25):
        store.add(_records(verdicts[start : start + 25]), {})
        while store.group(judge):
            pass


def _claims(judge: SameClaimJudge, verdicts: Sequence[Verdict]) -> dict[str, set[str]]:
    """Return, by message id, the claims that it is counted in."""
    with (
        TemporaryDirectory() as folder,
        ResultStore.open(Path(folder, "store"), MonitorStoreSettings()) as store,
    ):
        _add(store, judge, verdicts)
        with reading(store.path) as database:
            return {
                post.verdict.message_id: {own["claim"] for own in claims_of(database, post)}
                for post in find(database, Filters(), len(verdicts))
            }


def _share(
    work: str,
    groups: dict[str, set[str]],
    pairs: Sequence[tuple[str, str]],
    target: tuple[Literal["≥", "≤"], float] | None = None,
) -> Row:
    joined = sum(bool(groups[one] & groups[other]) for one, other in pairs)
    return Row(work, f"{joined:,} of {len(pairs):,}", 100 * joined / len(pairs), "%", target)
