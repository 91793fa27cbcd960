"""What a correction does to a whole message, through the real models. Model-labelled."""

import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.correct import notes
from factstream.correct.coherence import Coherence
from factstream.correct.removal import without_sentences
from factstream.evidence.build import build_index
from factstream.evidence.protocols import Evidence, Hit
from factstream.language.edits import apply_edits, carry_over
from factstream.language.en.details import without_details
from factstream.language.spans import Span
from factstream.records import to_correct
from factstream_schemas import Label, Message, Passage, SentenceCorrection, SentenceVerdict, Verdict

SHOP = Passage(
    id="shop",
    title="Delivery",
    url="https://shop.example/delivery",
    text="Express delivery costs $14. We do not ship to Norway.",
)


def answer(text):
    return Message(text=text, evidence=[SHOP])


async def test_a_fix_at_odds_with_its_message_gives_way_to_a_note_and_the_others_show(checker):
    text = "Great news! We ship to Norway. Express delivery costs $40."
    _, correction = await checker.check(answer(text))
    assert (correction.status, correction.corrected_text) == ("withheld", None)
    assert correction.partial_text == text.replace("$40", "$14")
    denied, price = correction.sentences
    assert (denied.reason, denied.edits, price.note) == ("contradicts_message", [], None)
    assert correction.note == f"We do not ship to Norway. (Source: Delivery, {SHOP.url})"


async def test_a_note_quotes_what_is_true_and_never_the_rumour(checker, real_embedder, tmp_path):
    truth = "The vaccine does not change a person's DNA."
    page = Passage(id="faq", text=f"Posts say that the vaccine rewrites your DNA. {truth}")
    await build_index(tmp_path, [page], real_embedder)
    _, correction = await checker.with_settings(index=tmp_path).check(
        "The vaccine rewrites your DNA."
    )
    assert (correction.corrected_text, correction.note) == (None, truth)


async def test_what_the_context_lacks_is_deleted_only_on_request(checker):
    text = "Express delivery costs $14, with a free gift box. Our founder was born in Lyon."
    assert len(await checker.check(answer(text))) == 1
    verdict, correction = await checker.with_settings(remove_unsupported=True).check(answer(text))
    assert verdict.label == "not_enough_info"
    assert correction.corrected_text == "Express delivery costs $14."
    assert all(sentence.removal for sentence in correction.sentences)
    edits = [edit for sentence in correction.sentences for edit in sentence.edits]
    assert apply_edits(text, edits) == correction.corrected_text


async def test_a_fix_does_not_vouch_for_an_invented_link_beside_it(checker):
    text = "[Express delivery](https://shop.example/{}) costs $40."
    _, correction = await checker.check(answer(text.format("delivery")))
    assert "costs $14." in correction.corrected_text
    _, correction = await checker.check(answer(text.format("express")))
    assert (correction.corrected_text, correction.reason) == (None, "not_supported")


class Page(Evidence):
    def __init__(self, text):
        self.hit = Hit("page", "", text)

    async def search(self, query, k):
        return [self.hit]


@pytest.fixture
def steps(checker):
    return checker._resources.engine.correct_steps()


VIRAL = "Viral posts claimed that turnout was 104 percent."
COUNTED = "The county recorded a turnout of 61 percent."
TAUGHT, BORN = "Ida Roe taught music.", "She was born in Leeds."
TABLE = ["| Plan | Price |\n|---|---|", "| Team | $49 |"]


@pytest.mark.parametrize(
    ("claim", "quotes", "expected"),
    [
        ("Turnout was 90 percent.", [f"{VIRAL} {COUNTED}"], COUNTED),
        (
            "Ida Roe was born in York.",
            [f"{TAUGHT} {BORN} Her piano was black."],
            f"{TAUGHT} {BORN}",
        ),
        ("The Team plan costs $5.", TABLE, "\n".join(TABLE)),
        ("Cheques are taken.", ["Open daily.", "Cheques? No."], "Cheques? No."),
        ("The carrier is UPS.", ['"carrier": "DHL", "total": 84'], None),
    ],
)
async def test_a_note_can_be_read_alone(steps, claim, quotes, expected):
    page = Page("\n".join(quotes))
    note = await notes.from_evidence(claim, list(map(page.hit.cite, quotes)), page, steps)
    assert (note and note.text) == expected


class Neutral:
    async def contradiction(self, pairs):
        return [0] * len(pairs)


async def objection(steps, text, fix, rest=None, *, is_answer):
    sentences = [SentenceVerdict(start=0, end=len(text), text=text, label=Label.REFUTED)]
    if rest:
        sentences.append(SentenceVerdict(start=90, end=98, text=rest, label="not_checkworthy"))
    fixed = SentenceCorrection(start=0, end=len(text), text=text, corrected_text=fix)
    return await Coherence(sentences, is_answer, Neutral(), steps.voice).objection(fixed, [fixed])


