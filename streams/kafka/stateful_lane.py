"""What the lanes of the user and item stages share."""

import time
from collections import defaultdict
from typing import Any, Generic, TypeVar

from aiokafka import TopicPartition

from ..stages.effects import Effects
from .lanes import Lane, Outbox
from .replicas import Position, Replica

Stage = TypeVar("Stage")


class StatefulLane(Lane, Generic[Stage]):
    """A lane whose stage has a changelog partition for each input partition."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.replicas: dict[TopicPartition, Replica] = {}
        self.stages: dict[TopicPartition, Stage] = {}
        self._committed_at: dict[TopicPartition, float] = {}

    async def adopt(self, source: TopicPartition, replica: Replica, stage: Stage) -> None:
        self.replicas[source], self.stages[source] = replica, stage
        self._committed_at[source] = time.monotonic()
        position = replica.position()
        await self.own({source: position and position.state})

    def position(self, source: TopicPartition) -> Position:
        read = self.reader.cursors[source].position
        return Position(read, read)

    def overdue(self, source: TopicPartition) -> bool:
        """Kafka compacts only closed segments, and closes one only on a write: so write when idle too."""
        return (
            time.monotonic()
            > self._committed_at[source] + self.context.settings.storage.erase_hours * 3600 / 8
        )

    async def commit_state(self, results: dict[TopicPartition, Effects], started: float) -> None:
        """Kafka first, then the local copy: a copy may trail its changelog, but must never lead it."""
        outbox: Outbox = defaultdict(list)
        positions = {source: self.position(source) for source in results}
        for source, effects in results.items():
            replica = self.replicas[source]
            outbox[replica.changelog] = [*effects.state, positions[source].row()]
            self.post(outbox, effects, source.partition)
            if self.overdue(source):
                outbox.setdefault(self.lists_of(source.partition), [])  # the commit's marker is a write
                self._committed_at[source] = time.monotonic()
        ends = await self.commit(outbox, {source: position.state for source, position in positions.items()})
        for source in results:
            replica = self.replicas[source]
            replica.apply(outbox[replica.changelog], ends[replica.changelog])
        for effects in results.values():
            if effects or effects.tally:
                self.context.monitor.record(self.stage, effects, time.perf_counter() - started)
