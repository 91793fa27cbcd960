"""Ranking claims, and a claim's own page. test_grouping.py has the real models."""

import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from factstream.monitor import claims, queries
from factstream.monitor.database import reading
from factstream.monitor.wordings import wording_key
from factstream_schemas import MachineVerdict, Review, VerdictReview, result_key
from monitor_rig import (
    HOUR,
    SameWords,
    bytes_on_disk,
    citation,
    deletion,
    fact_check,
    group,
    matched,
    moment,
    names,
    records,
    spreading,
    stored,
    verdict,
)

RUMOUR, REWORDED = "The reservoir is empty.", "BREAKING: the reservoir is EMPTY"
UNVERIFIED = "not_enough_info"


def add(store, *results):
    store.add(records(results), {})
    group(store)


def ask(store, query, *arguments):
    with reading(store.path) as database:
        return query(database, *arguments)


def posts(text, authors, label=UNVERIFIED, **fields):
    return [
        verdict(f"{text}{n}{a}", text, label, author=a, **fields) for n, a in enumerate(authors)
    ]


def ranked(store, **options):
    return [(claim["text"], claim["authors"]) for claim in spreading(store, **options)["claims"]]


def review_of(post, label, at, scope="claim", **fields):
    subject = "claim:1" if scope == "claim" else result_key(post)
    usual = {"id": "r1", "reviewer": "Ada", "key": result_key(post), "text": post.text}
    named = {"scope": scope, "subject": subject, "label": label, "machine_label": post.label}
    return Review(reviewed_at=moment(at), **usual | named | fields)


def reviewed(post, review):
    decided = post.sentences[0].model_copy(update={"label": review.label, "review_id": review.id})
    listed = [fact_check(id=review.id, claim=review.text)] * (review.scope == "claim")
    changes = {
        "id": post.id + review.id,
        "label": review.label,
        "sentences": [decided],
        "fact_checks": listed + post.fact_checks,
        "review": VerdictReview(**review.model_dump()),
        "machine": MachineVerdict(**post.model_dump()),
    }
    return post.model_copy(update=changes)


def test_an_unverified_rumour_outranks_a_refuted_claim_with_fewer_authors(store):
    add(
        store,
        *posts(RUMOUR, "abc"),
        *posts(REWORDED, "cd"),
        *posts("Rome fell in 1999.", "a", "refuted"),
        *posts("Nobody else says this.", "e"),
        *posts("Water is wet.", "abcdef", "supported"),
        *posts("Good morning.", "abcdef", "not_checkworthy"),
    )
    assert ranked(store) == [(RUMOUR, 4), ("Rome fell in 1999.", 1)]
    assert ranked(store, label=UNVERIFIED) == [(RUMOUR, 4)]
    assert ranked(store, label="supported") == [("Water is wet.", 6)]


def test_one_account_makes_no_rank_no_trend_and_no_title(store, clock):
    add(
        store,
        *posts(RUMOUR, "ab", posted=clock.now - 20 * HOUR),
        *posts(REWORDED, "a" * 40, posted=clock.now - 60),
        *posts("Rome fell in 1999.", "z" * 50, "refuted"),
        *posts("The mayor fled.", "y" * 50),
        *posts("The bridge sank.", "cde", posted=clock.now - 20 * HOUR),
    )
    assert ranked(store) == [("The bridge sank.", 3), (RUMOUR, 2), ("Rome fell in 1999.", 1)]
    rumour = spreading(store)["claims"][1]
    assert (rumour["posts"], rumour["growth"], rumour["direction"]) == (42, 0, "quiet")
    assert sum(rumour["trend"]) == sum(rumour["trend"][:5]) == 2


def test_a_growing_claim_outranks_a_larger_one_that_has_stopped(store, clock):
    add(store, *posts("The bridge sank.", "abcde", posted=clock.now - 8 * HOUR))
    add(store, *posts(RUMOUR, "fgh", posted=clock.now - HOUR))
    found = [(c["text"], c["growth"], c["direction"]) for c in spreading(store)["claims"]]
    assert found == [(RUMOUR, 3, "rising"), ("The bridge sank.", -5, "quiet")]


def test_an_answers_undecided_sentences_are_no_rumour(store):
    add(store, *posts(RUMOUR, "abc", provenance={"context": True}))
    assert ranked(store) == []


def test_a_sentence_that_does_not_say_what_it_is_about_is_no_rumour(store):
    parts = [{"text": "It is closed.", "reason": "ambiguous_reference"}]
    add(store, *posts("It is closed.", "abc", parts=parts))
    assert ranked(store) == []


def test_a_closing_full_stop_makes_no_other_wording(store, clock):
    add(store, *posts(RUMOUR, "ab", posted=clock.now - HOUR))
    add(store, *posts(RUMOUR[:-1], "c"), *posts(f"{RUMOUR[:-1]}!!", "d"))
    (claim,) = spreading(store)["claims"]
    assert [(w["text"], w["posts"]) for w in claim["wordings"]] == [(RUMOUR, 4)]


