"""Domain lists, queries and settings."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from factstream.cli.worker import Settings as WorkerSettings
from factstream.evidence.web.addresses import Link
from factstream.evidence.web.domains import Domains
from factstream.evidence.web.query import plain_query
from factstream.evidence.web.settings import WebSettings

SEARCH = {"web_search": "searxng", "searxng_url": "http://search.example"}


def admits(url, **lists):
    link = Link.parse(url)
    return link is not None and Domains(WebSettings(**lists)).admits(link)


@pytest.mark.parametrize(
    "entry", ["bücher.example", "*.XN--BCHER-KVA.example.", "https://Bücher.example:8443/"]
)
@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("https://bücher.example/a", True),
        ("HTTP://Shop.BÜCHER.example.:8080/a", True),
        ("https://xn--bcher-kva.example", True),
        ("https://ｂücher。example/", True),
        ("https://other.example:pw@bücher.example/", True),
        ("https://xn--bcher-kva.example@other.example/", False),
        ("https://altebücher.example/", False),
        ("https://bücher.example.other.example/", False),
        ("https://other.example/bücher.example", False),
    ],
)
def test_lists_match_whole_labels_however_they_are_spelled(entry, url, listed):
    assert admits(url, web_allow_domains=[entry]) is listed
    assert admits(url, web_deny_domains=[entry]) is not listed


@pytest.mark.parametrize(
    "url",
    [
        "https://mobile.twitter.com/a",
        "https://old.reddit.com/r/a",
        "https://theonion.com/a",
        "https://web.archive.org/web/2020/https://x.com/a",
        "https://toots.example/@ann/112233",
        "https://mirror.example/ann/status/1234567890",
        "https://en.wikipedia.org/wiki/User_talk%3AAnn",
    ],
)
def test_places_where_anyone_can_post_are_denied_by_default(url):
    assert not admits(url) and not admits(url, web_deny_domains=["other.example"])
    assert not admits(url, web_allow_domains=["com", "org", "example"])


def test_naming_a_default_lifts_it_and_a_denial_wins():
    assert admits("https://nasa.tumblr.com/a", web_allow_domains=["nasa.tumblr.com"])
    both = {"web_allow_domains": ["a.example"], "web_deny_domains": ["forum.a.example"]}
    assert admits("https://a.example/", **both) and not admits("https://forum.a.example/", **both)


@given(st.lists(st.sampled_from([*"/:@.\\[]#?% \n", "http://", "a.example", "ü", "80", "。"])))
def test_a_parsed_link_reads_back_as_itself(parts):
    if link := Link.parse("https://" + "".join(parts)):
        assert Link.parse(link.url) == link and "@" not in link.url.split("/")[2].split("?")[0]


@pytest.mark.parametrize(
    ("claim", "query"),
    [
        ("The U.S. debt rose 3.5% to $1,200 at 6:30.", "The US debt rose 3.5% to $1,200 at 6:30"),
        ("Curie’s half-sister saw −40 °C.", "Curie's half-sister saw minus 40 C"),
        ('Mars site:a.example -moon "red" OR 1..5 *', "Mars site a example moon red or 1 5"),
        ("!!g !wp ?ddg :de <3 \\mars ！！ x !!", "g wp ddg de 3 mars x"),
        ("See https://a.example/b, a.example/c or ann@a.example now", "See or now"),
        ("Amazon.com opened in 1995.", "Amazon com opened in 1995"),
        ("It cost $5.5bn for 1½ kg at 10⁸ K.", "It cost $5.5bn for 1.5 kg at 10 to the power 8 K"),
    ],
)
def test_a_query_is_plain_words(claim, query):
    assert plain_query(claim) == query


@given(
    st.lists(
        st.text() | st.sampled_from([" !!", " :de", " <3", " -a", "site:", " OR ", "a " * 150])
    )
)
def test_no_text_makes_an_operator(parts):
    query = plain_query("".join(parts))
    assert len(query) <= 400
    assert not regex.search(
        r"(?:^|\s)[^\p{L}\p{N}\p{Sc}]|\p{L}[:.]|[\"*|/!]|(?:^| )OR(?: |$)", query
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"web_search": "serper"}, "needs a key"),
        ({"web_search": "searxng"}, "needs its address"),
        ({"web_mode": "documents"}, "needs a search service"),
        ({"searxng_url": "localhost:8080"}, "must be an address"),
        ({"web_deny_domains": ["a.example/news"]}, "with no path"),
        ({"serper_api_key": "two secrets"}, "no spaces"),
        (SEARCH, "set --web-topics to factstream.llm-outputs or factstream.posts"),
        (SEARCH | {"web_topics": ["posts"]}, "names 'posts'"),
        (SEARCH | {"web_topics": ["factstream.verdicts"]}, "names 'factstream.verdicts'"),
        ({"web_topics": ["factstream.posts"]}, "needs a search service"),
    ],
)
def test_a_worker_refuses_half_made_settings_without_showing_a_key(settings, cause):
    with pytest.raises(ValidationError, match=cause) as raised:
        WorkerSettings(**{"jina_api_key": "secret"} | settings)
    assert "secret" not in str(raised.value)


def test_a_renamed_input_can_use_the_web():
    settings = WorkerSettings(
        **SEARCH, posts_topic="toots", web_topics=["toots"], jina_api_key="secret\n"
    )
    assert settings.jina_api_key.get_secret_value() == "secret" and "secret" not in repr(settings)
