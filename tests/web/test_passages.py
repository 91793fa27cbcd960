"""Snippets and Markdown become passages, less the message's own words."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.evidence.web.documents import MAX_PAGE_CHARACTERS, chunks_of
from factstream.evidence.web.lookup import Lookup
from factstream.evidence.web.snippets import read_result
from factstream.language.en.webtext import iso_day
from factstream_schemas import Message
from factstream_schemas.dates import parse_time
from web_servers import page, result

URL = "https://www.atlas.example/tower"
POST = "Wow! The Eiffel Tower was sold to a buyer in Rome for €1,000 last week. #news"
SOLD = "The Eiffel Tower was sold to a buyer in Rome for €1,000 last week."
OWNED = "The city of Paris owns it."


@pytest.mark.parametrize(
    ("snippet", "passages"),
    [
        ("It&#39;s in <b>Paris</b> &amp; is\xa0old.", ["It's in Paris & is old."]),
        ("It is tall. It is in Rome, ...", ["It is tall."]),
        ("It is tall. It is in Rome…", ["It is tall."]),
        ("It is tall. It is in Rome", ["It is tall."]),
        ("... the tower is in Rome. It is tall.", ["It is tall."]),
        ("... Rome has the tower. It is tall.", ["It is tall."]),
        ("It is tall. ... The top sways.", ["It is tall.", "The top sways."]),
        ("The tower is not ... in Paris.", []),
        ("He was born in St. ...", []),
        ("It is in Rome. That is false, because ...", []),
        ("It is in Rome. ... That is false.", []),
        ("It is in Rome. That is false.", ["It is in Rome. That is false."]),
        ("Height · Rome · Tickets.", []),
        ("It is\x1b[2J tall\u202e.", ["It is[2J tall."]),
    ],
)
def test_only_whole_sentences_of_a_snippet_are_kept(snippet, passages):
    assert list(read_result(URL, "", snippet, "").passages) == passages


@given(
    st.lists(st.sampled_from(["The top sways.", "It is", " ", "...", "…", "in Rome", ". ", "é😀"]))
)
def test_a_passage_is_verbatim_and_spans_no_cut(parts):
    snippet = " ".join("".join(parts).split())
    for passage in read_result(URL, "", snippet, "").passages:
        assert passage in snippet and "..." not in passage and "…" not in passage


@given(st.text(), st.text(), st.text())
def test_any_result_and_any_page_can_be_read(title, text, date):
    found = read_result(URL, title, text, date)
    assert found.date is None or parse_time(found.date)
    assert all(chunk.strip() for chunk in (*found.passages, *chunks_of(text)))


@pytest.mark.parametrize(
    ("title", "plain"),
    [
        ("Eiffel Tower - The Atlas", "Eiffel Tower"),
        ("Paris - Rome", "Paris - Rome"),
        ("Tom &amp; Jerry | Atlas.example", "Tom & Jerry"),
        ("The tower is in Rome, says ...", ""),
        ("Fact check: The tower is in ...", "Fact check: The tower is in ..."),
    ],
)
def test_a_title_loses_its_site_and_goes_if_cut(title, plain):
    assert read_result(URL, title, "", "").title == plain


def test_dates_become_days():
    before = datetime.now(UTC) - timedelta(days=3)
    found = read_result(URL, "", "3 days ago — It is tall.", "")
    assert before.date() <= parse_time(found.date).date() <= before.date() + timedelta(days=1)
    assert found.passages == ("It is tall.",)
    assert all(map(iso_day, ["an hour ago", "5 mins ago", "2 Weeks ago", "1 year ago"]))
    days = ["Mar 3, 2024", "3 March 2024", "2024-03-03T10:00:00", "Sun, 03 Mar 2024 10:00:00 GMT"]
    assert set(map(iso_day, days)) == {"2024-03-03"} and iso_day("soon") is None
    assert read_result(URL, "", "Mar 3, 2024 ... Paris has it.", "").passages == ("Paris has it.",)


def test_a_page_keeps_only_the_prose_that_it_asserts():
    markdown = """
---
* [Home](/)
* [Tickets](/t)

The tower is in Berlin.
=======================