def test_an_authors_messages_are_found_by_their_exact_name(store):
    add(store, *(verdict(str(a), RUMOUR, author=a) for a in ("ann", "anna", 7, None, ["ann"])))
    assert (names(store, author="ann"), names(store, author="7")) == (["ann"], ["7"])


def test_every_id_that_a_claim_had_still_leads_to_it(store):
    first, second = verdict("a", RUMOUR), verdict("b", REWORDED)
    store.add(records([first, second]), {})
    before = spreading(store)["claims"]
    assert [claim["settled"] for claim in before] == [False, False]
    group(store)
    (joined,) = spreading(store)["claims"]
    assert joined["settled"]
    assert {ask(store, queries.resolve, claim["id"]) for claim in before} == {joined["id"]}

    add(store, deletion("a", 1), verdict("c", "Empty, the reservoir is."))
    assert [(c["id"], c["posts"]) for c in spreading(store)["claims"]] == [(joined["id"], 2)]
    store.clear()
    add(store, second, first)
    assert sorted(names(store, claim=joined["id"])) == ["a", "b"]

    check = fact_check(claim="Our lake has dried up.")
    add(store, *(matched(v.message_id, v.text, "refuted", check) for v in (first, second)))
    assert sorted(names(store, claim=joined["id"])) == ["a", "b"]
    add(store, deletion("a", 1), deletion("b", 1))
    assert ask(store, claims.claim, joined["id"], 0, None) is None


def test_posts_that_assert_a_fact_check_are_one_claim_whatever_its_rating(store):
    check = fact_check(rating="Mixture")
    parts = [{"text": "Nice day."}, {"text": "Vaccines track you."}]
    add(
        store,
        verdict("a", "Nice day. Vaccines track you.", UNVERIFIED, parts=parts, fact_checks=[check]),
        matched("b", "Every jab has a chip.", UNVERIFIED, check),
        matched("c", "Jabs have no chips.", UNVERIFIED, fact_check("denies")),
        verdict("d", "VACCINES contain microchips", UNVERIFIED),
    )
    (claim,) = spreading(store)["claims"]
    assert (claim["posts"], claim["fact_check"]["rating"]) == (3, "Mixture")
    copies = ask(store, lambda database: list(claims.copies(database, claim["id"])))
    assert [(m.verdict.message_id, n) for m, n in copies] == [("a", 1), ("b", 0), ("d", 0)]


def test_a_greeting_is_not_taken_for_the_sentence_that_asserts_a_fact_check(store):
    parts = [{"text": "Nice day.", "label": "not_checkworthy"}, {"text": "Jabs track you."}]
    about = {"parts": parts, "fact_checks": [fact_check(rating="Mixture")]}
    add(store, *posts("Nice day. Jabs track you.", "ab", **about))
    assert ranked(store) == [("Jabs track you.", 2)]


def test_a_claim_whose_posts_are_gone_is_looked_up_without_reading_the_store(store):
    """The list of reviews asks for each of them, and they outlive their posts."""
    store.add(records(posts(RUMOUR, map(str, range(200)))), {})
    steps = []
    with reading(store.path) as database:
        assert queries.resolve(database, wording_key(RUMOUR).hex())
        database.set_progress_handler(lambda: steps.append(1), 1)
        assert queries.resolve(database, "0" * 32) is None
    assert len(steps) < 200


class Near(SameWords):
    """Takes claims one word apart as the same, and two given names as a conflict."""

    def conflict(self, one, other):
        return {"marie", "pierre"} <= self.words(one) ^ self.words(other)

    def same(self, pairs):
        return [float(len(self.words(a) ^ self.words(b)) <= 1) for a, b in pairs]


def test_no_chain_of_near_matches_joins_two_claims(store):
    base = "Curie found shiny radium near Paris"
    texts = [base, f"Marie {base}", f"Pierre {base}", f"Marie {base} twice"]
    store.add(records(verdict(str(n), text) for n, text in enumerate(texts)), {})
    group(store, Near())
    found = [sorted(names(store, claim=claim["id"])) for claim in spreading(store)["claims"]]
    assert sorted(found) == [["0", "1"], ["2"], ["3"]]


def test_a_claims_page_has_its_sources_authors_and_history(store, clock):
    start = clock.now - 5 * HOUR
    add(store, *posts(RUMOUR, "aab", at=start), *posts(REWORDED, "c", at=start + 1))
    parts = [{"text": RUMOUR, "evidence": [citation("It is full.")]}]
    related = [fact_check("related")]
    rechecked = posts(RUMOUR, "aab", "refuted", at=start + HOUR, parts=parts, fact_checks=related)
    add(store, *rechecked)
    page = ask(store, claims.claim, wording_key(REWORDED).hex(), clock.now, 24)
    assert (page["label"], page["labels"]) == ("refuted", {"refuted": 3, UNVERIFIED: 1})
    assert [(w["text"], w["authors"]) for w in page["wordings"]] == [(RUMOUR, 2), (REWORDED, 1)]
    assert (page["quote"]["quote"], page["evidence"][0]["posts"]) == ("It is full.", 3)
    assert [(check["id"], check["posts"]) for check in page["fact_checks"]] == [("f1", 3)]
    assert page["top_authors"][0] == {"author": "a", "posts": 2}
    change = {"from": UNVERIFIED, "to": "refuted", "posts": 3, "reviewer": None}
    assert page["history"] == [
        {"type": "verdict", "at": start + HOUR, **change},
        {"type": "first_seen", "at": start, "label": UNVERIFIED},
    ]
    quiet = ask(store, claims.claim, page["id"], clock.now, 1)
    assert (quiet["posts"], quiet["authors"], quiet["text"]) == (0, 0, RUMOUR)


