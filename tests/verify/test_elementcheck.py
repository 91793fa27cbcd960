"""Algorithm 1, with scripted steps so that each branch is taken for certain."""

from datetime import UTC, datetime
from itertools import pairwise

import pytest

from factstream.engines.local.elements import ClauseElements, find_elements
from factstream.evidence.protocols import Hit
from factstream.verify.elementcheck import ElementCheck
from factstream.verify.graph import choose_route, group_subgraphs
from factstream.verify.settings import VerifySettings
from factstream.verify.steps import Claim, Finding, VerifySteps
from factstream_schemas import Element, Label

SIMPLE = "Mars has two moons."
OTHER = "The Nile flows into the sea."
COMPLEX = "Mars has two moons, and the Nile flows into the sea."
S, R, N = Label.SUPPORTED, Label.REFUTED, Label.NOT_ENOUGH_INFO


def path(entities):
    return [Element(head=a, tail=b, hypothesis=a + b) for a, b in pairwise(entities)]


class Script:
    """Gives each statement its labels in turn, and records the searches."""

    def __init__(self, labels):
        self.labels = labels
        self.searches = []

    async def search(self, query, k):
        self.searches.append(query)
        return [Hit(query, "", query)]

    async def verify(self, inquiries):
        labels = [self.labels[inquiry.statement].pop(0) for inquiry in inquiries]
        return [Finding(N, "no_evidence") if x is N else Finding(x, None, 0.9) for x in labels]


async def run(claim, labels, **settings):
    script, elements = Script(labels), ClauseElements()
    steps = VerifySteps(None, elements, elements, script, None, None, None)
    check = ElementCheck(steps, VerifySettings(**settings), script, datetime.now(UTC))
    [outcome] = await check.check_all([Claim(claim) if isinstance(claim, str) else claim])
    assert not any(labels.values()), "a statement was not verified"
    return outcome, script.searches


@pytest.mark.parametrize(
    ("elements", "route"),
    [
        ([], "direct"),
        (path("abcd"), "direct"),
        (path("abcde"), "element"),
        (path("ab") + path("cd"), "element"),
    ],
)
def test_a_connected_graph_of_diameter_three_goes_direct(elements, route):
    assert choose_route(elements, 3) == route


def test_subgraphs_are_the_connected_parts():
    every = path("abc") + path("xy")
    assert group_subgraphs(every, every) == [path("abc"), path("xy")]


def test_a_wholly_undecided_graph_is_parted_at_its_subject():
    every = path("abc") + path("ax")
    assert group_subgraphs(every, every) == [path("abc"), path("ax")]
    assert group_subgraphs(every, every + path("cd")) == [every]


def test_elements_are_the_linked_pairs_only():
    elements = find_elements("Marie Curie won the Nobel Prize in Physics in 1903.")
    assert [(element.head, element.tail) for element in elements] == [
        ("Marie Curie", "Nobel Prize"),
        ("Nobel Prize", "Physics"),
        ("Marie Curie", "1903"),
    ]


async def test_a_simple_sentence_is_verified_once_and_whole():
    outcome, searches = await run(SIMPLE, {SIMPLE: [N]})
    assert (outcome.route, outcome.finding.label, searches) == ("direct", N, [SIMPLE])


async def test_a_clause_that_is_surely_supported_whole_is_so_in_every_element():
    claim = "Curie was born in Warsaw in 1867."
    outcome, searches = await run(claim, {claim: [S]}, routing="element")
    assert (outcome.route, outcome.finding.label, searches) == ("element", S, [claim])
    assert [element.label for element in outcome.elements] == [S, S]


@pytest.mark.parametrize(
    ("whole", "first", "second", "expected"),
    [
        (N, S, S, S),
        (N, S, R, R),
        (N, N, R, R),
        (R, S, R, R),
        (R, S, N, R),
        (R, S, S, N),
        (S, S, R, R),
    ],
)
async def test_decided_elements_need_no_second_search(whole, first, second, expected):
    outcome, searches = await run(COMPLEX, {COMPLEX: [whole], SIMPLE: [first], OTHER: [second]})
    assert (outcome.route, outcome.finding.label, searches) == ("element", expected, [COMPLEX])
    assert [element.label for element in outcome.elements] == [first, second]


@pytest.mark.parametrize("label", [S, R, N])
async def test_undecided_elements_are_refined_and_verified_on_new_evidence(label):
    outcome, searches = await run(COMPLEX, {COMPLEX: [N], SIMPLE: [S], OTHER: [N, label]})
    assert (outcome.finding.label, searches) == (label, [COMPLEX, OTHER])
    assert [(refined.claim, refined.label) for refined in outcome.refined_claims] == [
        (OTHER, label)
    ]


@pytest.mark.parametrize(("again", "expected"), [(R, R), (N, N)])
async def test_a_refuted_link_needs_the_authors_own_words_refuted_by_its_evidence(again, expected):
    claim, place, year = (f"Curie was born in {x}." for x in ("Vienna in 1867", "Vienna", "1867"))
    labels = {claim: [N, again], place: [N, R], year: [N, S]}
    outcome, searches = await run(claim, labels, routing="element")
    assert (outcome.finding.label, searches) == (expected, [claim, place, year])


async def test_a_search_that_finds_nothing_new_costs_no_further_reading(monkeypatch):
    async def same(*_):
        return [Hit("a", "", "Always this.")]

    monkeypatch.setattr(Script, "search", same)
    outcome, _ = await run(COMPLEX, {COMPLEX: [N], SIMPLE: [S], OTHER: [N]})
    assert outcome.finding.label is N
    assert [(refined.claim, refined.label) for refined in outcome.refined_claims] == [(OTHER, N)]


async def test_routing_can_be_forced():
    assert (await run(COMPLEX, {COMPLEX: [S]}, routing="direct"))[0].route == "direct"
    assert (await run(SIMPLE, {SIMPLE: [S]}, routing="element"))[0].route == "element"


@pytest.mark.parametrize(("other", "expected"), [(S, N), (N, R)])
async def test_a_true_reading_of_a_pronoun_stops_a_refutation(other, expected):
    outcome, _ = await run(Claim(SIMPLE, (OTHER,)), {SIMPLE: [R], OTHER: [other]})
    assert outcome.finding.label is expected
