"""Settings of `factstream notify`."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, HttpUrl, SecretStr

from factstream_schemas.events import CaseEventType

EventType = Literal[CaseEventType, "claim.spreading"]
RETENTION_HOURS = 48
_LEAST_KEY_BYTES = 24


def signing_keys(secrets: SecretStr) -> list[bytes]:
    with suppress(ValueError):
        encoded = (secret.removeprefix("whsec_") for secret in secrets.get_secret_value().split())
        keys = [base64.b64decode(key + "=" * (-len(key) % 4), validate=True) for key in encoded]
        if keys and min(map(len, keys)) >= _LEAST_KEY_BYTES:
            return keys
    raise ValueError(
        f"a secret is whsec_ and the Base64 of {_LEAST_KEY_BYTES} or more random bytes. "
        'Make one with: echo "whsec_$(openssl rand -base64 32)"'
    )


def _secrets(secrets: SecretStr) -> SecretStr:
    signing_keys(secrets)
    return secrets


def _url(url: SecretStr) -> SecretStr:
    try:
        return SecretStr(str(HttpUrl(url.get_secret_value())))
    except ValueError:
        raise ValueError("it must be an http or https URL") from None


class NotifySettings(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    webhook: Annotated[SecretStr, AfterValidator(_url)] | None = Field(
        None, description="The URL to post to. If it is secret, as Slack's is, set it by variable."
    )
    webhook_secret: Annotated[SecretStr, AfterValidator(_secrets)] | None = Field(
        None,
        description="The whsec_ secret to sign with, or several with spaces between them. "
        "Set it by variable.",
    )
    webhook_format: Literal["json", "slack"] | None = Field(
        None, description="If not set, slack for hooks.slack.com, and otherwise json."
    )
    webhook_events: tuple[EventType, ...] = Field(
        get_args(EventType), min_length=1, description="The events to send."
    )
    webhook_timeout: float = Field(
        30, gt=0, le=600, description="Seconds for the receiver to answer."
    )
    notify_store: Path | None = Field(
        None,
        description="The SQLite file, one for each webhook. If not set, one in the user's state "
        "folder.",
    )
    spreading_authors: int = Field(
        10, ge=2, description="A claim is spreading once this many authors make it."
    )
    spreading_hours: float = Field(
        1, ge=0.01, le=24, description="The period within which they must."
    )
