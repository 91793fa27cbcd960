"""Says for how long Kafka keeps a record, from its topic's settings."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResourceType

from factstream_producers import KafkaSettings
from factstream_producers.connection import broker_call, close_client
from factstream_producers.topics import configured

_SETTINGS = (
    "cleanup.policy",
    "retention.ms",
    "retention.bytes",
    "segment.ms",
    "max.compaction.lag.ms",
)
# Kafka writes "never" as the largest number that it has.
_NEVER_SECONDS = 100 * 365 * 24 * 3600


@dataclass(frozen=True)
class Retention:
    settings: dict[str, str]
    """Empty if they may not be read."""

    def describe(self, written: float, replaced: float | None) -> str:
        """`replaced` is when a record with the same key was written, if one was."""
        if "cleanup.policy" not in self.settings:
            return "for a time that is not known, as this account may not read the topic's settings"
        policy, ends = self.settings["cleanup.policy"], []
        if "delete" in policy and (kept := self._seconds("retention.ms")) is not None:
            ends.append(self._expiry(written + kept))
        if "delete" in policy and int(self.settings.get("retention.bytes", -1)) >= 0:
            ends.append("until newer records push the partition past retention.bytes")
        if "compact" in policy:
            ends.append(self._compaction(replaced))
        return ", or ".join(ends) or "for ever, as retention.ms sets no limit"

    def _expiry(self, earliest: float) -> str:
        """Kafka drops a whole segment, once its newest record is old enough."""
        if (segment := self._seconds("segment.ms")) is None:
            return f"until {_time(earliest)} or later (retention.ms)"
        span = f"{_time(earliest)} and {_time(earliest + segment)}"
        return f"until some time between {span} (retention.ms, and segment.ms on top)"

    def _compaction(self, replaced: float | None) -> str:
        if replaced is None:
            return "until you write a tombstone for each key and Kafka compacts the topic"
        if (lag := self._seconds("max.compaction.lag.ms")) is None:
            return "until Kafka compacts the topic, for which max.compaction.lag.ms sets no limit"
        # The segment that is being written is never compacted, and only a write closes it.
        return (
            "until Kafka compacts the topic, at the latest on its first write after "
            f"{_time(replaced + lag)} (max.compaction.lag.ms)"
        )

    def _seconds(self, name: str) -> float | None:
        seconds = int(self.settings.get(name, -1)) / 1000
        return seconds if 0 <= seconds < _NEVER_SECONDS else None


async def retention_of(kafka: KafkaSettings, topics: Collection[str]) -> dict[str, Retention]:
    admin, kind = AIOKafkaAdminClient(**kafka.client_options()), ConfigResourceType.TOPIC
    try:
        async with broker_call(kafka, "read the topics' settings"):
            await admin.start()
            values = {name: await configured(admin, kind, [*topics], name) for name in _SETTINGS}
    finally:
        await close_client(admin.close())
    return {
        topic: Retention({name: of[topic] for name, of in values.items() if of.get(topic)})
        for topic in topics
    }


def _time(seconds: float) -> str:
    moment = datetime.fromtimestamp(min(seconds, 2 * _NEVER_SECONDS), UTC)
    return f"{moment:%Y-%m-%d %H:%M} UTC"
