"""A webhook receiver on loopback, and a notifier's store to read events from."""

import base64
import json
import math
from contextlib import asynccontextmanager

from aiohttp import web
from jsonschema import Draft7Validator
from standardwebhooks import Webhook

from factstream_schemas.specification import specification_files
from loopback import serving
from monitor_rig import records

SECRET = "whsec_" + base64.b64encode(b"a key for tests, of 32 bytes....").decode()
PATH = "/hooks/a-secret-path?key=a-secret-query"
SCHEMA = Draft7Validator(json.loads(specification_files()["webhook-event.schema.json"]))


class Receiver:
    """Verifies each request with the Standard Webhooks library, and against our schema."""

    def __init__(self):
        self.attempts, self.accepted = [], []
        self.answer = lambda event: 204

    @asynccontextmanager
    async def running(self, port=0):
        async with serving(self._handle, port) as address:
            self.port, self.url = int(address.rpartition(":")[2]), address + PATH
            yield self

    def story(self, name):
        events = {event["id"]: event for event in self.accepted}.values()
        return [(e["type"], e["reason"]) for e in events if e["data"].get("message_id") == name]

    async def _handle(self, request):
        event = Webhook(SECRET).verify(await request.read(), dict(request.headers))
        SCHEMA.validate(event)
        assert (request.path_qs, request.headers["webhook-id"]) == (PATH, event["id"])
        self.attempts.append(event)
        answer = self.answer(event)
        answer = await answer if hasattr(answer, "__await__") else answer
        response = web.Response(status=answer) if isinstance(answer, int) else answer
        if response.status < 300:
            self.accepted.append(event)
        return response


def take_in(store, *results):
    """Read each result on its own, as a notifier that keeps up does."""
    for result in results:
        store.add(records([result]), {})
        store.queue_cases()


def drain(store):
    events = []
    while waiting := store.outbox.due(math.inf):
        SCHEMA.validate(waiting.event.model_dump(mode="json"))
        store.in_outbox(lambda outbox: outbox.remove(waiting))
        events.append(waiting.event)
    return events
