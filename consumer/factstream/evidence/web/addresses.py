"""Reads web addresses: their hosts, whether they are public, and those that a message holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote, urlsplit

import idna
import regex

from factstream_schemas import Message

_MAX_URL_CHARACTERS = 2000
_HOST = regex.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")
# Parsers disagree on these, so the reader could end up at another host than we checked.
_AMBIGUOUS = regex.compile(r"(?i)[\\\p{Cc}\p{Cs}]|/(?:\.|%2e){1,2}(?:[/?#]|$)")
_PUBLIC_ENDING = regex.compile(
    r"\.(?!(?:localhost|localdomain|local|internal|intranet|private|lan|home|corp|arpa|onion|svc"
    r"|test|invalid)$)(?:[a-z]{2,}|xn--[a-z0-9-]+)$"
)
_NAME = r"[\p{L}\p{N}_-]"
NAMED_HOST = regex.compile(
    rf"(?<!{_NAME})(?:{_NAME}{{1,63}}+[.。．｡]){{1,10}}\p{{L}}{_NAME}{{1,62}}"
)


def host_name(text: str) -> str | None:
    """Return the one spelling of a host: lower case, ASCII, with no final dot."""
    try:
        name = text.lower() if text.isascii() else idna.encode(text, uts46=True).decode()
    except UnicodeError:
        return None
    name = name.rstrip(".")
    return name if _HOST.fullmatch(name) else None


def is_within(host: str, domains: Iterable[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


@dataclass(frozen=True)
class Link:
    url: str
    """With its host's one spelling, and no user name, password or fragment."""
    host: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return None unless it is a plain http or https address."""
        if len(text) > _MAX_URL_CHARACTERS or _AMBIGUOUS.search(text):
            return None
        try:
            parts = urlsplit(text.strip().replace(" ", "%20"))
            port = f":{parts.port}" if parts.port else ""
        except ValueError:
            return None
        host = host_name(parts.hostname or "")
        if host is None or parts.scheme not in ("http", "https"):
            return None
        return cls(parts._replace(netloc=host + port, fragment="").geturl(), host, parts.path)

    @property
    def is_public(self) -> bool:
        """An IP address never is: it has too many spellings, and no source goes by one."""
        return bool(_PUBLIC_ENDING.search(self.host))

    @property
    def page(self) -> tuple[str, str]:
        """What the addresses of one page share, whatever their scheme or tracking parameters."""
        return _site(self.host), unquote(self.path).rstrip("/").casefold()


class MessageAddresses:
    """The post's own address, and every site that the message names."""

    def __init__(self, message: Message) -> None:
        own = [message.id, message.metadata.get("url"), message.metadata.get("uri")]
        names = [name for name in own if isinstance(name, str)]
        self._pages = {link.page for name in names if (link := Link.parse(name))}
        # Each Bluesky client shows the post under its own host, and the author under either name.
        self._endings = tuple(
            f"/post/{name.rpartition('/')[2].casefold()}"
            for name in names
            if name.startswith("at://")
        )
        self._sites = {
            _site(host)
            for text in _strings(message.model_dump())
            for name in NAMED_HOST.findall(unquote(text))
            if (host := host_name(name))
        }

    def is_own(self, link: Link) -> bool:
        return link.page in self._pages or link.page[1].endswith(self._endings)

    def names_site_of(self, link: Link) -> bool:
        return is_within(link.host, self._sites)


def _site(host: str) -> str:
    return regex.sub(r"^(?:www|m|mobile|amp)\.(?=.*\.)", "", host)


def _strings(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text
            case dict(table):
                waiting += table.values()
            case list(items):
                waiting += items
