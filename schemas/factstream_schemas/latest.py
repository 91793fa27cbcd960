"""The rule by which a reader of the result topics knows each message's current result."""

from collections.abc import Iterator

from factstream_schemas.results import BaseResult, Correction, Deletion, Verdict
from factstream_schemas.topics import result_key


class LatestResults:
    """Upserts by key, and keeps the highest `source.offset`; at equal offsets, the later record.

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
            if _offset(result) >= _offset(corrections.get(result.verdict_id)):
                corrections[result.verdict_id] = result
        elif _offset(result) >= _offset(self._newest.get(key)):
            self._newest[key] = result

        newest = self._newest.get(key)
        if still_possible := {
            verdict_id: correction
            for verdict_id, correction in corrections.items()
            if newest is None or verdict_id == newest.id or _offset(correction) >= _offset(newest)
        }:
            self._corrections[key] = still_possible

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


def _offset(result: BaseResult | None) -> int:
    return result.source.offset if result and result.source else -1
