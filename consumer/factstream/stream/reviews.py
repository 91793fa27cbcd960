"""What the worker needs of people's reviews. `factstream.moderation` provides it."""

from typing import Protocol

from factstream_schemas import Deletion, Verdict

REVIEWS = "reviews"
"""The dependency's name."""


class Reviews(Protocol):
    async def apply(self, verdict: Verdict) -> Verdict:
        """Return the verdict as the reviews leave it. Raises DependencyDown if they are unknown."""

    async def settle(self, published: Verdict) -> Verdict:
        """The same, with every review that was written before this call."""

    async def end_if_changed(self, result: Verdict | Deletion) -> None:
        """Record that an edit or a delete has ended the message's review."""


class NoReviews:
    async def apply(self, verdict: Verdict) -> Verdict:
        return verdict

    async def settle(self, published: Verdict) -> Verdict:
        return published

    async def end_if_changed(self, result: Verdict | Deletion) -> None:
        pass
