"""What is remembered of feeds and sitemaps, where every machine that builds can find it."""

from contextlib import suppress

from pydantic import ValidationError

from factstream.evidence.feeds.state import SourceState
from factstream.evidence.opensearch.client import Client, NoSuchIndex
from factstream.evidence.opensearch.rows import scan
from factstream.runtime.errors import FactstreamError

SUFFIX = ".factstream-feeds"
"""It is an index of its own, which workers need not read: a feed's links may hold its key."""

_DEFINITION = {"mappings": {"dynamic": False, "properties": {"key": {"type": "keyword"}}}}


class StateIndex:
    def __init__(self, client: Client) -> None:
        self._client = client

    def keys(self) -> set[str]:
        with suppress(NoSuchIndex):
            rows = scan(self._client.search, {"match_all": {}}, {"key": "asc"}, ["key"])
            return {row["_id"] for row in rows}
        return set()

    def read(self, key: str) -> SourceState:
        try:
            if (answer := self._client.call("GET", f"/_doc/{key}"))["found"]:
                return SourceState.model_validate_json(answer["_source"]["state"])
        except NoSuchIndex:
            pass
        except (KeyError, ValidationError):
            raise FactstreamError(
                f"{self._client.address} is damaged, or has the format of a later factstream."
            ) from None
        return SourceState()

    def write(self, key: str, state: SourceState) -> None:
        self._client.create(_DEFINITION)
        body = {"key": key, "state": state.model_dump_json()}
        self._client.call("PUT", f"/_doc/{key}", body, refresh=True)
