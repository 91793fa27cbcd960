"""Versions of a message are checked at once, and published in order."""

import asyncio


class Turn:
    def __init__(self, job: asyncio.Task[None], offset: int, earlier: "Turn | None") -> None:
        self.job = job
        self.offset = offset
        self.superseded = asyncio.Event()
        self._ended: asyncio.Future[None] = job.get_loop().create_future()
        self._is_repeat = earlier is not None and earlier.job is job
        self._earlier_ends: list[asyncio.Future[None]] = []
        if earlier and not self._is_repeat:
            self._earlier_ends = [earlier.job, earlier._ended]

    async def wait(self) -> None:
        """Return once the earlier versions have published all that they will."""
        if self._earlier_ends:
            await asyncio.wait(self._earlier_ends, return_when=asyncio.FIRST_COMPLETED)

    def end(self) -> None:
        """Let the next version go on, though the record's other messages are not done."""
        if not self._is_repeat:  # The record's first message of this id may be among those.
            self._ended.set_result(None)


class Turns:
    def __init__(self) -> None:
        self._last: dict[str, Turn] = {}

    def claim(self, message_id: str, offset: int) -> Turn:
        """Put the running task behind the earlier one for this id. Call it in the log's order."""
        job = asyncio.current_task()
        assert job is not None
        earlier = self._last.get(message_id)
        # A replayed dead letter comes later in the log, but is the older version.
        if earlier and earlier.offset < offset:
            earlier.superseded.set()
        turn = self._last[message_id] = Turn(job, offset, earlier)

        def forget(_: object) -> None:
            if self._last.get(message_id) is turn:
                del self._last[message_id]

        job.add_done_callback(forget)
        return turn
