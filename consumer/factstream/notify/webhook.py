"""Posts one event, signed as Standard Webhooks has it."""

import base64
import hmac
import time
from importlib.metadata import version

import httpx
import orjson

from factstream.notify.settings import NotifySettings, signing_keys
from factstream.notify.slack import slack_message
from factstream.runtime.errors import FactstreamError
from factstream.runtime.http import Unavailable, fetch
from factstream.runtime.urls import redacted
from factstream_schemas import to_json
from factstream_schemas.events import Event

_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")


class NotAccepted(Exception):
    """Its words are logged, so they quote neither the URL nor the reply."""

    def __init__(self, cause: Unavailable, status: int | None = None) -> None:
        super().__init__(f"the receiver {cause}")
        self.status = status
        self.retry_after = cause.retry_after


class Webhook:
    def __init__(self, settings: NotifySettings) -> None:
        if not settings.webhook:
            raise FactstreamError("name the receiver with --webhook URL, or FACTSTREAM_WEBHOOK.")
        self._url = httpx.URL(settings.webhook.get_secret_value())
        self._keys = signing_keys(settings.webhook_secret) if settings.webhook_secret else []
        self._timeout = settings.webhook_timeout
        self.format = settings.webhook_format or (
            "slack" if self._url.host in _SLACK_HOSTS else "json"
        )
        headers = {
            "content-type": "application/json",
            "user-agent": f"factstream/{version('factstream')}",
        }
        self._client = httpx.AsyncClient(headers=headers, timeout=None)

    async def send(self, event: Event) -> None:
        """Make one attempt. Raises NotAccepted for anything but a 2xx, a redirect included."""
        body = orjson.dumps(slack_message(event)) if self.format == "slack" else to_json(event)
        request = self._client.build_request(
            "POST", self._url, content=body, headers=self._signed(event.id, body)
        )
        try:
            reply = await fetch(self._client, request, self._timeout)
        except Unavailable as error:
            # A certificate's error names the host, which at some services is the secret.
            cause = redacted(str(error), {self._url.raw_host.decode()})
            raise NotAccepted(Unavailable(cause)) from None
        if not httpx.codes.is_success(reply.status):
            raise NotAccepted(reply.failure(), reply.status)

    async def aclose(self) -> None:
        await self._client.aclose()

    def _signed(self, event_id: str, body: bytes) -> dict[str, str]:
        now = str(int(time.time()))
        headers = {"webhook-id": event_id, "webhook-timestamp": now}
        content = f"{event_id}.{now}.".encode() + body
        if digests := [hmac.digest(key, content, "sha256") for key in self._keys]:
            headers["webhook-signature"] = " ".join(
                f"v1,{base64.b64encode(digest).decode()}" for digest in digests
            )
        return headers