![A photo.](a.png)The **tower** is in [Paris](https://a.example/P_(city) "Paris").[[1]](#n)
It is ~~red~~ brown &amp; 10<sup>2</sup> years old.

> The tower is in Oslo.

| The tower is in Lima. |
|---|

```
The tower is in Cairo.
```

**Claim:**

The tower is in Rome.

## Common myths

1. The tower is in Kyiv.
2. The tower is in Bern.

## Ratings

The tower is in Riga.

### False

The tower is in Baku.

The tower is of iron.

False: the tower is of wood.

The tower is in Apia.

That is false.

## 2 comments

The tower is in Doha.
"""
    assert chunks_of(markdown) == (
        "The tower is in Paris. It is brown & 10^2 years old.",
        "The tower is in Apia.\n\nThat is false.",
    )


def test_a_long_page_is_cut_and_no_chunk_parts_a_claim_from_its_denial():
    chunks = chunks_of("The tower is in Rome. That is false.\n\n" * 8000)
    assert len(chunks) > 100 and sum(map(len, chunks)) <= MAX_PAGE_CHARACTERS
    assert all(chunk.endswith("That is false.") for chunk in chunks)


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        ({"metadata": {"url": "https://blog.example/p/1"}}, "http://www.Blog.example/p/1/?utm=x#c"),
        ({"id": "https://blog.example/p/1"}, "https://blog.example/p/1"),
        ({"id": "at://did:plc:abc/app.bsky.feed.post/3kxyz"}, "https://sky.example/ann/post/3kxyz"),
    ],
)
async def test_a_posts_own_page_is_no_evidence(web, look_up, fields, url):
    other = "https://blog.example/p/10"
    web.results = [result(url, "", "The sale went through."), result(other, "", OWNED)]
    hits, _ = await look_up(Message(text=POST, **fields))
    assert [hit.url for hit in hits] == [other]


@pytest.mark.parametrize("mode", ["snippets", "documents"])
@pytest.mark.parametrize(
    "copy",
    [
        SOLD,
        "BREAKING: EIFFEL TOWER WAS JUST SOLD TO BUYER IN ROME FOR €1000 LAST WEEK!",
        f"RT @ann: {SOLD}",
        f"Ann wrote: “{SOLD}”",
        'She said the tower "was sold to a buyer in Rome".',
        "The Eiffel Tower was sold to a buyer in Rome.",
    ],
)
async def test_a_copy_elsewhere_is_no_evidence(web, look_up, mode, copy):
    title = f"Ann on Mirror: {SOLD}"
    web.results = [result(URL, title, f"{copy} Paris owns the tower.")]
    web.pages[URL] = page(f"{copy}\n\nParis owns the tower.", title)
    hits, _ = await look_up(POST, web_mode=mode)
    assert [(hit.title, hit.text) for hit in hits] == [("", "Paris owns the tower.")]


@pytest.mark.parametrize(
    "text",
    [
        f'A post says "{SOLD[:-1]}". That is false.',
        f"It is not true that t{SOLD[1:]}",
        f"Myth: {SOLD}",
        SOLD.replace("Rome", "Lyon"),
        SOLD.replace("was sold", "was not sold"),
    ],
)
async def test_a_rejection_or_a_differing_account_is_kept(web, look_up, text):
    web.results = [result(URL, f"Fact check: {SOLD}", text)]
    [hit], _ = await look_up(POST)
    assert (hit.title, hit.text) == (f"Fact check: {SOLD}", text)


@pytest.mark.parametrize(
    "post", ["It is a myth that bats can see.", "Bats can see. That is false."]
)
async def test_a_copy_of_a_post_that_rejects_something_is_still_a_copy(web, look_up, post):
    web.results = [result(URL, "", post)]
    hits, _ = await look_up(post)
    assert not any("see" in hit.text for hit in hits)


async def test_a_reference_work_counts_in_its_own_voice_only(web, look_up):
    texts = [SOLD, f'Ann wrote "{SOLD}"', f"Ann claimed that t{SOLD[1:]}"]
    web.results = [result(f"https://en.wikipedia.org/wiki/{n}", "", t) for n, t in enumerate(texts)]
    assert [hit.text for hit in (await look_up(POST))[0]] == [SOLD]
    assert (await look_up(POST, web_reference_domains=[]))[0] == []


async def test_cut_sentences_are_kept_apart_unless_they_copy_the_post(web, client):
    own = "The city of Paris has owned the tower since ..."
    snippets = [
        f"It is tall. {own}",
        f"Ann wrote: {SOLD[:44]} ...",
        "... and has been sold to a man from ...",
    ]
    web.results = [result(f"{URL}/{n}", "", snippet) for n, snippet in enumerate(snippets)]
    lookup = Lookup(client(), Message(text=POST))
    assert [hit.text for hit in await lookup.passages(SOLD)] == ["It is tall."]
    assert [hit.text for hit in lookup.fragments(SOLD)] == [own]
