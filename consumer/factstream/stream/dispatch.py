"""Which waiting record starts next, and which partitions to pause. It does no I/O."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import count

from factstream.stream.lane import Lane
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import POLL_BYTES, Partition


class Dispatcher:
    def __init__(self, settings: WorkerSettings, input_topics: int) -> None:
        self._settings = settings
        self._servings = count(1)
        # Slow answers would come to hold every slot, and a new post would wait for one to end.
        limit = settings.max_in_flight
        self._topic_share = limit - limit // 4 if input_topics > 1 else limit

    def to_serve(
        self, lanes: Collection[Lane], in_slots: Collection[Lane], *, idle: bool
    ) -> Iterator[Lane]:
        """Serve the topic with least in flight, and its partitions in turn.

        Start one record of each lane as it is yielded. `in_slots` has the lane of each record that
        holds a slot. Idle is with no job at all.
        """
        free, window = self._settings.max_in_flight - len(in_slots), self._settings.max_uncommitted
        if free <= 0 or any(lane.running_alone for lane in lanes):
            return
        ready = [lane for lane in lanes if lane.can_start(window)]
        if suspects := [lane for lane in ready if lane.is_suspect]:
            ready, free = suspects, 1 if idle else 0
        busy = Counter(lane.partition.topic for lane in in_slots)
        while ready and free:
            chosen = min(ready, key=lambda lane: (busy[lane.partition.topic], lane.last_served))
            if busy[chosen.partition.topic] >= self._topic_share:
                return
            chosen.last_served = next(self._servings)
            yield chosen
            free -= 1
            busy[chosen.partition.topic] += 1
            if not chosen.can_start(window):
                ready.remove(chosen)

    def to_pause(self, lanes: Collection[Lane], *, outage: bool) -> list[Partition]:
        """Past the bound on bytes, only a partition with nothing buffered is fetched.

        Otherwise one topic's backlog could keep the other from ever being read. A poll's worth
        past the bound, none is.
        """
        excess = sum(lane.buffered_bytes for lane in lanes) - self._settings.max_buffered_bytes
        enough = 2 * self._settings.max_in_flight
        for lane in lanes:
            is_full = excess >= (0 if lane.buffered_bytes else POLL_BYTES)
            lane.paused = outage or is_full or len(lane.waiting) >= enough
        return [lane.partition for lane in lanes if lane.paused]
