"""The vote and its search, with scripted models."""

from dataclasses import dataclass, field

from factstream.correct.m2c import M2C
from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import Candidate, CorrectSteps
from factstream.evidence.protocols import Evidence, Hit

CLAIM = "Alder Bridge opened in 1950."


class Rankings(Evidence):
    def __init__(self, **texts):
        self.found = {name: [Hit(text, "", text) for text in own] for name, own in texts.items()}

    async def search(self, query, k):
        return []

    @property
    def voters(self):
        return list(self.found)

    async def rankings(self, query, k, voters=()):
        return {name: self.found[name][:k] for name in voters}


@dataclass
class Copying:
    """Offers each passage as the fix, and finds that only equal texts agree."""

    reads_together: bool = False
    asked: list = field(default_factory=list)

    async def fill(self, masked):
        self.asked.append(masked.passages)
        return list(map(Candidate, masked.passages))

    async def entailment(self, pairs):
        return [float(a == b) for a, b in pairs]

    async def contradiction(self, pairs):
        return [float(a != b) for a, b in pairs]

    async def reported(self, sentences):
        return [sentence.startswith("Posts say") for sentence in sentences]


async def rewrite(claim, evidence, models=None):
    models = models or Copying()
    steps = CorrectSteps(None, None, models, models, models, None, models)
    return await M2C(steps, CorrectSettings(), evidence).rewrite(claim)


def opened(year):
    return f"Alder Bridge opened in {year}."


async def test_each_retriever_votes_from_its_own_passages():
    models = Copying()
    evidence = Rankings(a=[opened(1931)], b=[opened(1932), opened(1931)], c=[opened(1932)])
    result = await rewrite(CLAIM, evidence, models)
    assert result.votes == {"a": opened(1931), "b": opened(1932), "c": opened(1932)}
    assert result.text == opened(1932)
    assert models.asked == [(opened(1931),), (opened(1932),)], "a passage is read only once"


async def test_retrievers_that_found_nothing_abstain_and_one_alone_corrects_nothing():
    silent = {"a": ["Tea is hot."], "b": [], "c": []}
    assert (await rewrite(CLAIM, Rankings(**silent, d=[opened(1932)]))).text == CLAIM
    both = Rankings(**silent, d=[opened(1932)], e=[opened(1932)])
    assert (await rewrite(CLAIM, both)).text == opened(1932)


async def test_a_filler_that_can_is_given_all_of_a_retrievers_passages():
    models = Copying(reads_together=True)
    await rewrite(CLAIM, Rankings(a=[opened(1931), opened(1932)]), models)
    assert models.asked == [(opened(1931), opened(1932))]


async def test_the_topic_is_kept_whichever_passage_comes_first():
    for claim, fix, other in [
        ("Ann Lee painted Dusk.", "Tom Roe painted Dusk.", "Ann Lee painted Noon."),
        ("Alder Bridge is in Bath.", "Alder Bridge is in York.", "Mill Bridge is in Bath."),
    ]:
        for passages in ([fix, other], [other, fix]):
            assert (await rewrite(claim, Rankings(a=passages))).text == fix


async def test_a_vote_that_changes_the_topic_loses_to_one_that_keeps_it():
    fix, other = "Tom Roe painted Dusk.", "Ann Lee painted Noon."
    assert (await rewrite("Ann Lee painted Dusk.", Rankings(a=[other], b=[fix]))).text == fix


async def test_a_rumour_that_a_passage_only_repeats_supplies_no_fix():
    models, rumour = Copying(), f"Posts say that {opened(1900)}"
    result = await rewrite(CLAIM, Rankings(a=[rumour, f"{rumour} {opened(1932)}"]), models)
    assert (result.text, models.asked) == (opened(1932), [(opened(1932),)])


async def test_a_denial_is_not_fixed_by_a_second_one():
    steps = CorrectSteps(None, None, *[Copying()] * 3, None, Copying())
    fix = "Alder Bridge has no nothing."
    for claim, is_fixed in [
        ("Alder Bridge has a toll.", True),
        ("Alder Bridge has no toll.", False),
    ]:
        m2c = M2C(steps, CorrectSettings(), Rankings(a=[fix]))
        assert ((await m2c.rewrite(claim, to_publish=False)).text == fix) is is_fixed
