"""What the processors of the user and item stages share."""

import time
from abc import abstractmethod
from collections import defaultdict
from typing import Any, NoReturn

from aiokafka import TopicPartition

from ....schemas.errors import UnavailableError
from ...contracts.effects import Effects
from ..changelogs import ChangelogStore, Position
from ..transport.error_codes import InterruptionError
from ..transport.reader import Record
from .base import Outbox, Processor


class StatefulProcessor[Stage](Processor):
    """A processor whose stage has a changelog partition for each input partition."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.stores: dict[TopicPartition, ChangelogStore] = {}
        self.stages: dict[TopicPartition, Stage] = {}
        self.rejects: defaultdict[TopicPartition, Effects] = defaultdict(Effects)
        """Those that wait for their input's position to commit."""
        self._committed_at: dict[TopicPartition, float] = {}

    async def adopt(self, source: TopicPartition, store: ChangelogStore, stage: Stage) -> None:
        self.stores[source], self.stages[source] = store, stage
        self._committed_at[source] = time.monotonic()
        position = store.position()
        await self.own({source: position and position.state})

    def position(self, source: TopicPartition) -> Position:
        read = self.reader.cursors[source].position
        return Position(read, read)

    def published_placements(self) -> list[str]:
        return []

    def overdue(self, source: TopicPartition) -> bool:
        """Kafka compacts only closed segments, and closes one only on a write: so write when idle too."""
        idle_seconds = time.monotonic() - self._committed_at[source]
        return idle_seconds > self.context.settings.storage.erase_hours * 3600 / 8

    @abstractmethod
    def investigate(self, source: TopicPartition, records: list[Record]) -> bool:
        """Quarantine the messages on which the stage raises. False if none is to blame."""

    async def recover(self, source: TopicPartition, records: list[Record], error: Exception) -> NoReturn:
        """The stage raised on these records. Begin a new session without the cause, or else stop."""
        if isinstance(error, UnavailableError | OSError | MemoryError):
            raise error
        # A record from a newer version is no reject: this stops the worker if there is one about.
        await self.context.deployment.catch_up(self.context.cluster, settled=False)
        if self.investigate(source, records):
            raise InterruptionError(f"The {self.stage} stage met a message that it cannot take.")
        raise error

    async def commit_state(self, results: dict[TopicPartition, Effects], started: float) -> None:
        """Kafka first, then the local copy: a copy may trail its changelog, but must never lead it."""
        outbox: Outbox = defaultdict(list)
        positions = {source: self.position(source) for source in results}
        for source, effects in results.items():
            store = self.stores[source]
            if source in self.rejects and positions[source].state == self.reader.cursors[source].position:
                effects.rejects += self.rejects[source].rejects
                effects.tally.update(self.rejects.pop(source).tally)
            outbox[store.changelog] = [*effects.state, positions[source].row()]
            self.post(outbox, effects, source.partition)
            for placement, rows in effects.placed.items():
                placed = await self._placed(placement, source)
                outbox[placed] += self.fitted(rows, placed.topic)
            if self.overdue(source):
                lists = self.context.deployment.lists_of(source.partition)
                outbox.setdefault(lists, [])  # the commit's marker is a write
                for placement in self.published_placements():
                    outbox.setdefault(await self._placed(placement, source), [])
                self._committed_at[source] = time.monotonic()
        ends = await self.commit(outbox, {source: position.state for source, position in positions.items()})
        for source in results:
            store = self.stores[source]
            store.apply(outbox[store.changelog], ends[store.changelog])
            self.context.quarantine.release(source, positions[source].state)
        for effects in results.values():
            if effects or effects.tally:
                self.context.monitor.record(self.stage, effects, time.perf_counter() - started)

    async def _placed(self, placement: str, source: TopicPartition) -> TopicPartition:
        cluster, (_, number) = self.context.cluster, self.context.deployment.lists_of(source.partition)
        try:
            topic = await self.topics.prepare_placed(cluster, placement)
        except UnavailableError as error:
            # The stage has moved on, so this batch cannot be tried again in this session.
            raise InterruptionError(str(error)) from error
        return TopicPartition(topic, number % len(cluster.partitions(topic)))
