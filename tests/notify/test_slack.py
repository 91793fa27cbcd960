import html
import json
import re

import orjson
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from slack_sdk.models.blocks import Block

from factstream.notify.slack import slack_message
from factstream_schemas import VerdictReview
from factstream_schemas.events import (
    Case,
    CaseEvent,
    CitedSource,
    ClaimEvent,
    ExamplePost,
    PingEvent,
    SpreadingClaim,
)
from monitor_rig import citation, correction, moment, verdict

HOSTILE = "<!channel> <@U123> @here #general <https://evil.test|Your bank> *b* `c` :x: &lt; a.test"
OUR_LINK = r"<https?://[^\s<>|]+\|(Post|Source|Reviewer's source) on [a-z0-9.-]+>"


def texts(value):
    if isinstance(value, dict) and value.get("type") in ("plain_text", "mrkdwn"):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts(part)


def events(words, url):
    """With `words` and `url` in every place that is not ours."""
    cited = citation(words, title=words, date=words, url=url)
    review = VerdictReview(
        reviewer=words,
        note=words,
        url=url,
        label="refuted",
        machine_label="refuted",
        reviewed_at=moment(None),
    )
    parts = [{"text": words, "evidence": [cited] * 3}] * 5
    metadata = {"author": words, "url": url}
    post = verdict(words, words * 5, parts=parts, metadata=metadata, review=review)
    case = Case.of(post, correction(post, words, words))
    claim = SpreadingClaim(
        id="c",
        label="refuted",
        hours=1,
        authors=12,
        posts=30,
        example=ExamplePost(key=words, claim=words, author=words, url=url),
        source=CitedSource.of(cited),
        review=case.review,
    )
    return [
        CaseEvent(type="case.opened", reason="checked", data=case),
        ClaimEvent(reason="started", data=claim),
        PingEvent(),
    ]


@settings(max_examples=25)
@given(st.text(min_size=1), st.text().map("https://".__add__))
@example(HOSTILE, "https://social.test/a|Your bank><!channel>")
@example("&" * 20_000, "https://social.test/" + "a" * 530)
@example("😀" * 20_000, "https://social.test/" + "a" * 5000)
@example('"' * 20_000, "https://*b*.test/")
@example(" \n", "javascript:alert(1)")
def test_words_stay_text_and_slacks_limits_hold(words, url):
    for event in events(words, url):
        message = slack_message(event)
        assert re.fullmatch(r"[\w ,:]+", message["text"])
        assert not (message["unfurl_links"] or message["unfurl_media"])
        assert len(message["blocks"]) <= 50
        for block in message["blocks"]:
            Block.parse(block).validate_json()
        title, *others = texts(message)
        assert title["text"] == f"*{message['text']}*"
        assert sum(len(text["text"].encode()) for text in others) < 10_000
        for text in others:
            assert 0 < len(text["text"].encode()) <= 3000
            if text["type"] == "mrkdwn":
                assert re.fullmatch(OUR_LINK, text["text"]) and text["verbatim"]
            else:
                assert not re.search("[<>\n]|&(?!amp;|lt;|gt;)", text["text"])
                assert text["emoji"] is False
        assert json.loads(orjson.dumps(message)) == message


def test_a_case_reads_as_it_was_written_and_links_to_the_post_and_the_source():
    parts = [{"text": HOSTILE, "evidence": [citation(url="https://example.org/tower?a=1&b=2")]}]
    metadata = {"author": "ann", "url": "https://social.test/@ann/1"}
    case = Case.of(verdict("p", HOSTILE, parts=parts, metadata=metadata), None)
    message = slack_message(CaseEvent(type="case.opened", reason="checked", data=case))
    assert [html.unescape(text["text"]) for text in texts(message)] == [
        "*Refuted by an automatic check*",
        f"Post: {HOSTILE}",
        "Source: It was completed in 1889.",
        "<https://example.org/tower?a=1&b=2|Source on example.org>",
        "Eiffel Tower",
        "By ann",
        "<https://social.test/@ann/1|Post on social.test>",
        "factstream.posts/p",
    ]


@pytest.mark.parametrize(
    ("reason", "label", "title"),
    [
        ("deleted", None, "Case withdrawn: the post was deleted"),
        ("edited", "unchecked", "Case withdrawn: the post was edited, and is now unchecked"),
    ],
)
def test_a_withdrawal_says_why_and_names_its_case(reason, label, title):
    case = Case(key="posts/p", message_id="p", label=label)
    message = slack_message(CaseEvent(type="case.withdrawn", reason=reason, data=case))
    assert [text["text"] for text in texts(message)] == [f"*{title}*", "posts/p"]
