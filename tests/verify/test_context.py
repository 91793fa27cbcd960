"""What is read of a message's own context, with no models."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.evidence.protocols import Hit
from factstream.language.markup import find_sentences
from factstream.verify.context import Sheet
from factstream.verify.conversation import Conversation, with_question
from factstream.verify.details import Details
from factstream.verify.grounding import find_statements
from factstream.verify.score import message_score
from factstream.verify.steps import Claim, Finding
from factstream_schemas import Label, Message

FILLER = " ".join(f"Gate {n} leads to the long gallery on the upper floor." for n in range(300))
HELP = """Call +44 20 7946 0123 or write to help@ferry.example. See https://www.ferry.example/fares/.
Use the voucher SAIL-20. Call client.trips.book(day) with `--dry-run`."""


def read(statement, *texts):
    sheet = Sheet([Hit(f"d{n}", "", text) for n, text in enumerate(texts)])
    lines = sheet.select(statement, "", dict.fromkeys(sheet.candidates(statement), 0.0))
    return sheet.premise(lines), sheet.citations(lines)


def test_a_statement_may_rest_on_lines_far_apart_in_long_pages():
    premise, citations = read(
        "The cafe opens at noon and dogs are welcome.",
        f"{FILLER} The cafe on the terrace opens at noon on most days.",
        f"Dogs are welcome in the garden if they stay on a lead. {FILLER}",
    )
    assert "opens at noon" in premise and "Dogs are welcome" in premise
    assert len(premise.split()) < 100
    assert [citation.id for citation in citations] == ["d0", "d1"]


def test_a_question_is_read_with_its_answer():
    premise, _ = read("Bicycles are allowed.", f"{FILLER}\nAre bicycles allowed?\nNo.\n{FILLER}")
    assert "Are bicycles allowed? No." in premise


def test_a_line_is_chosen_by_its_heading_too():
    plans = "## Basic\n- No phone support\n\n## Pro\n- Ten seats\n- Phone support"
    premise, _ = read("Pro has phone support.", f"{FILLER}\n\n{plans}")
    assert premise.endswith("Pro: Ten seats. Phone support.") and "No phone" not in premise


def test_a_field_is_read_with_the_name_of_its_object_and_cited_as_written():
    boats = [{"name": f"Boat{n}", "deck": {"heated": n != 57}} for n in range(90)]
    premise, citations = read("Boat57 has a heated deck.", text := json.dumps({"fleet": boats}))
    assert premise.startswith("fleet: name: Boat57. fleet deck: heated: no.")
    assert all(citation.quote in text for citation in citations)


@given(st.lists(st.sampled_from(["Fees rose.", "Why?", "# Fees", "| a | b |\n|-|-|\n| 1 | 2 |"])))
def test_every_citation_is_verbatim(parts):
    if text := "\n\n".join(parts):
        assert all(citation.quote in text for citation in read("Fees rose by 2.", text)[1])


@pytest.mark.parametrize(
    ("answer", "lacks"),
    [
        ("Ring (020) 7946-0123.", False),
        ("Ring 020 7946 0999.", True),
        ("Ring 555-0100.", True),
        ("Write to HELP@ferry.example.", False),
        ("Write to sales@ferry.example.", True),
        ("See [fares](http://ferry.example/fares).", False),
        ("See https://ferry.example/refunds.", True),
        ("Enter SAIL20 at checkout.", False),
        ("Enter SAIL30 at checkout.", True),
        ("Your booking QX-4471 stands.", False),
        ("Use `client.trips.book(day)` and `--dry-run`.", False),
        ("Use `client.trips.book_all(day)`.", True),
        ("Add `--force`.", True),
        ("It sails daily [1].", False),
        ("See “https://ferry.example/fares”[1], or _help@ferry.example_.", False),
        ("See https://ferry.example/fare.", True),
        ("Dial 555.123.4567, about order #88213.", True),
        ("We are at 12 Harbour Road.", True),
        ("Lind (1923-2001) took 500-1000 grams on 03-15-2024, with react@18.2.0.", False),
        ("Use items[5] on a scale of [0, 100].", False),
        ("It sails daily [1][3].", True),
        ("From 2019-2023 it carried 1,250,000 people, at 3.1415926 a head, to 2024-01-31.", False),
        ("It is open 10:00-18:00, and since COVID-19 takes 100-150 cars.", False),
    ],
)
def test_an_exact_detail_must_be_in_the_context_or_the_prompt(answer, lacks):
    details = Details([Hit("help", "", HELP)], ["Is booking QX-4471 still on?"])
    assert bool(details.lacking(answer, is_code=False)) is lacks


def test_an_example_may_use_any_name_but_an_invented_method():
    details = Details([Hit("help", "", HELP)], [])
    assert not details.lacking("json.dumps(client.trips.book(day))", is_code=True)
    assert details.lacking("client.trips.cancel(day)", is_code=True) == ["client.trips.cancel"]


class AllStatements:
    async def roles(self, sentences):
        return ["statement"] * len(sentences)


async def statements(**fields):
    message = Message(**fields)
    chat = Conversation.of(message)
    found = await find_statements(message.text, find_sentences(message.text), chat, AllStatements())
    return [with_question(chat.question, item.text) for item in found if isinstance(item, Claim)]


async def test_a_bullet_keeps_its_parent():
    text = "- **Night ferry**\n  - Free cabins\n- **Day ferry**\n  - No cabins"
    assert await statements(text=text) == ["Night ferry: Free cabins", "Day ferry: No cabins"]


async def test_a_denying_lead_in_and_a_figure_in_a_heading_are_kept():
    text = "## Refunds in 90 days\nThese common beliefs about us are not true:\n- We charge a fee."
    first, *_, last = await statements(text=text)
    assert first == "Refunds in 90 days" and last.endswith("are not true: We charge a fee.")


async def test_json_is_a_statement_only_if_it_is_the_answer():
    assert await statements(text='{\n  "deck": 4\n}') == ["deck: 4."]
    assert await statements(text='You can set it. So:\n```\n{"deck": 4}\n```') == [
        "You can set it."
    ]


async def test_earlier_turns_name_the_subject_in_a_field_or_in_the_prompt():
    history = [
        {"role": "user", "content": "Tell me about the Corvina."},
        {"role": "assistant", "content": "It is a ferry."},
    ]
    transcript = "User: Tell me about the Corvina.\nAssistant: It is a ferry.\nUser: And its speed?"
    for fields in ({"history": history, "prompt": "And its speed?"}, {"prompt": transcript}):
        assert await statements(text="It makes 20 knots.", **fields) == [
            "The Corvina makes 20 knots."
        ]


def supported(probability):
    return Finding(Label.SUPPORTED, support=probability)


def test_small_doubts_do_not_add_up_in_a_long_answer():
    assert message_score([supported(0.9)] * 100) == message_score([supported(0.9)] * 5) > 0.5


def test_a_score_says_no_more_than_was_checked():
    unchecked, chatter = Finding(Label.UNCHECKED), Finding(Label.NOT_CHECKWORTHY)
    assert message_score([chatter]) is message_score([supported(0.9), unchecked]) is None
    assert message_score([Finding(Label.NOT_ENOUGH_INFO), unchecked]) == 0
    assert message_score([Finding(Label.REFUTED, support=0.9)]) < 0.5
