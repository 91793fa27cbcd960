"""Settings for web evidence."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, model_validator

from factstream.evidence.web.addresses import Link, is_within
from factstream_schemas import Topics

_WIKIMEDIA_REQUESTS_PER_MINUTE = 200


def _domain(text: str) -> str:
    name = text.strip().lstrip("*.")
    link = Link.parse(name if "://" in name else f"https://{name}")
    if link is None or link.path.strip("/"):
        raise ValueError("each entry must be a domain, such as example.org, with no path")
    return link.host


def _service_url(text: str) -> str:
    try:
        parts = urlsplit(text.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or re.search(r"\s", text.strip()):
        raise ValueError("it must be an address such as http://localhost:8080, with no query")
    return parts.geturl().rstrip("/").removesuffix("/search")


def _key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("a key is made of ASCII characters, with no spaces")
    return SecretStr(text)


def _contact(text: str) -> str:
    if not re.fullmatch(r"(?=[!-'*-~]+$)(?:https?://\S+|\S+@\S+\.\w+)", text.strip()):
        raise ValueError("it must be an e-mail address or a web address, in ASCII")
    return text.strip()


Domain = Annotated[str, AfterValidator(_domain)]
ServiceUrl = Annotated[str, AfterValidator(_service_url)]
Key = Annotated[SecretStr, AfterValidator(_key)]


class WebSettings(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    web_search: Literal["serper", "searxng", "wikipedia"] | None = Field(
        None, description="Send claims to this search service for evidence. Off if not set."
    )
    web_topics: tuple[str, ...] = Field(
        (), description="The input topics whose claims a worker may send to the search service."
    )
    web_mode: Literal["snippets", "documents"] = Field(
        "snippets",
        description="What is read: the top 10 snippets, or the best 5 chunks of the top 5 "
        "documents, which Jina Reader fetches.",
    )
    context_with_web: bool = Field(
        False, description="Search the web too for a message that brings its own evidence."
    )
    serper_api_key: Key | None = Field(None, description="Serper's key. Set it by variable.")
    serper_url: ServiceUrl = Field("https://google.serper.dev", description="Serper's address.")
    searxng_url: ServiceUrl | None = Field(None, description="The address of your SearXNG.")
    wikipedia_url: ServiceUrl = Field(
        "https://en.wikipedia.org/w/api.php",
        description="The address of Wikipedia's API, or of another MediaWiki's.",
    )
    wikipedia_contact: Annotated[str, AfterValidator(_contact)] | None = Field(
        None,
        description="Your e-mail address or web page. Wikimedia requires it in each request's "
        "User-Agent.",
    )
    wikipedia_requests_per_minute: float = Field(
        180,
        gt=0,
        description="Each process's rate limit for Wikipedia's searches and articles together. "
        "Wikimedia allows 200 in all.",
    )
    jina_api_key: Key | None = Field(None, description="Jina Reader's key. Optional.")
    jina_url: ServiceUrl = Field("https://r.jina.ai", description="Jina Reader's address.")
    web_allow_domains: tuple[Domain, ...] = Field(
        (), description="Use only these domains and their subdomains."
    )
    web_deny_domains: tuple[Domain, ...] = Field(
        (), description="Never use these, besides social networks and others denied by default."
    )
    web_reference_domains: tuple[Domain, ...] = Field(
        ("wikipedia.org", "britannica.com"),
        description="Sites trusted to be current and not to copy posts. On any other site, a "
        "sentence that matches the post word for word is taken for a copy, and ignored.",
    )
    web_searches_per_day: int = Field(
        1000, ge=1, description="The spending cap: searches in a UTC day, for each usage file."
    )
    web_pages_per_day: int = Field(5000, ge=1, description="The same cap for pages read.")
    web_searches_per_message: int = Field(
        50, ge=1, description="So that one long message cannot spend the whole day's searches."
    )
    web_usage_file: Path | None = Field(
        None,
        description="Where the day's calls are counted, across restarts and processes. If not "
        "set, a file in the user's state folder.",
    )
    web_searches_per_minute: float = Field(
        120, gt=0, description="Each process's rate limit for searches, which are evenly spaced."
    )
    web_pages_per_minute: float | None = Field(
        None, gt=0, description="The same for pages. If not set, 20, or 200 with a Jina key."
    )
    web_cache_seconds: float = Field(
        3600, gt=0, description="How long search results and pages are kept in memory."
    )
    web_cache_size: int = Field(
        2000, ge=10, description="Searches kept in memory. A tenth as many pages are."
    )
    web_timeout: float = Field(40, gt=0, description="Seconds that one web request may take.")
    web_attempts: int = Field(
        3, ge=1, le=10, description="Tries of a web request before its service counts as down."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.web_search == "serper" and self.serper_api_key is None:
            raise ValueError("Serper needs a key: set FACTSTREAM_SERPER_API_KEY")
        if self.web_search == "searxng" and self.searxng_url is None:
            raise ValueError("SearXNG needs its address: set --searxng-url")
        if self.web_search is None and self.web_mode != "snippets":
            raise ValueError("--web-mode needs a search service: set --web-search")
        if self.web_search == "wikipedia":
            self._check_wikipedia()
        # Only a worker's settings have topics.
        if isinstance(self, Topics):
            self._check_topics(self.inputs)
        return self

    def _check_wikipedia(self) -> None:
        if self.web_mode != "snippets":
            raise ValueError("Wikipedia's articles are always read whole: leave out --web-mode")
        if not is_within(urlsplit(self.wikipedia_url).hostname or "", ["wikipedia.org"]):
            return
        if self.wikipedia_contact is None:
            raise ValueError(
                "Wikimedia requires a way to reach whoever runs a client: set "
                "--wikipedia-contact to your e-mail address or web page"
            )
        if self.wikipedia_requests_per_minute > _WIKIMEDIA_REQUESTS_PER_MINUTE:
            raise ValueError(
                f"Wikimedia allows {_WIKIMEDIA_REQUESTS_PER_MINUTE} requests a minute: lower "
                "--wikipedia-requests-per-minute"
            )

    def _check_topics(self, inputs: set[str]) -> None:
        choices = " or ".join(sorted(inputs))
        if unknown := set(self.web_topics) - inputs:
            raise ValueError(f"--web-topics names '{min(unknown)}', but an input is {choices}")
        if self.web_topics and not self.web_search:
            raise ValueError("--web-topics needs a search service: set --web-search")
        if self.web_search and not self.web_topics:
            raise ValueError(
                "--web-search sends claims to an outside service, so a worker must be told "
                f"whose: set --web-topics to {choices}, or both"
            )
