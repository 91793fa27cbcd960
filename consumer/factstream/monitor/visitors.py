"""Tells from a request's credentials who is asking."""

import base64
import hmac
from dataclasses import dataclass

from pydantic import SecretStr
from starlette.requests import HTTPConnection

from factstream.monitor.reviewers import Reviewers, is_name
from factstream.monitor.settings import AccessSettings, MonitorPageSettings

KEY_HEADER = "X-Reviewer-Key"
"""The page's own, which leaves `Authorization` to the browser and to any proxy."""
PROXY_SECRET_HEADER = "X-Proxy-Secret"
_COOKIE_PREFIX = "factstream-pass"


@dataclass(frozen=True)
class Visitor:
    may_read: bool
    reviewer: str | None = None


def by_token(settings: AccessSettings, request: HTTPConnection) -> Visitor:
    token = settings.monitor_token
    return Visitor(token is None or _is_secret(_credential(request), token))


def by_any_credential(settings: MonitorPageSettings, request: HTTPConnection) -> Visitor:
    reviewers = Reviewers(settings.reviewers_file)
    is_proxied = _is_secret(
        request.headers.get(PROXY_SECRET_HEADER, ""), settings.monitor_proxy_secret
    )
    if is_proxied and (name := _proxied_name(request, settings.monitor_proxy_header or "")):
        return Visitor(True, name)
    for key in filter(None, [request.headers.get(KEY_HEADER), _credential(request)]):
        if name := reviewers.with_key(key):
            return Visitor(True, name)
    passes = (value for name, value in request.cookies.items() if name.startswith(_COOKIE_PREFIX))
    is_reader = is_proxied or by_token(settings, request).may_read
    return Visitor(is_reader or any(map(reviewers.with_pass, passes)))


def _proxied_name(request: HTTPConnection, header: str) -> str | None:
    """With two, the proxy has added its own to one that the visitor sent."""
    names = request.headers.getlist(header)
    name = names[0].encode("latin-1").decode(errors="surrogateescape") if len(names) == 1 else ""
    return name if is_name(name) else None


def _is_secret(given: str, secret: SecretStr | None) -> bool:
    return secret is not None and hmac.compare_digest(
        given.encode(), secret.get_secret_value().encode()
    )


def _credential(request: HTTPConnection) -> str:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    try:
        return base64.b64decode(value).decode().partition(":")[2] * (scheme.lower() == "basic")
    except ValueError:
        return ""
