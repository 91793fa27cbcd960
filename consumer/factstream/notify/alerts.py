"""Raises alerts for the claims that the monitor ranks as spreading. The caller commits."""

import sqlite3
from typing import Any

from factstream.monitor import claims, queries
from factstream.notify.outbox import Outbox
from factstream.notify.settings import NotifySettings
from factstream_schemas import Citation, FactCheckMatch, Label
from factstream_schemas.events import (
    CitedSource,
    ClaimEvent,
    ClaimReason,
    ExamplePost,
    SpreadingClaim,
)
from factstream_schemas.posts import author_of, post_url

_RANKED = 50
_SETTLING_SECONDS = 60
_QUIET_SECONDS = 24 * 3600


class Alerts:
    def __init__(
        self, database: sqlite3.Connection, outbox: Outbox, settings: NotifySettings
    ) -> None:
        self._database = database
        self._run = database.execute
        self._outbox = outbox
        self._hours = settings.spreading_hours
        self._least_authors = settings.spreading_authors
        self._noticed: dict[str, float] = {}

    def look(self, now: float) -> None:
        self._run("DELETE FROM alerts WHERE seen_at < ?", [now - _QUIET_SECONDS])
        told = self._told()
        for claim_id, alert in told.items():
            if claims.label_of(self._database, claim_id) != alert["label"]:
                self._raise("relabelled", claim_id, alert, now)
        for claim in self._spreading(now):
            last = told.get(claim["id"])
            if last and claim["authors"] < 2 * last["authors"]:
                self._run("UPDATE alerts SET seen_at = ? WHERE claim = ?", [now, last["claim"]])
            elif claims.label_of(self._database, claim["id"]) != Label.SUPPORTED:
                self._raise("doubled" if last else "started", claim["id"], last, now)

    def delete(self, post: bytes) -> None:
        """Take a post out of the alerts that wait. If its claim still spreads, another follows."""
        for waiting in self._outbox.quoting(post):
            if isinstance(event := waiting.event, ClaimEvent):
                event.data.example = None
                self._outbox.rewrite(waiting.number, event)
                self._run("DELETE FROM alerts WHERE claim = ?", [event.data.id])

    def _told(self) -> dict[str, sqlite3.Row]:
        """Return the alerts by their claims' present ids. Of two that were joined, the wider."""
        rows = self._run("SELECT * FROM alerts ORDER BY authors, claim").fetchall()
        return {to: row for row in rows if (to := queries.resolve(self._database, row["claim"]))}

    def _spreading(self, now: float) -> list[dict[str, Any]]:
        """One that may be about to join another waits, though not for models that never come."""
        ranked = claims.spreading(self._database, now, self._hours, _RANKED)["claims"]
        wide = [claim for claim in ranked if claim["authors"] >= self._least_authors]
        self._noticed = {claim["id"]: self._noticed.get(claim["id"], now) for claim in wide}
        return [c for c in wide if c["settled"] or now - self._noticed[c["id"]] > _SETTLING_SECONDS]

    def _raise(
        self, reason: ClaimReason, claim_id: str, last: sqlite3.Row | None, now: float
    ) -> None:
        claim = claims.claim(self._database, claim_id, now, self._hours) or {}
        verdict = next(queries.by_id(self._database, [claim["example"]])).verdict
        source = None
        if claim["fact_check"]:
            source = CitedSource.of(FactCheckMatch(**claim["fact_check"]))
        elif claim["quote"]:
            source = CitedSource.of(Citation(**claim["quote"]))
        data = SpreadingClaim(
            id=last["claim"] if last else claim_id,
            hours=self._hours,
            example=ExamplePost(
                key=claim["example_key"],
                claim=claim["text"],
                author=author_of(verdict),
                url=post_url(verdict),
            ),
            source=source,
            **{field: claim[field] for field in ("label", "authors", "posts", "review")},
        )
        to_double = last["authors"] if last and reason == "relabelled" else data.authors
        self._run("REPLACE INTO alerts VALUES (?, ?, ?, ?)", [data.id, data.label, to_double, now])
        event, post = ClaimEvent(reason=reason, data=data), bytes.fromhex(claim["example"])
        self._outbox.put(event, bytes.fromhex(data.id), post, first=True)