def test_a_review_takes_a_claim_off_the_queue_until_it_is_withdrawn(store, clock):
    copies = [*posts(RUMOUR, "ab", at=clock.now - HOUR), *posts(REWORDED, "c", at=clock.now - HOUR)]
    add(store, *copies, *posts("The bridge sank.", "de"))
    claim_id = spreading(store)["claims"][0]["id"]
    review = review_of(copies[0], "refuted", clock.now - 60)
    add(store, *(reviewed(post, review) for post in copies))
    assert ranked(store, unreviewed=True) == [("The bridge sank.", 2)]
    assert len(names(store, reviewed=True)) == 3
    assert len(names(store, reviewed=False)) == 2
    page = ask(store, claims.claim, claim_id, clock.now, None, [review])
    assert (page["id"], page["label"], page["review"]["reviewer"]) == (claim_id, "refuted", "Ada")

    ending = review_of(copies[0], "refuted", clock.now, id="r2", ended="withdrawn")
    add(store, *(post.model_copy(update={"reviews_as_of": moment(clock.now)}) for post in copies))
    assert ranked(store, unreviewed=True)[0] == (RUMOUR, 3)
    page = ask(store, claims.claim, claim_id, clock.now, None, [review, ending])
    assert (page["id"], page["review"]) == (claim_id, None)
    assert [(e["type"], e.get("to"), e.get("reviewer")) for e in page["history"]] == [
        ("verdict", UNVERIFIED, None),
        ("review", None, None),
        ("verdict", "refuted", "Ada"),
        ("review", None, None),
        ("first_seen", None, None),
    ]


def test_an_overruled_claim_keeps_its_page_and_stops_spreading(store, clock):
    post = matched("a", "Every jab has a chip.", "refuted", fact_check())
    add(store, post)
    (claim,) = spreading(store)["claims"]
    add(store, reviewed(post, review_of(post, "not_checkworthy", clock.now)))
    assert ranked(store) == []
    assert ask(store, claims.claim, claim["id"], clock.now, 24)["label"] == "not_checkworthy"


def test_a_messages_review_is_in_its_history_which_an_edit_ends(store, clock):
    post, other = posts(RUMOUR, "ab", "refuted")
    review = review_of(post, "refuted", clock.now, "message")
    add(store, post, other, reviewed(post, review))
    assert ranked(store, unreviewed=True) == [(RUMOUR, 2)]
    add(store, reviewed(other, review_of(other, "supported", clock.now, "message", id="r2")))
    assert ranked(store, unreviewed=True) == []

    def history(author):
        events = ask(store, queries.history_of, stored(store, author=author)[0], [review])
        return [event["type"] for event in events]

    assert (history("a"), history("b")) == (["review", "first_seen"], ["verdict", "first_seen"])
    add(store, verdict(other.message_id, "It is full.", offset=1, author="b"))
    assert history("b") == ["first_seen"]


def test_a_deleted_posts_vector_and_wording_leave_the_file(store):
    chance, vectors, live = random.Random(2), {}, []
    for number in range(400):
        add(store, verdict(str(number), f"hush{number}x {number + 1000}", author=f"who{number}x"))
        with reading(store.path) as database:
            last = "SELECT vector FROM wordings ORDER BY place DESC"
            vectors[number] = database.execute(last).fetchone()[0]
        live.append(number)
        if chance.random() < 0.6:
            add(store, deletion(str(live.pop(chance.randrange(len(live)))), 1))
    store.prune()
    file = bytes_on_disk(store)
    # A vector may be split between two pages.
    assert {n for n, v in vectors.items() if v[:24] in file or v[-24:] in file} == set(live)
    assert set(map(int, re.findall(rb"(?:hush|who)(\d+)x", file))) == set(live)


def test_claims_hold_exactly_the_current_posts_after_any_edits_and_deletes(store):
    texts = st.sampled_from([RUMOUR, REWORDED, "Empty, the reservoir is.", "Rome fell.", None])

    @settings(max_examples=40)
    @given(st.lists(st.tuples(st.sampled_from("abcd"), texts, st.booleans()), max_size=12))
    def holds(steps):
        store.clear()
        expected = {}
        for offset, (name, text, groups) in enumerate(steps):
            result = verdict(name, text, offset=offset) if text else deletion(name, offset)
            store.add(records([result]), {})
            expected[name] = text and "reservoir" in text
            if groups:
                group(store)
        group(store)
        found = [sorted(names(store, claim=c["id"])) for c in spreading(store)["claims"]]
        by_claim = ([n for n in "abcd" if expected.get(n) is kind] for kind in (True, False))
        assert sorted(found) == sorted(filter(None, by_claim))

    holds()
