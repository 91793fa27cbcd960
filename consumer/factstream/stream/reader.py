"""Reads a worker's records, and waits for the schema registry where Avro needs it."""

import asyncio
from contextlib import suppress
from functools import partial

from factstream.runtime.errors import DependencyDown
from factstream.stream.outages import Outages
from factstream.stream.transport import Record
from factstream_producers.errors import InputError, RegistryDown
from factstream_producers.readers import ReadResult, RecordSettings, Skip, Streams, read_record
from factstream_producers.readers.keys import id_in_key

SCHEMA_REGISTRY = "schema_registry"


class RecordReader:
    """Calls end in the order in which they began, so an edit never overtakes its post."""

    def __init__(self, settings: RecordSettings, outages: Outages) -> None:
        self._settings = settings
        self._outages = outages
        self._in_order = asyncio.Lock()
        self._streams = Streams()
        self._is_keyed_by_id: dict[str, bool] = {}
        """By topic, whether each key so far was its message's id, and not, say, its thread's."""
        self._registry = None
        if settings.schema_registry_url:
            from factstream_producers.readers.registry import SchemaRegistry  # It needs an extra.

            self._registry = SchemaRegistry(settings)

    async def read(self, record: Record) -> ReadResult:
        """Raises InputError."""
        async with self._in_order:
            return await self._outages.retry_while_down(
                partial(self._read, record), record.position
            )

    async def aclose(self) -> None:
        if self._registry:
            await self._registry.close()

    async def _read(self, record: Record) -> ReadResult:
        key, value, headers = record.key, record.value, record.headers
        topic = record.partition.topic
        try:
            if self._registry:
                key = await self._registry.decode_key(key, headers)
                value, headers = await self._registry.decode_value(value, headers)
            found = read_record(
                value, key, headers, self._settings, position=record.position, streams=self._streams
            )
        except RegistryDown as error:
            raise DependencyDown(SCHEMA_REGISTRY, str(error)) from None
        except InputError as error:
            # It may be an edit, and an accusation against the earlier text must not outlive it.
            if self._settings.keys_are_ids or self._is_keyed_by_id.get(topic):
                error.message_ids = error.message_ids or self._ids_in(key)
            raise
        may_be_ids = self._is_keyed_by_id.get(topic, True)
        if may_be_ids and key and value and found and not isinstance(found, Skip):
            name = str(found[0].id)
            self._is_keyed_by_id[topic] = key == name.encode() or name in self._ids_in(key)
        return found

    def _ids_in(self, key: bytes | None) -> tuple[str, ...]:
        with suppress(InputError):
            if key and (name := id_in_key(key, self._settings.id_field)):
                return (name,)
        return ()
