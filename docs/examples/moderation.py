"""Turns verdicts and corrections into actions on a review queue, printed as JSON Lines.

    python docs/examples/moderation.py HOST:PORT reviews.db

An action sets the whole state of one review, so it does no harm to carry it out twice.
It needs only the light client. `factstream notify` does the same for a webhook.
"""

import asyncio
import json
import sqlite3
import sys
from collections.abc import Callable
from typing import Any

from factstream_producers import KafkaSettings, read_outputs
from factstream_schemas import (
    Correction,
    DeadLetter,
    Deletion,
    Label,
    LatestResults,
    Topics,
    Verdict,
    Version,
    parse_output,
    result_key,
    to_json,
)
from factstream_schemas.events import Case

Action = dict[str, Any]


class ReviewQueue:
    """Keeps each message's newest results, so that a restart or a replay repeats no action."""

    def __init__(self, database: str, act: Callable[[Action], None]) -> None:
        self._act = act
        self._db = sqlite3.connect(database)
        self._db.execute("CREATE TABLE IF NOT EXISTS results (key, record, UNIQUE(key, record))")

    def apply(self, result: Verdict | Correction | Deletion) -> None:
        key = result_key(result)
        with self._db:  # Committed after the action, so that a crash repeats it and loses none.
            before = self._review(key)
            row = (key, to_json(result))
            self._db.execute("INSERT OR IGNORE INTO results (key, record) VALUES (?, ?)", row)
            if (after := self._review(key)) != before:
                action = "withdraw" if after is None else "open" if before is None else "update"
                self._act({"action": action, "key": key, **(after or {})})

    def _review(self, key: str) -> Action | None:
        """Return what a moderator should see now, and forget the texts that it replaces."""
        latest, versions, newest = LatestResults(), {}, []
        rows = "SELECT rowid, record FROM results WHERE key = ? ORDER BY rowid"
        for row, record in self._db.execute(rows, (key,)).fetchall():
            result = parse_output(record)
            if not isinstance(result, DeadLetter):
                latest.apply(result)
                versions[row] = Version.of(result)
                newest += [] if isinstance(result, Correction) else [versions[row]]
        for row, version in versions.items():
            if any(other.is_newer(version) for other in newest):
                self._db.execute("DELETE FROM results WHERE rowid = ?", (row,))

        verdict, correction = latest.verdict(key), latest.correction(key)
        if verdict is None or verdict.label is not Label.REFUTED:
            return None
        case = Case.of(verdict, correction)
        return {
            "text": case.text,
            "false_sentences": [
                {"text": sentence.text, "quotes": [source.quote for source in sentence.sources]}
                for sentence in case.false_sentences
            ],
            "suggestion": case.suggestion,
        }

    def close(self) -> None:
        self._db.close()


def print_action(action: Action) -> None:
    """Call your moderation system here."""
    print(json.dumps(action), flush=True)


async def moderate(kafka: KafkaSettings, topics: Topics, queue: ReviewQueue) -> None:
    async for result in read_outputs(kafka, topics.results, follow=True):
        if not isinstance(result, DeadLetter):
            queue.apply(result)


if __name__ == "__main__":
    _, servers, database = sys.argv
    reviews = ReviewQueue(database, print_action)
    asyncio.run(moderate(KafkaSettings(bootstrap_servers=servers), Topics(), reviews))
