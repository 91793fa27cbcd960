"""Finds the claims that a verdict's message makes, and keeps a row for each."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from factstream.language.en.references import has_unnamed_subject
from factstream.language.en.words import stems, tokenize
from factstream.moderation.copies import claim_of
from factstream.monitor.rows import PADDING
from factstream.runtime.digests import digest
from factstream_schemas import FactCheckMatch, Label, SentenceVerdict, Verdict, result_key
from factstream_schemas.posts import author_of

LONGEST_CLAIM = 500
"""Characters. A longer one is grouped only with its exact copies."""


class _Wording(NamedTuple):
    text: str
    scope: str = ""
    """What says who is meant, if the text does not. Only wordings of one scope are compared."""

    @property
    def key(self) -> bytes:
        return wording_key(self.text, self.scope)


def wording_key(text: str, scope: str = "") -> bytes:
    """Spacing and a closing full stop make no other wording."""
    plain = " ".join(text.split()).rstrip(".! ")
    return digest(f"{plain}\n{scope}" if scope else plain)


def replace_claims(
    database: sqlite3.Connection, message: int, verdict: Verdict, posted_at: float
) -> None:
    """A wording that the message still has keeps its row, and so its place in a claim."""
    run = database.execute
    author = digest(author_of(verdict) or f"\0{result_key(verdict)}")
    claim_reviews = {match.id for match in verdict.fact_checks}
    stale = {row[0] for row in run("SELECT wording FROM claims WHERE message = ?", [message])}
    made: dict[bytes, tuple[int, _Wording]] = {}
    for number, wording in _wordings(verdict):
        made.setdefault(wording.key, (number, wording))
    for number, wording in made.values():
        sentence = verdict.sentences[number]
        words = wording_key(claim_of(sentence))
        row, claim = _stored(database, wording)
        stale.discard(row)
        run(
            "INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "(sentence, words, author, posted_at, label, is_reviewed, review) = "
            "(?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            [
                *(message, row, claim, number, words, author, posted_at),
                sentence.label,
                sentence.review_id is not None or _is_reviewed_whole(verdict),
                sentence.review_id if sentence.review_id in claim_reviews else None,
            ],
        )
    for row in stale:
        run("DELETE FROM claims WHERE message = ? AND wording = ?", [message, row])


def _is_reviewed_whole(verdict: Verdict) -> bool:
    return verdict.review is not None and verdict.review.scope == "message"


def _stored(database: sqlite3.Connection, wording: _Wording) -> tuple[int, bytes]:
    """A new wording is a claim of its own until it is grouped."""
    row, claim = (
        database.execute("SELECT id, claim FROM wordings WHERE key = ?", [wording.key]).fetchone()
        or database.execute(
            "INSERT INTO wordings VALUES (NULL, ?1, ?1, ?2, NULL, ?3, ?4, NULL) "
            "RETURNING id, claim",
            [wording.key, digest(wording.scope), PADDING, wording.text],
        ).fetchone()
    )
    return row, claim


def _wordings(verdict: Verdict) -> Iterator[tuple[int, _Wording]]:
    """Yield sentences' numbers and wordings. A review moves none out of its claim."""
    machine = verdict.without_review()
    checks = _asserted_checks(machine)
    reviewed = {match.id: match.claim for match in verdict.fact_checks}
    for number, sentence in enumerate(machine.sentences):
        review = verdict.sentences[number].review_id
        if check := checks.get(number):
            yield number, _Wording(" ".join(check.claim.split()))
        elif review in reviewed or any(_is_claim(v, number) for v in (machine, verdict)):
            text = " ".join(reviewed.get(review or "", claim_of(sentence)).split())
            yield number, _Wording(text, _scope(sentence))


def _is_claim(verdict: Verdict, number: int) -> bool:
    sentence = verdict.sentences[number]
    # What an answer says of its own context is no rumour, and answers have many sentences.
    if verdict.provenance.get("context") is True:
        return sentence.label is Label.REFUTED
    if sentence.reason == "ambiguous_reference":  # Each post may mean another "it".
        return False
    if sentence.label is Label.UNCHECKED:
        return sentence.claim is not None
    return sentence.label is not Label.NOT_CHECKWORTHY


def _asserted_checks(verdict: Verdict) -> dict[int, FactCheckMatch]:
    """Return, by sentence, the checked claim that it asserts, in whatever words."""
    asserted = [match for match in verdict.fact_checks if match.stance == "asserts"]
    found = {}
    for number, sentence in enumerate(verdict.sentences if asserted else ()):
        cited = list(map(verdict.fact_check_for, sentence.evidence))
        if match := next((match for match in asserted if match in cited), None):
            found[number] = match
    if asserted and verdict.sentences and not found:
        words = stems(asserted[0].claim[:LONGEST_CLAIM])
        shared = [len(words & stems(claim_of(s)[:LONGEST_CLAIM])) for s in verdict.sentences]
        # A review of the claim labels this sentence, so it must not be a greeting beside it.
        closest = max(range(len(shared)), key=lambda n: (shared[n], _is_claim(verdict, n)))
        found[closest] = asserted[0]
    return found


def _scope(sentence: SentenceVerdict) -> str:
    """ "She was born in Vienna" is another claim for each woman, "the fee is $5" for each shop."""
    if sentence.label is not Label.REFUTED or not sentence.evidence:
        return ""
    claim, against = claim_of(sentence)[:LONGEST_CLAIM], sentence.evidence[0]
    if against.origin == "context":
        is_named = any(token.is_name for token in tokenize(claim))
        return "" if is_named and not has_unnamed_subject(claim) else against.quote
    return against.title or against.id if has_unnamed_subject(claim) else ""
