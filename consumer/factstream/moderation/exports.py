"""The reviews in force, as labelled cases and as fact-checks."""

from collections.abc import Iterator
from typing import Any

from factstream.moderation.overlay import RATINGS
from factstream.moderation.reviews import Reviews
from factstream_schemas import Review


def eval_cases(reviews: Reviews) -> Iterator[dict[str, Any]]:
    """Yield the lines of a `cases.jsonl`. `accept` is the one field that can hold every label."""
    for review in reviews.in_force():
        about = review.model_dump(mode="json", include={"reviewer", "note", "url", "machine_label"})
        yield {
            "id": review.subject,
            "text": review.text,
            "accept": [review.label.value],
            "metadata": about,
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
