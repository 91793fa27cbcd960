"""Shows settings without their secrets."""

import json

from pydantic import BaseModel, SecretStr

from factstream.runtime.urls import HIDDEN, redacted, secrets_in, shown_url


def shown_settings(settings: BaseModel) -> dict[str, str]:
    """Return each setting's value as a settings file would have it."""
    shown = {}
    for name, value in sorted(settings.model_dump(mode="json").items()):
        if value is not None and isinstance(getattr(settings, name), SecretStr):
            value = HIDDEN
        elif value and name.endswith("_url"):
            value = shown_url(value)
        shown[name] = "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
    return shown


def without_secrets(text: str, settings: BaseModel) -> str:
    """A server's refusal, or a library's error, may quote what it was given."""
    secrets: set[str] = set()
    for name, value in settings:
        if isinstance(value, SecretStr):
            secrets.add(value.get_secret_value())
        elif value and name.endswith("_url"):
            secrets |= secrets_in(str(value))
    return redacted(text, secrets)
