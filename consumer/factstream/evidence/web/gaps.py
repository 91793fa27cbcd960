"""The ways in which the web can go unsearched while its services are up."""

from enum import StrEnum


class GapReason(StrEnum):
    """Each is a `reason` in results. Where a claim has several, the first listed is given."""

    CAP_REACHED = "web_cap_reached"
    CREDIT_EXHAUSTED = "web_credit_exhausted"
    MESSAGE_LIMIT = "web_message_limit"
    SEARCH_FAILED = "web_search_failed"
    PAGES_UNREADABLE = "web_pages_unreadable"
    SOME_PAGES_UNREADABLE = "some_pages_unreadable"


class NotLookedUp(Exception):
    """One search or page cannot be had, and waiting would not help. It is never cached."""

    def __init__(self, gap: GapReason) -> None:
        super().__init__(gap)
        self.gap = gap
