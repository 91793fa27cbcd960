"""Turns the changes in a message's current result into its case's events. The caller commits."""

import sqlite3
from typing import NamedTuple, Self

from factstream.monitor.queries import StoredMessage
from factstream.notify.outbox import Outbox
from factstream.runtime.digests import digest
from factstream_schemas import Deletion, Label, result_key
from factstream_schemas.events import Case, CaseEvent, CaseEventType, CaseReason


class _Hashes(NamedTuple):
    whole: bytes
    text: bytes
    review: bytes
    verdict: bytes

    @classmethod
    def of(cls, case: Case, text: str) -> Self:
        # A recheck that finds the same, or a new count of likes, is no news.
        whole = case.model_dump_json(exclude={"verdict_id", "metadata", "created_at"})
        review = case.review.model_dump_json() if case.review else ""
        return cls(*map(digest, [whole, text, review, case.verdict_id or ""]))

    def reason_since(self, before: Self) -> CaseReason:
        if self.text != before.text:
            return "edited"
        if self.review != before.review:
            return "reviewed"
        return "corrected" if self.verdict == before.verdict else "rechecked"


class Cases:
    def __init__(self, database: sqlite3.Connection, outbox: Outbox) -> None:
        self._run = database.execute
        self._outbox = outbox

    def compare(self, message: StoredMessage) -> None:
        """Queue an event if the receiver was last told something else."""
        post, verdict = bytes.fromhex(message.id), message.verdict
        is_refuted = verdict.label is Label.REFUTED
        row = self._run("SELECT whole, text, review, verdict FROM cases WHERE post = ?", [post])
        before = next(map(_Hashes._make, row), None)
        if not (before or is_refuted):
            return
        case = Case.of(verdict, message.correction)
        now = _Hashes.of(case, verdict.text)
        if is_refuted:
            self._run("REPLACE INTO cases VALUES (?, ?, ?, ?, ?)", [post, *now])
        else:
            self._close(post)
        if not before:
            # A reviewer may have supported one claim in it, while the checker refutes another.
            is_reviewers = case.review and case.review.label is Label.REFUTED
            self._put("case.opened", "reviewed" if is_reviewers else "checked", case, post)
        elif now.whole != before.whole:
            kind: CaseEventType = "case.updated" if is_refuted else "case.withdrawn"
            self._put(kind, now.reason_since(before), case, post)

    def delete(self, deletion: Deletion) -> None:
        """Its events that wait give way to one with no text. One of them may have arrived."""
        case = Case(key=result_key(deletion), message_id=deletion.message_id)
        post = digest(case.key)
        waiting = [w for w in self._outbox.quoting(post) if isinstance(w.event, CaseEvent)]
        self._outbox.remove(*waiting)
        if self._close(post) or waiting:
            self._put("case.withdrawn", "deleted", case, post)

    def _close(self, post: bytes) -> bool:
        return self._run("DELETE FROM cases WHERE post = ?", [post]).rowcount > 0

    def _put(self, kind: CaseEventType, reason: CaseReason, case: Case, post: bytes) -> None:
        event = CaseEvent(type=kind, reason=reason, data=case)
        self._outbox.put(event, subject=post, post=None if reason == "deleted" else post)
