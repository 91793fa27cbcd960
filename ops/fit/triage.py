"""Fits the heads that tell a claim which the index addresses from chatter. No NLI model runs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from factstream.engines.local.decision import Head
from factstream.engines.local.triage import FIRST_HITS, Triage
from factstream.evidence.protocols import Evidence
from factstream.language.markup import find_sentences
from factstream.verify.steps import Claim
from fit.heads import Signs, fit_cases, signed
from fit.models import CachedModels
from fit.sets import EXAMPLES, Case, to_fit

AT_A_GLANCE = signed(
    "nearest words_shared words_covered worthiness has_verb", "background few_words"
)
UP_CLOSE = signed("relevance similarity worthiness has_verb predicate_covered", "names_missing")
# The weight of addressed claims against chatter, such that each stage stops about 1% of them.
SEARCH_MISS, READING_MISS = 8, 0.8
# Chatter this far from its nearest passage is never seen up close.
_LEAST_NEAREST = 0.42


async def read_triage(models: CachedModels, data: Path) -> list[Case]:
    chatter, news = data / "chatter-tweets", EXAMPLES / "news"
    # A folder of cases, its corpus, how many, and their weight. Sloppy posts are the hard ones.
    mix = [
        (news, news, 400, 4),
        (data / "covert", data / "covert", 100, 2),
        *(
            (own, own, 100, 1)
            for own in (EXAMPLES / "reference", data / "fever-correction", data / "scifact")
        ),
        (chatter, data / "wikipedia-leads", 1000, 1),
        (chatter, news, 500, 0.1),
    ]
    triage = Triage(models.reader, models.local.sentence_judge, models.local.decision)
    rows: list[Case] = []
    for folder, corpus, most, weight in mix:
        evidence = await models.evidence(await models.index_of(corpus))
        cases = to_fit(folder / "cases.jsonl", most)
        cases = [c for c in cases if folder == chatter or c["label"] in ("supported", "refuted")]
        read = await models.each(partial(_read, models, triage, evidence), cases)
        rows += [
            row | {"weight": weight, "set": f"{folder.name} on {corpus.name}"}
            for own in read
            for row in own
        ]
    return rows


async def _read(models: CachedModels, triage: Triage, evidence: Evidence, case: Case) -> list[Case]:
    is_addressed, rows = "label" in case, list[Case]()
    for claim in await models.local.claim_finder().find_claims(find_sentences(case["text"]), None):
        if isinstance(claim, Claim) and (glance := await evidence.glance(claim.text)):
            reading = await triage.at_a_glance(claim.text, glance)
            rows.append({"claim": claim.text, "label": is_addressed, "at_a_glance": reading})
    if is_addressed:  # The label is that of one of its sentences.
        rows = sorted(rows, key=_nearest)[-1:]
    for row in rows:
        if is_addressed or _nearest(row) >= _LEAST_NEAREST:
            hits = await evidence.search(row["claim"], FIRST_HITS)
            if ranked := await models.reader.rank(row["claim"], hits):
                row["up_close"] = await triage.up_close(row["claim"], ranked[0])
    return rows


def _nearest(row: Case) -> float:
    return float(row["at_a_glance"].features["nearest"])


def fit_triage(rows: Sequence[Case], *, generic: bool) -> dict[str, Head]:
    """Other models' scores mean other things, so with those every claim is read."""
    if generic:
        return {}
    searching = _fit(rows, "at_a_glance", AT_A_GLANCE, SEARCH_MISS)
    searched = [row for row in rows if searching(row["at_a_glance"]) >= 0.5 and "up_close" in row]
    return {
        "worth_searching": searching,
        "worth_reading": _fit(searched, "up_close", UP_CLOSE, READING_MISS),
    }


def _fit(rows: Sequence[Case], stage: str, signs: Signs, miss: float) -> Head:
    cases = [
        row | {"reading": row[stage], "weight": row["weight"] * (miss if row["label"] else 1)}
        for row in rows
    ]
    head = fit_cases(cases, [signs])
    for name in dict.fromkeys(row["set"] for row in rows):
        passed = [head(row[stage]) >= 0.5 for row in rows if row["set"] == name]
        print(f"{stage}: {sum(passed)} of {len(passed)} fitted claims go on ({name})")
    return head
