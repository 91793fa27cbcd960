"""Dated evidence, through the real models."""

import pytest

from factstream.evidence.build import build_index
from factstream_schemas import Message, Passage

REPORTS = [
    ("2003-05-01", "The mayor of Leeds is Alan Frost."),
    ("2003-05-01", "Leeds is a city in England."),
    ("2003-05-01", "Garlic does not cure influenza."),
    ("2023-11-01", "A bus ticket in Tarnow costs 2 euros."),
    ("2024-03-01", "The Orla flood has killed 12 people so far."),
    ("2024-03-09", "The Orla flood has killed 85 people so far."),
    ("2024-02-20", "The Brenna wildfire has burned 4,000 acres so far."),
]


@pytest.fixture(scope="module")
async def dated_checker(checker, real_embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    reports = [Passage(id=n, date=date, text=text) for n, (date, text) in enumerate(REPORTS)]
    await build_index(folder, reports, real_embedder)
    return checker.with_settings(index=folder)


@pytest.mark.parametrize(
    ("claim", "day", "expected"),
    [
        ("The mayor of Leeds is Joan Marsh.", "2024-03-09", "stale_evidence"),
        ("The mayor of Leeds is Alan Frost.", "2024-03-09", "stale_evidence"),
        ("The mayor of Leeds is Joan Marsh.", "2003-07-01", "refuted"),
        ("A bus ticket in Tarnow costs 9 euros.", "2024-03-09", "refuted"),
        ("Leeds is a city in Spain.", "2024-03-09", "refuted"),
        ("Garlic cures influenza.", "2024-03-09", "refuted"),
        ("The Brenna wildfire has burned 9,000 acres so far.", "2024-03-09", "stale_evidence"),
        ("The Orla flood has killed 85 people.", "2024-03-09", "supported"),
        ("The Orla flood has killed 12 people so far.", "2024-03-09", "refuted"),
        ("The Orla flood has killed 12 people so far.", "2024-03-02", "supported"),
    ],
)
async def test_only_what_changes_goes_stale_and_the_last_report_wins(
    dated_checker, claim, day, expected
):
    verdict = await dated_checker.verify(Message(text=claim, created_at=f"{day}T08:00:00Z"))
    [sentence] = verdict.sentences
    assert (sentence.reason or sentence.label) == expected
    assert sentence.evidence
