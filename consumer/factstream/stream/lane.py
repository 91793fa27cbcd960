"""A worker's state for one partition, from its assignment until the next rebalance."""

import time
from collections import OrderedDict, deque

from factstream.stream.strikes import Strikes
from factstream.stream.transport import Checkpoint, Extent, Partition, Record
from factstream.stream.turns import Turns
from factstream.stream.watermark import Watermark
from factstream_producers import BrokerError

# For how long a partition's records run one at a time, after its owners died repeatedly.
_ISOLATION_SECONDS = 20


class Lane:
    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.waiting: deque[Record] = deque()
        self.watermark = Watermark()
        self.turns = Turns()
        self.strikes = Strikes()
        self.committed: Checkpoint | None = None
        self.buffered_bytes = 0
        self.last_served = 0
        self.paused = False
        self.assigned_at = time.time()
        self._alone_at: int | None = None
        self._uncommitted: deque[int] = deque()
        self._timestamps: OrderedDict[int, float] = OrderedDict()
        self._opened: Extent | None = None
        self._isolated_until: float | None = None

    @property
    def is_open(self) -> bool:
        return self._opened is not None

    def open(self, stored: Checkpoint | None, extent: Extent) -> int:
        """Take over from the last owner, and return the backlog."""
        offset = stored.offset if stored and stored.offset <= extent.end else extent.start
        # Offsets that retention removed are passed only once their loss has been counted.
        self._first_offset = offset
        self._opened = extent
        backlog = extent.end - max(offset, extent.start)
        if stored and backlog:
            self.strikes = Strikes.read(stored.note)
        return backlog

    def is_backlog(self, record: Record) -> bool:
        """Say whether it was there before this owner was, so that another may have read it."""
        return self._opened is not None and record.offset < self._opened.end

    def receive(self, record: Record) -> None:
        try:
            self.watermark.deliver(record.offset)
        except ValueError as error:
            raise BrokerError(
                f"the log of {self.partition} was rewound ({error}). Start the worker again."
            ) from None
        self.waiting.append(record)
        self.buffered_bytes += record.size
        if record.timestamp > 0:  # Kafka has -1 for "none".
            self._timestamps[record.offset] = record.timestamp

    @property
    def waiting_since(self) -> float | None:
        """The timestamp of the first record that is not finished."""
        return next(iter(self._timestamps.values()), None)

    def can_start(self, window: int) -> bool:
        """Nothing starts before the first commit, which would tell of this worker's death."""
        return bool(self.waiting and self.committed) and len(self._uncommitted) < window

    @property
    def is_suspect(self) -> bool:
        """Say whether the next record may be the one that killed the last owners."""
        if not (self.strikes.suspicious and self._opened and self.waiting):
            return False
        has_time = self._isolated_until is None or time.monotonic() < self._isolated_until
        return has_time and self.waiting[0].offset < self._opened.end

    @property
    def running_alone(self) -> bool:
        """It lasts until the record is committed, or it would be blamed for the next one."""
        return self._alone_at is not None

    @property
    def is_lethal(self) -> bool:
        """Say whether the record that runs alone has killed workers while it did."""
        return self._alone_at == self._first_offset and self.strikes.proven

    def start(self) -> Record:
        self._alone_at = self.waiting[0].offset if self.is_suspect else None
        self._uncommitted.append(self.waiting[0].offset)
        return self.waiting.popleft()

    def finish(self, record: Record) -> None:
        if record.offset == self.watermark.committable:
            self._isolated_until = self._isolated_until or time.monotonic() + _ISOLATION_SECONDS
            self.strikes = Strikes(self.strikes.deaths if self.is_suspect else 0)
        self.watermark.finish(record.offset)
        self._timestamps.pop(record.offset, None)
        self.buffered_bytes -= record.size

    def checkpoint(self, *, holding: bool = True) -> Checkpoint:
        offset = self.watermark.committable
        offset = self._first_offset if offset is None else offset
        # An owner that got on, and lets go in good order, has shown that the partition is workable.
        strikes = Strikes() if self._isolated_until and not holding else self.strikes
        if offset != self._first_offset:
            # The accused record is past, or retention or compaction took it.
            strikes = Strikes(strikes.deaths)
        note = strikes.note(holding=holding, running_alone=self._alone_at == offset)
        return Checkpoint(offset, note)

    def confirm(self, checkpoint: Checkpoint) -> None:
        self.committed = checkpoint
        if self._alone_at is not None and self._alone_at < checkpoint.offset:
            self._alone_at = None
        while self._uncommitted and self._uncommitted[0] < checkpoint.offset:
            self._uncommitted.popleft()
