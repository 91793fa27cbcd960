"""The reviews in force, as labelled cases and as fact-checks."""

from collections.abc import Iterator, Mapping
from typing import Any

from factstream.moderation.overlay import RATINGS
from factstream.moderation.reviews import Reviews
from factstream_schemas import Message, Review


def eval_cases(
    reviews: Reviews, messages: Mapping[str, Message] | None = None
) -> Iterator[dict[str, Any]]:
    """Yield the lines of a `cases.jsonl`. `messages` are the inputs, by their review's id.

    An answer that was checked against its own context is left out if that is not at hand.
    """
    for review in reviews.in_force():
        message = (messages or {}).get(review.id)
        if review.scope == "message" and review.has_context and not message:
            continue
        own = {"prompt", "history", "evidence"}
        about = {"reviewer", "note", "url", "machine_label"}
        yield {
            "id": review.subject,
            "text": review.text,
            **review.model_dump(include={"created_at"}, exclude_none=True),
            **(message.model_dump(include=own, exclude_none=True) if message else {}),
            "accept": [review.label.value],  # The one field that can hold every label.
            "metadata": review.model_dump(mode="json", include=about),
        }


def claim_reviews(reviews: Reviews) -> list[dict[str, Any]]:
    """Return schema.org's ClaimReview, in JSON-LD. It names no post and no author of one."""
    return list(map(_claim_review, reviews.in_force("claim")))


def _claim_review(review: Review) -> dict[str, Any]:
    rating = {"@type": "Rating", "alternateName": RATINGS[review.label]}
    return {
        "@context": "https://schema.org",
        "@type": "ClaimReview",
        "identifier": review.id,
        "name": f"Review by {review.reviewer}",
        "claimReviewed": review.text,
        "reviewRating": rating | ({"ratingExplanation": review.note} if review.note else {}),
        "author": {"@type": "Person", "name": review.reviewer},
        "datePublished": review.reviewed_at.date().isoformat(),
        **({"url": review.url} if review.url else {}),
    }
