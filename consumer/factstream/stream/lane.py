"""A worker's state for one partition, from its first record until the next rebalance."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from factstream.stream.transport import Record
from factstream.stream.watermark import Watermark
from factstream_producers import BrokerError

WaitForTurn = Callable[[], Awaitable[None]]


class Lane:
    def __init__(self) -> None:
        self.waiting: deque[Record] = deque()
        self.watermark = Watermark()
        self.committed: int | None = None
        self.last_served = 0
        self._last_job_by_id: dict[str, asyncio.Task[None]] = {}

    def receive(self, record: Record) -> None:
        try:
            self.watermark.deliver(record.offset)
        except ValueError as error:
            raise BrokerError(
                f"the log of '{record.partition.topic}' was rewound or made anew ({error}). "
                "Start the worker again."
            ) from None
        self.waiting.append(record)

    def claim_turn(self, message_id: str) -> WaitForTurn:
        """Put the running task behind the earlier one for this id, and return the wait for it.

        Versions of a message are checked at once, and published in order.
        """
        job = asyncio.current_task()
        assert job is not None
        earlier = self._last_job_by_id.get(message_id)
        self._last_job_by_id[message_id] = job

        def forget(_: object) -> None:
            if self._last_job_by_id.get(message_id) is job:
                del self._last_job_by_id[message_id]

        async def wait_for_turn() -> None:
            if earlier is not None and earlier is not job:
                await asyncio.wait([earlier])

        job.add_done_callback(forget)
        return wait_for_turn
