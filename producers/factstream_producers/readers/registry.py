"""Turns Avro into JSON, with the writer's schema from a Confluent schema registry.

Keys and values that Confluent's serializers wrote are read as the JSON of their fields. While the
registry is out of reach or refuses the login, the worker pauses. A record whose schema is not in
the registry is dead-lettered, as is all Avro without `--schema-registry-url`. It may be private,
so the dead letter leaves its value out, and a replay takes it from the input topic. Avro that is a
lone string, with no framing or content type, cannot be told from text.
"""

from contextlib import suppress

from cachetools import TTLCache

from factstream_producers.errors import InputError, RegistryDown, missing_extra
from factstream_producers.readers.framing import SCHEMA_ID_BYTES, payload_text
from factstream_producers.readers.json_values import parse_json, to_json
from factstream_producers.readers.settings import RegistrySettings

try:
    from confluent_kafka.schema_registry import AsyncSchemaRegistryClient, SchemaRegistryError
    from confluent_kafka.schema_registry.avro import AsyncAvroDeserializer
    from httpx2 import TransportError
except ImportError:
    raise InputError(missing_extra("--schema-registry-url", "avro")) from None

Headers = tuple[tuple[str, bytes | None], ...]

_TIMEOUT_SECONDS = 10
_NO_SUCH_SCHEMA = 40403
_NOT_FOUND = "its schema is not in the registry"


class SchemaRegistry:
    """Each schema is fetched once."""

    def __init__(self, settings: RegistrySettings) -> None:
        options = {
            "url": settings.schema_registry_url,
            "timeout": _TIMEOUT_SECONDS,
            "max.retries": 0,
        }
        if password := settings.schema_registry_password:
            login = f"{settings.schema_registry_username}:{password.get_secret_value()}"
            options["basic.auth.user.info"] = login
        if settings.schema_registry_cafile:
            options["ssl.ca.location"] = str(settings.schema_registry_cafile)
        try:
            self._client = AsyncSchemaRegistryClient(options)
        except OSError as error:
            raise InputError(f"cannot read --schema-registry-cafile: {error.strerror}.") from None
        self._deserializer: AsyncAvroDeserializer | None = None
        self._unknown: TTLCache[bytes, bool] = TTLCache(1000, ttl=60)

    async def decode_key(self, key: bytes | None, headers: Headers) -> bytes | None:
        """Return JSON in the place of Avro, and any other key as it is. Raises RegistryDown."""
        with suppress(InputError):  # A number as Java writes it also starts with a zero.
            return await self._decoded(key, headers, "__key_schema_id") or key
        return key

    async def decode_value(
        self, value: bytes | None, headers: Headers
    ) -> tuple[bytes | None, Headers]:
        """The same, but it raises InputError if the value is at fault."""
        if (decoded := await self._decoded(value, headers, "__value_schema_id")) is None:
            return value, headers
        about_avro = ("content-type", "__value_schema_id")
        return decoded, tuple(pair for pair in headers if pair[0].lower() not in about_avro)

    async def close(self) -> None:
        await self._client.aclose()

    async def _decoded(self, data: bytes | None, headers: Headers, id_header: str) -> bytes | None:
        named = {name.lower(): content for name, content in headers}
        framed = (named.get(id_header) or b"") + (data or b"")
        size = SCHEMA_ID_BYTES.get(framed[:1], 0)
        if data is None or not 0 < size < len(framed) or _is_json(framed):
            return None
        if framed[:size] in self._unknown:
            raise InputError(_NOT_FOUND)
        self._deserializer = self._deserializer or await AsyncAvroDeserializer(self._client)
        try:
            value = await self._deserializer(framed)
        except SchemaRegistryError as error:
            if error.error_code != _NO_SUCH_SCHEMA:
                status = error.http_status_code
                raise RegistryDown(f"--schema-registry-url answered HTTP {status}") from None
            self._unknown[framed[:size]] = True
            raise InputError(_NOT_FOUND) from None
        except TransportError as error:
            cause = type(error).__name__
            raise RegistryDown(f"--schema-registry-url is out of reach ({cause})") from None
        except Exception as error:
            # Only the type, since the words may quote the record.
            cause = type(error).__name__
            raise InputError(f"it is not Avro that fits its schema ({cause})") from None
        return value.encode() if isinstance(value, str) else to_json(value)


def _is_json(framed: bytes) -> bool:
    try:
        parse_json(payload_text(framed))
    except InputError:
        return False
    return True
