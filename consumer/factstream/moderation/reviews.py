"""Which reviews are in force, given the records of the reviews topic.

A review stays when its message is checked or sent again with the same text. A review of one message
ends when that message is edited or deleted, and a delete also takes the text out of its records. A
withdrawal brings back the machine's verdict and correction. Without `--sentence`, a stricter label
goes to all the sentences that gave the message its label.

A sentence is a copy of a reviewed claim if it is close in meaning and its author asserts it. If the
model is unsure, or the label is not `refuted`, it must also say no more than the claim. A message's
own review outranks that of its claim, and an answer with its own context takes no claim review that
was made on another message. A sentence with the reason `ambiguous_reference` can be reviewed only
as a message. `--all-copies` searches the verdicts topic, so limit it with `--since` on a large one.

If another reviewer's review is in force, the command exits with 1, unless `--replaces` names it. Of
two reviews that arrive at once, the first counts and the other is kept as `refused`. If Kafka fails
during a review, submit it again, which adds no second one.

The reviews topic has one partition. If you create it yourself, set `cleanup.policy=compact`, and
set `segment.ms` and `max.compaction.lag.ms` to a day, so that erased reviews go soon. A worker that
loses the topic pauses. One that may read it but not create it runs without reviews until it exists.
One that may not read it does not start, since Kafka then hides even whether it exists.

Exported ClaimReview is rated `False`, `Unproven`, `True` or `Not a factual claim`. An exported
answer's prompt and context are read from its input topic, and it is left out if they have expired.
"""

from collections.abc import Iterable
from datetime import datetime

from factstream_schemas import Review, Scope


class Reviews:
    """A subject's history is a chain, in which each record names the one that it replaces.

    Only a tie between two records depends on the log's order, so compaction changes nothing.
    """

    def __init__(self) -> None:
        self.revision = 0
        """Changes whenever the reviews may have."""
        self.as_of: datetime | None = None
        """The time of the latest one that was ever read."""
        self._records: dict[str, Review] = {}
        self._subjects: dict[str, dict[str, Review]] = {}
        self._heads: dict[str, Review] = {}
        self._claims: dict[str, Review] = {}

    def update(self, records: Iterable[tuple[str, Review | None]], *, is_whole: bool) -> None:
        """Take in records by key, in the log's order. None erases one."""
        if is_whole:
            self._records, self._subjects, self._heads, self._claims = {}, {}, {}, {}
        changed = set()
        for key, review in records:
            if review:
                self._records[key] = self._subjects.setdefault(review.subject, {})[key] = review
                self.as_of = max(self.as_of or review.reviewed_at, review.reviewed_at)
            elif review := self._records.pop(key, None):
                del self._subjects[review.subject][key]
            changed |= {review.subject} if review else set()
        for subject in changed:
            self._heads.pop(subject, None)
            self._claims.pop(subject, None)
            for head in self._chain(subject)[-1:]:
                self._heads[subject] = head
                if head.scope == "claim" and not head.ended:
                    self._claims[subject] = head
        self.revision += is_whole or bool(changed)

    def get(self, review_id: str) -> Review | None:
        if review := self._records.get(review_id):
            return next(r for r in self.history(review.subject) if r.id == review_id)
        return None

    def last(self, subject: str) -> Review | None:
        """Return the record that the next one must replace."""
        return self._heads.get(subject)

    def current(self, subject: str) -> Review | None:
        """Return the review that is in force."""
        last = self.last(subject)
        return None if last is None or last.ended else last

    def in_force(self, scope: Scope | None = None) -> list[Review]:
        """Oldest first."""
        heads = self._claims if scope == "claim" else self._heads
        found = (r for r in heads.values() if not r.ended and scope in (None, r.scope))
        return sorted(found, key=_time)

    def history(self, subject: str) -> list[Review]:
        """Oldest first. One that lost to another reviewer's is marked `refused`."""
        counted = {review.id for review in self._chain(subject)}
        return [
            review if review.id in counted else review.model_copy(update={"refused": True})
            for review in sorted(self._subjects.get(subject, {}).values(), key=_time)
        ]

    def all(self) -> list[Review]:
        return sorted((r for subject in self._subjects for r in self.history(subject)), key=_time)

    def written_before(self, review: Review) -> set[str]:
        """Return the ids that are earlier in the log."""
        ids = list(self._records)
        return set(ids[: ids.index(review.id)])

    def _chain(self, subject: str) -> list[Review]:
        successors: dict[str | None, Review] = {}
        for review in self._subjects.get(subject, {}).values():
            if not review.refused:
                successors.setdefault(review.replaces, review)
        chain: list[Review] = []
        while successor := successors.pop(chain[-1].id if chain else None, None):
            chain.append(successor)
        return chain


def _time(review: Review) -> tuple[datetime, str]:
    return review.reviewed_at, review.id
