"""A Jetstream on loopback, with both endpoints as its specification describes them."""

import asyncio
import json
from urllib.parse import parse_qs, urlsplit

from websockets.asyncio.server import serve

from feed_records import V2, jetstream_v1, jetstream_v2, time_of

V1_PATH = "/subscribe"
V2_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
_TIME_CURSORS = 10**15


class JetstreamServer:
    """`events` are commits, or frames to send as they are. The first has sequence number 1."""

    def __init__(self):
        self.events = []
        self.oldest = 1
        self.queries = []
        self.refusals = []
        """HTTP statuses for the next connections."""
        self.has_sequence_numbers = True
        self._queues = {}

    async def __aenter__(self):
        self._server = await serve(self._stream, "127.0.0.1", 0, process_request=self._admit)
        self.address = f"ws://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self._server.wait_closed()

    @property
    def connected(self):
        return bool(self._queues)

    def emit(self, *events):
        for event in events:
            self.events.append(event)
            for queue in self._queues.values():
                queue.put_nowait(len(self.events))

    def cut(self):
        for connection in self._queues:
            connection.transport.abort()
        self._queues.clear()

    async def end_with(self, error):
        for connection in list(self._queues):
            await connection.send(json.dumps({"$type": "error", "error": error, "message": ""}))
            await connection.close()

    def _admit(self, connection, request):
        path, query = urlsplit(request.path).path, parse_qs(urlsplit(request.path).query)
        self.queries.append(query)
        if self.refusals:
            return connection.respond(self.refusals.pop(0), "")
        if path not in (V1_PATH, V2_PATH):
            return connection.respond(404, "")
        if path == V2_PATH and query.keys() & {"wantedCollections", "wantedDids"}:
            return connection.respond(400, json.dumps({"error": "InvalidRequest"}))
        if path == V2_PATH and int(query.get("cursor", [self.oldest])[0]) < self.oldest:
            return connection.respond(400, json.dumps({"error": "CursorTooOld"}))
        return None

    async def _stream(self, connection):
        address = urlsplit(connection.request.path)
        is_v2, query = address.path == V2_PATH, parse_qs(address.query)
        tip = len(self.events) + 1
        start = int(query.get("cursor", [tip])[0])
        by_time = start >= _TIME_CURSORS
        start -= time_of(0) * by_time
        queue = self._queues[connection] = asyncio.Queue()
        for seq in range(max(start, self.oldest), tip):
            queue.put_nowait(seq)
        if is_v2 and start < self.oldest:
            name = "OutdatedCursor"
            info = {"$type": "message", "payload": {"$type": f"{V2}info", "name": name}}
            await connection.send(json.dumps(info))
        collections = query.get("collections" if is_v2 else "wantedCollections")
        sending = asyncio.create_task(self._send(connection, queue, is_v2, collections))
        await connection.wait_closed()
        self._queues.pop(connection, None)
        sending.cancel()
        await asyncio.gather(sending, return_exceptions=True)

    async def _send(self, connection, queue, is_v2, collections):
        while seq := await queue.get():
            event = self.events[seq - 1]
            if isinstance(event, str):
                await connection.send(event)
            elif not collections or event["collection"] in collections:
                frame = (jetstream_v2 if is_v2 else jetstream_v1)(event, seq)
                if not self.has_sequence_numbers:
                    del frame["cursor"]
                await connection.send(json.dumps(frame))
