"""Shows settings without their secrets."""

import json
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, SecretStr

HIDDEN = "***"


def shown_settings(settings: BaseModel) -> dict[str, str]:
    """Return each setting's value as a settings file would have it."""
    shown = {}
    for name, value in sorted(settings.model_dump(mode="json").items()):
        if value is not None and isinstance(getattr(settings, name), SecretStr):
            value = HIDDEN
        elif value and name.endswith("_url"):
            value = _without_login_or_query(value)
        shown[name] = "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
    return shown


def without_secrets(text: str, settings: BaseModel) -> str:
    """A server's refusal, or a library's error, may quote what it was given."""
    secrets: set[str] = set()
    for name, value in settings:
        if isinstance(value, SecretStr):
            secrets.add(value.get_secret_value())
        elif value and name.endswith("_url"):
            url = urlsplit(str(value))
            for part in (url.password or url.username or "", url.query, url.fragment):
                secrets |= {part, unquote(part)}
            # A short value, such as an API's version, would be found everywhere.
            values = (pair.partition("=")[2] for pair in url.query.split("&"))
            secrets |= {form for v in values if len(v) >= 8 for form in (v, unquote(v))}
    for secret in sorted(secrets - {""}, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _without_login_or_query(address: str) -> str:
    url = urlsplit(address)
    login, _, host = url.netloc.rpartition("@")
    return url._replace(
        netloc=f"{HIDDEN}@{host}" if login else host,
        query=url.query and HIDDEN,
        fragment=url.fragment and HIDDEN,
    ).geturl()
