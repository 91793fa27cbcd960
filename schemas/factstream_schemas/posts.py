"""Who wrote a result's message, and where it can be read."""

import re

from factstream_schemas.message import Message
from factstream_schemas.results import BaseResult, web_link

_BLUESKY_POST = re.compile(r"at://([\w.:%-]+)/app\.bsky\.feed\.post/([\w.:~-]+)", re.ASCII)


def author_of(result: BaseResult | Message) -> str | None:
    author = result.metadata.get("author")
    return str(author) if type(author) in (str, int) and author != "" else None


def post_url(result: BaseResult) -> str | None:
    """Bluesky and X send no address, but it follows from the post's id."""
    if url := web_link(result.metadata.get("url")):
        return url
    if post := _BLUESKY_POST.fullmatch(result.message_id):
        return f"https://bsky.app/profile/{post[1]}/post/{post[2]}"
    if result.metadata.get("format") == "x" and re.fullmatch("[0-9]+", result.message_id):
        return f"https://x.com/i/web/status/{result.message_id}"
    return None
