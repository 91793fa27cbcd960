"""Reads a worker's records, and waits for the schema registry where Avro needs it."""

import asyncio
from functools import partial

from factstream.runtime.errors import DependencyDown
from factstream.stream.outages import Outages
from factstream.stream.transport import Record
from factstream_producers.errors import RegistryDown
from factstream_producers.readers import ReadResult, RecordSettings, Streams, read_record

SCHEMA_REGISTRY = "schema_registry"


class RecordReader:
    """Calls end in the order in which they began, so an edit never overtakes its post."""

    def __init__(self, settings: RecordSettings, outages: Outages) -> None:
        self._settings = settings
        self._outages = outages
        self._in_order = asyncio.Lock()
        self._streams = Streams()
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
        if self._registry:
            try:
                key, value, headers = await self._registry.decode(key, value, headers)
            except RegistryDown as error:
                raise DependencyDown(SCHEMA_REGISTRY, str(error)) from None
        return read_record(
            value, key, headers, self._settings, position=record.position, streams=self._streams
        )
