"""Finds a stall by its one symptom, whatever the cause: Kafka has more, and the position stands still."""

import time
from collections.abc import Collection, Mapping

from aiokafka import TopicPartition

from ..metrics.monitor import Monitor
from .transport.cluster import place


class Progress:
    """It lasts as long as an assignment, so that sessions which keep failing do not look like work."""

    def __init__(self, monitor: Monitor, stall_seconds: float) -> None:
        self._monitor, self._stall_seconds = monitor, stall_seconds
        self._positions: dict[TopicPartition, int] = {}
        self._deadlines: dict[TopicPartition, float] = {}

    def note(
        self,
        positions: Mapping[TopicPartition, int],
        ends: Mapping[TopicPartition, int],
        queued: Collection[TopicPartition] = (),
        pause_seconds: float = 0,
    ) -> None:
        """Take one reader's positions. The `queued` have records in hand, and may be waiting their turn."""
        moved = {one for one, position in positions.items() if position > self._positions.get(one, -1)}
        for partition, position in positions.items():
            if position >= ends[partition] or partition in moved or (moved and partition in queued):
                self._deadlines[partition] = time.monotonic() + self._stall_seconds + pause_seconds
        self._positions.update(positions)

    def report(self) -> None:
        """Without another report, as in an outage, the worker counts as stalled too."""
        deadline, cause = time.monotonic() + self._stall_seconds, "it cannot work with Kafka"
        for partition, due in self._deadlines.items():
            if due < deadline - self._stall_seconds / 2:
                deadline, cause = due, f"{place(partition)} has records that it does not get through"
        self._monitor.expect_progress(deadline, cause)
