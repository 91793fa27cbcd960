"""The address of an index in OpenSearch."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

# A path has made one slash of the two. A name is never a pattern, nor a list of indexes.
_ADDRESS = re.compile(
    r"(?P<scheme>(?i:https?))://?(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[0-9a-fA-F:.]+\])(?::(?P<port>\d{1,5}))?"
    r"/(?P<name>[a-z0-9][a-z0-9._-]{0,199})/?",
    re.ASCII,
)
# Taken for a folder, one without its scheme would be created and shown with its login.
_MEANT_AS_ADDRESS = re.compile(
    r"\s*(?:https?:/|[a-z][\w+.-]+://|(?:https?/+)?(?:[^/:]+:.*@)?[\w.-]+:\d{3,5}/)", re.IGNORECASE
)


@dataclass(frozen=True)
class IndexAddress:
    """It is never shown with its login."""

    server: str
    name: str
    login: tuple[str, str] | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.server}/{self.name}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return None for a folder's name. Its ValueError does not quote the text."""
        if not _MEANT_AS_ADDRESS.match(text):
            return None
        found = _ADDRESS.fullmatch(text.strip())
        if found is None or int(found["port"] or 0) > 65_535:
            raise ValueError(
                "an index in OpenSearch is http(s)://HOST:PORT/NAME. NAME has lower-case letters "
                "and digits, and may have - _ and . after the first"
            )
        port = f":{found['port']}" if found["port"] else ""
        login = (
            (unquote(found["user"]), unquote(found["password"] or "")) if found["user"] else None
        )
        return cls(f"{found['scheme'].lower()}://{found['host']}{port}", found["name"], login)
