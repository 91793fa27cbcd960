"""The rule by which a reader of the result topics knows each message's current result.

Of two results with the same key, keep the one that the first fitting rule names:

1. If they are of the same input record and either verdict has a `review`, keep the higher
   `reviews_as_of`, where null is the lowest, or else the later one. A deletion outranks both.
2. If they are of the same record otherwise, keep one that does not only report a worker's failure,
   then the higher `checked_at`, then the later one.
3. If their inputs share `source.partition` and `source_topic_id`, keep the higher `source.offset`.
   A missing topic id equals any.
4. If both have a `source_timestamp`, keep the higher one. At equal times keep a deletion, then a
   verdict that is not `refuted`, then the higher offset.
5. Otherwise keep one whose `source_timestamp` is after the other's `checked_at`, or else the higher
   offset.

A correction applies only while its `verdict_id` is the current verdict's `id`. In Python,
`Version.of(new).replaces(Version.of(old))` makes the comparison for a store of your own.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from factstream_schemas.dead_letter import DeadLetterReason
from factstream_schemas.results import Correction, Deletion, Label, Verdict
from factstream_schemas.topics import result_key

_FALLBACK_REASONS = {*DeadLetterReason, "too_old", "corrector_failed", "superseded"}


class Version(NamedTuple):
    """Which input a result was made from, and all else that ranks it among a message's results."""

    offset: int
    partition: int | None = None
    topic_id: str | None = None
    timestamp: int | None = None
    checked_at: int | None = None
    """In milliseconds, like the input's `timestamp`."""
    leniency: int = 0
    """Decides between inputs of one millisecond: 2 for a deletion, 0 for an accusation, else 1."""
    is_fallback: bool = False
    """It only says that the check or the correction did not come about."""
    is_reviewed: bool = False
    reviews_as_of: float = 0
    """In seconds: the time of the latest review that its publisher had read."""

    @classmethod
    def of(cls, result: Verdict | Correction | Deletion) -> Self:
        leniency, is_fallback, is_reviewed, reviews_as_of = 2, False, False, 0.0
        if isinstance(result, Correction):
            leniency, is_fallback = 0, result.reason in _FALLBACK_REASONS
        elif isinstance(result, Verdict):
            leniency = int(result.label is not Label.REFUTED)
            reasons = {sentence.reason for sentence in result.sentences} or {None}
            is_fallback = result.label is Label.UNCHECKED and reasons <= _FALLBACK_REASONS
            is_reviewed = result.review is not None
            as_of = result.reviews_as_of or (result.review and result.review.reviewed_at)
            reviews_as_of = as_of.timestamp() if as_of else 0
        return cls(
            result.source.offset if result.source else -1,
            result.source.partition if result.source else None,
            result.source_topic_id,
            result.source_timestamp,
            int(result.checked_at.timestamp() * 1000),
            leniency,
            is_fallback,
            is_reviewed,
            reviews_as_of,
        )

    def shares_log(self, other: Self) -> bool:
        """Say whether both inputs were in one partition of one topic, as far as is known."""
        return _may_equal(self.partition, other.partition) and _may_equal(
            self.topic_id, other.topic_id
        )

    def shares_input(self, other: Self) -> bool:
        return self.offset == other.offset and self.shares_log(other)

    def is_newer(self, other: Self) -> bool:
        """Offsets order the inputs of one log, and timestamps those of two."""
        if not self.shares_log(other):
            if self.timestamp is not None and other.timestamp is not None:
                return self._across_logs() > other._across_logs()
            if self._came_after_check(other) != other._came_after_check(self):
                return self._came_after_check(other)
        return self.offset > other.offset

    def replaces(self, other: Self) -> bool:
        """Say whether this result, arriving later, takes the other's place."""
        if self.shares_input(other):
            # Only a verdict from one who has read a review can undo it.
            if self.is_reviewed or other.is_reviewed:
                if 2 in (self.leniency, other.leniency):
                    return self.leniency == 2
                return self.reviews_as_of >= other.reviews_as_of
            if self.is_fallback != other.is_fallback:
                return other.is_fallback
            # A frozen worker's verdict can arrive after its successor's, and has no correction.
            return (self.checked_at or 0) >= (other.checked_at or 0)
        return not other.is_newer(self)

    def _across_logs(self) -> tuple[Any, ...]:
        return self.timestamp, self.leniency, self.offset, self.partition or 0, self.topic_id or ""

    def _came_after_check(self, other: Self) -> bool:
        return (
            self.timestamp is not None
            and other.checked_at is not None
            and self.timestamp > other.checked_at
        )


def _may_equal(one: object, other: object) -> bool:
    return one is None or other is None or one == other


class LatestResults:
    """Upserts by key, and keeps the result of the newest input, as `Version` ranks them.

    Log order is not enough: a frozen worker can publish after the one that replaced it.
    Deletions are remembered, so that a late verdict cannot revive a deleted message.
    """

    def __init__(self) -> None:
        self._newest: dict[str, Verdict | Deletion] = {}
        # By key and verdict id. The topics are read apart, so a correction can come first.
        self._corrections: dict[str, dict[str, Correction]] = {}

    def apply(self, result: Verdict | Correction | Deletion) -> None:
        """Take in a record from either result topic, in any order, any number of times."""
        key = result_key(result)
        corrections = self._corrections.pop(key, {})
        if isinstance(result, Correction):
            held = corrections.get(result.verdict_id)
            if self._may_apply(key, result) and _replaces(result, held):
                corrections[result.verdict_id] = result
        elif _replaces(result, self._newest.get(key)):
            self._newest[key] = result
            corrections = {name: c for name, c in corrections.items() if self._may_apply(key, c)}
        if corrections:
            self._corrections[key] = corrections

    def verdict(self, key: str) -> Verdict | None:
        """Return the current verdict, or None if there is none or the message was deleted."""
        newest = self._newest.get(key)
        return newest if isinstance(newest, Verdict) else None

    def correction(self, key: str) -> Correction | None:
        """Return the correction of the current verdict, if it has arrived."""
        verdict = self.verdict(key)
        return self._corrections.get(key, {}).get(verdict.id) if verdict else None

    def __iter__(self) -> Iterator[str]:
        """Yield the keys that have a current verdict."""
        return (key for key in self._newest if self.verdict(key))

    def _may_apply(self, key: str, correction: Correction) -> bool:
        """Say whether its verdict is the current one, or may yet become it."""
        newest = self._newest.get(key)
        if newest is None or newest.id == correction.verdict_id:
            return True
        return not Version.of(newest).is_newer(Version.of(correction))


def _replaces(
    result: Verdict | Correction | Deletion, held: Verdict | Correction | Deletion | None
) -> bool:
    return held is None or Version.of(result).replaces(Version.of(held))
