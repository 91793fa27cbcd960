"""Reviews, which outrank the machine's verdicts and last; rechecks; and erasing."""

from factstream.moderation.decisions import Decision, ReviewConflict, ReviewError
from factstream.moderation.moderation import Erased, Moderation, Outcome
from factstream.moderation.posts import Post
from factstream.moderation.reviews import Reviews

__all__ = [
    "Decision",
    "Erased",
    "Moderation",
    "Outcome",
    "Post",
    "ReviewConflict",
    "ReviewError",
    "Reviews",
]
