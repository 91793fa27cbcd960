"""Which offset of a partition is safe to commit, while its records finish out of order."""

from collections import OrderedDict


class Watermark:
    """Never passes an unfinished record, and never moves back. It does no I/O.

    It follows the offsets that were delivered, because compaction and transactions leave gaps.
    It keeps only the unfinished ones, so one slow record does not make it grow.
    """

    def __init__(self) -> None:
        self._unfinished: OrderedDict[int, None] = OrderedDict()
        self._after_last: int | None = None

    def deliver(self, offset: int) -> None:
        if self._after_last is not None and offset < self._after_last:
            raise ValueError(f"offset {offset} came after {self._after_last - 1}")
        self._unfinished[offset] = None
        self._after_last = offset + 1

    def pass_gap(self, offset: int) -> None:
        """Note that nothing more will be delivered below this offset."""
        self._after_last = max(offset, self._after_last or 0)

    def finish(self, offset: int) -> None:
        """Note that all of this record's outputs are acknowledged."""
        del self._unfinished[offset]

    @property
    def committable(self) -> int | None:
        """Where a successor should start reading, or None while nothing is known."""
        return next(iter(self._unfinished), self._after_last)
