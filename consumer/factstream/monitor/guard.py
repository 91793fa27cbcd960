"""Decides who may ask, and tells browsers to keep other sites out."""

import ipaddress
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import regex
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from factstream.monitor.problems import Refusal, explain
from factstream.monitor.settings import AccessSettings
from factstream.monitor.visitors import Visitor
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
}
_HOST = regex.compile(r"(?:\[(?P<name>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+?)\.?)(?::\d+)?")

Probes = Mapping[str, Callable[[], str | None]]
"""By path, what says why a health check fails. Anybody may ask, so it must tell no secret."""


@dataclass(frozen=True)
class Rules:
    identify: Callable[[HTTPConnection], Visitor]
    probes: Probes
    public: Collection[str] = ()
    """Paths that need no credential, because they hold no data."""
    pages: Collection[str] = ("/",)
    """Paths that another site may link to. They hold no data until their own script asks."""


def guarded_app(routes: Sequence[Route], settings: AccessSettings, rules: Rules) -> ASGIApp:
    """A route finds who asks in `request.user`. Under /api, only a reviewer gets past GET."""
    failures = (Refusal, ValidationError, HTTPException, ClientDisconnect, Exception)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, explain))
    app.router.redirect_slashes = False
    return _Guard(app, settings, rules)


class _Guard:
    def __init__(self, app: ASGIApp, settings: AccessSettings, rules: Rules) -> None:
        self._app = app
        self._rules = rules
        self._names = {"localhost", settings.address.host.lower(), *settings.monitor_hostnames}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._answerer(scope)(scope, receive, send_with_headers)

    def _answerer(self, scope: Scope) -> ASGIApp:
        if probe := self._rules.probes.get(scope["path"]):
            problem = probe()
            return PlainTextResponse(f"{problem or 'ok'}\n", 503 if problem else 200)
        headers = Headers(scope=scope)
        if not self._is_our_name(headers.get("host", "")):
            advice = "To use this name, add it to --monitor-hostnames."
            return Refusal(403, "unknown_host", f"The Host header is not ours. {advice}").response
        if _is_from_another_site(headers, is_page=scope["path"] in self._rules.pages):
            return Refusal(403, "cross_site", "Other sites may not use this server.").response
        if scope["path"] in self._rules.public:
            return self._app
        try:
            scope["user"] = self._rules.identify(HTTPConnection(scope))
        except FactstreamError as error:
            logger.error("Cannot tell who is asking: %s", error)
            cause = "The reviewers file cannot be read. The monitor's log says why."
            return Refusal(500, "server_error", cause).response
        return _refusal(scope["user"], scope) or self._app

    def _is_our_name(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but not a bare address."""
        if not (match := _HOST.fullmatch(host.lower())):
            return False
        try:
            ipaddress.ip_address(match["name"])
        except ValueError:
            return match["name"] in self._names
        return True


def _refusal(visitor: Visitor, scope: Scope) -> ASGIApp | None:
    is_change = scope["path"].startswith("/api/") and scope["method"] not in ("GET", "HEAD")
    if is_change and not visitor.reviewer:
        advice = "Sign in with the link that `factstream reviewers add NAME` prints."
        return Refusal(403, "not_a_reviewer", f"Only a reviewer may do this. {advice}").response
    if not visitor.may_read:
        advice = "Send the token as a Bearer token, or as the password of any user."
        challenge = {"WWW-Authenticate": 'Basic realm="factstream monitor"'}
        return Refusal(401, "unauthorized", advice, challenge).response
    return None


def _is_from_another_site(headers: Headers, *, is_page: bool) -> bool:
    origin = headers.get("origin")
    if origin is not None and origin.partition("://")[2].lower() != headers["host"].lower():
        return True
    follows_link = is_page and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not follows_link