@pytest.mark.parametrize(
    ("text", "fix", "rest", "reason"),
    [
        ("Bats cannot see.", "Bats can see.", None, None),
        ("In 1990, the mill did not close.", "In 1990, the mill closed.", None, None),
        ("Bats cannot see.", "Bats can see.", "So sad.", "reverses_author"),
        ("Bats cannot see!!", "Bats can see!!", None, "reverses_author"),
        ("bats cannot see lol", "bats can see lol", None, "reverses_author"),
        ("Sadly, tea is bad.", "Sadly, tea is good.", None, "reverses_author"),
        ("Thank heavens tax is low.", "Thank heavens tax is high.", None, "reverses_author"),
        ("They never banned tea.", "They banned tea.", None, "reverses_author"),
        ("Tea cures flu.", "Tea does not cure flu.", None, "reverses_author"),
        ("Mars has five moons!", "Mars has two moons!", "So cool.", None),
    ],
)
async def test_only_a_bare_statement_is_turned_around_in_a_post(steps, text, fix, rest, reason):
    assert await objection(steps, text, fix, rest, is_answer=False) == reason


@pytest.mark.parametrize(
    ("opening", "reason"),
    [
        ("We", None),
        ("Yes, we", "contradicts_message"),
        ("You'll be glad to hear that we", "contradicts_message"),
    ],
)
async def test_an_answer_is_not_turned_against_its_own_opening(steps, opening, reason):
    text, fix = f"{opening} ship to Norway.", f"{opening} do not ship to Norway."
    assert await objection(steps, text, fix, is_answer=True) == reason


@pytest.mark.parametrize(
    ("sentence", "detail", "expected"),
    [
        ("The inn, built in 1850, has a pool.", "1850", "The inn has a pool."),
        ("The inn has a pool and a sauna.", "sauna", "The inn has a pool."),
        ("The inn has an enormous pool.", "enormous", "The inn has a pool."),
        ("The inn has a pool (heated) outside.", "heated", "The inn has a pool outside."),
        ("Since 1990, the inn has a pool.", "1990", "The inn has a pool."),
    ],
)
def test_a_detail_goes_with_its_phrase(sentence, detail, expected):
    start = sentence.index(detail)
    assert expected in without_details(sentence, [Span(start, start + len(detail))])


@pytest.mark.parametrize("aside", [", built in 1850, ", "—built in 1850—", " (built in 1850) "])
def test_deleting_an_aside_leaves_its_neighbours_apart(aside):
    sentence, shorter = f"The inn{aside}has a pool.", "The inn has a pool."
    assert apply_edits(sentence, carry_over(sentence, shorter, sentence)) == shorter


@given(
    st.lists(
        st.sampled_from(
            ["Ann", "has", "a", "big", "cat", ",", "(", ")", "and", "in", "not", "5", ".", "🙂"]
        )
    ),
    st.data(),
)
def test_any_sentence_can_be_shortened_or_left(words, data):
    sentence = " ".join(words)
    start = data.draw(st.integers(0, len(sentence)))
    for shorter in without_details(sentence, [Span(start, start + 8)]):
        assert len(shorter) < len(sentence) and shorter.count("not") == sentence.count("not")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bad one. Bad two. Good one.", "Good one."),
        ("Good one. Bad one. Bad two. Good two.", "Good one. Good two."),
        ("- Bad one. Bad two.\n- Good one. Bad three.\n", "- Good one.\n"),
        ("Bad one. It is good.", "Bad one. It is good."),
        ("Bad one. Bad two.", "Bad one. Bad two."),
    ],
)
def test_unsupported_sentences_go_with_their_spaces_unless_they_are_needed(text, expected):
    found = [
        {"start": m.start(), "end": m.end(), "text": m[0]} for m in re.finditer(r"\w.*?\.", text)
    ]
    sentences = [
        SentenceVerdict(**s, label="not_enough_info" if "Bad" in s["text"] else "supported")
        for s in found
    ]
    fixes = [SentenceCorrection(**s, corrected_text=None) for s in found if "Bad" in s["text"]]
    verdict = Verdict.model_construct(text=text, sentences=sentences)
    edits = [edit for fix in without_sentences(verdict, fixes) for edit in fix.edits]
    assert all(a.end <= b.start for a, b in pairwise(edits))
    assert apply_edits(text, edits) == expected


@pytest.mark.parametrize(
    ("context", "removes", "count"), [(True, True, 1), (True, False, 0), (False, True, 0)]
)
def test_only_an_answer_with_context_is_owed_a_removal(context, removes, count):
    label = Label.NOT_ENOUGH_INFO
    sentence = SentenceVerdict(start=0, end=4, text="Bad.", label=label)
    verdict = Verdict.model_construct(
        label=label, sentences=[sentence], provenance={"context": context}
    )
    assert len(to_correct(verdict, remove_unsupported=removes)) == count


@pytest.mark.parametrize(
    ("text", "context", "fixed"),
    [
        (
            "Don't charge it for more than 12 hours.",
            "Do not charge the lamp for over 4 hours.",
            "Don't charge it for more than 4 hours.",
        ),
        (
            "Ida Marsh is a tennis player.",
            "Ida Marsh is a violinist, and has never played any sport.",
            "Ida Marsh is a violinist.",
        ),
    ],
)
async def test_a_fix_mends_the_fault_though_it_could_be_true_beside_its_claim(
    checker, text, context, fixed
):
    _, correction = await checker.check(Message(text=text, evidence=[context]))
    assert correction.corrected_text == fixed
