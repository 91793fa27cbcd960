"""Shows a service's address without the parts that may be secret."""

import re
from urllib.parse import unquote, urlsplit

HIDDEN = "***"
# A gateway's key or a tenant's id can be any part of a path, so only the usual words are shown.
_USUAL_SEGMENT = re.compile(
    r"(?i)|v\d{1,2}(?:\.\d|alpha|beta)?|api|openai|chat|completions|search|oauth2?|token|subscribe"
    r"|w|(?:api|index|feeds?|rss|atom|news|data|sitemap(?:[_-](?:index|news))?)"
    r"(?:\.(?:php|xml|rss|atom|json))?(?:\.gz)?"
)
# A shorter value, such as an API's version, would be found everywhere.
_MIN_SECRET_CHARACTERS = 8


def shown_url(address: str) -> str:
    url = urlsplit(address)
    login, _, host = url.netloc.rpartition("@")
    segments = (s if _USUAL_SEGMENT.fullmatch(s) else HIDDEN for s in url.path.split("/"))
    return url._replace(
        netloc=f"{HIDDEN}@{host}" if login else host,
        path="/".join(segments),
        query=url.query and HIDDEN,
        fragment=url.fragment and HIDDEN,
    ).geturl()


def with_shown_urls(text: str) -> str:
    """For an error that quotes what a user typed, which may be a malformed address."""

    def shown(found: re.Match[str]) -> str:
        # A password may hold a slash or a bracket that was not escaped.
        address = re.sub(r"://.*@", f"://{HIDDEN}@", found[0])
        try:
            return shown_url(address)
        except ValueError:
            return HIDDEN

    return re.sub(r"\b\w+://\S*[^\s'\"]", shown, text)


def secrets_in(address: str) -> set[str]:
    """Return what `shown_url` hides, in each form in which an error may quote it."""
    url = urlsplit(address)
    hidden = [segment for segment in url.path.split("/") if not _USUAL_SEGMENT.fullmatch(segment)]
    values = [pair.partition("=")[2] for pair in url.query.split("&")]
    parts = [url.password or url.username or "", url.query, url.fragment]
    parts += [part for part in (*hidden, *values) if len(part) >= _MIN_SECRET_CHARACTERS]
    if any(len(segment) < _MIN_SECRET_CHARACTERS for segment in hidden):
        parts.append(url.path.rstrip("/"))
    return {form for part in parts if part for form in (part, unquote(part))}


def redacted(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets - {""}, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text
