"""Which Jetstream to read, and which of its posts to keep."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, field_validator
from websockets.exceptions import InvalidURI
from websockets.uri import parse_uri

from factstream_schemas import Message


class JetstreamSettings(BaseModel):
    jetstream_url: str = Field(
        "wss://jetstream2.us-east.bsky.network/subscribe",
        description="The Jetstream to read. A path under /xrpc/ speaks its second wire format.",
    )
    keywords: tuple[Annotated[str, Field(pattern=r"\S")], ...] = Field(
        (), description="Keep only the live posts that have one of these words or phrases."
    )
    languages: tuple[Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-\w+)*$")], ...] = Field(
        (), description="Keep only the live posts tagged with one of these, such as en, or none."
    )
    cursor_file: Path = Field(
        Path("jetstream-cursor.json"), description="Where the live feed's position is saved."
    )

    @field_validator("jetstream_url")
    @classmethod
    def _is_websocket(cls, url: str) -> str:
        try:
            parse_uri(url)
        except (InvalidURI, ValueError):
            raise ValueError("it is not an address that starts with ws:// or wss://") from None
        return url

    def wants(self, post: Message) -> bool:
        return self._has_keyword(post.text) and self._has_language(post.metadata.get("languages"))

    def _has_keyword(self, text: str) -> bool:
        return not self.keywords or self._keyword_pattern.search(text.casefold()) is not None

    def _has_language(self, tags: object) -> bool:
        if not (self.languages and tags and isinstance(tags, list)):
            return True
        wanted = tuple(f"{language.lower()}-" for language in self.languages)
        return any(f"{tag}-".lower().startswith(wanted) for tag in tags)

    @cached_property
    def _keyword_pattern(self) -> re.Pattern[str]:
        phrases = (r"\s+".join(map(re.escape, word.casefold().split())) for word in self.keywords)
        return re.compile(rf"(?<!\w)(?:{'|'.join(phrases)})(?!\w)")
