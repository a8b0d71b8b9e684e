"""The three Faust agents, and the lanes of the first and last."""

import asyncio
import time
from bisect import bisect
from collections import defaultdict
from collections.abc import AsyncIterable
from operator import attrgetter
from typing import Any

from aiokafka import TopicPartition

from ..clock import wall_clock_ms
from ..stages.core import Core
from ..stages.effects import Effects
from ..stages.intake import Intake
from ..stages.items import ItemStage
from ..stages.messages import unpack_for_items
from .lanes import BACKLOG, Batch, Lane, Outbox
from .ledger import Ledger, position_key
from .replicas import Replica
from .stateful_lane import StatefulLane
from .topics import Topics
from .transport.faust_app import BatchApp, Delivery
from .user_lane import UserLane

INTAKE_RECORDS = 10_000

_timestamp = attrgetter("timestamp")


def add_agents(app: BatchApp, topics: Topics) -> None:
    async def agent(deliveries: AsyncIterable[Delivery]) -> None:
        async for delivery in deliveries:
            await delivery.process()

    app.agent(app.batches_of(*topics.inputs), name=IntakeLane.stage)(agent)
    app.agent(app.batches_of(topics.by_user), name=UserLane.stage)(agent)
    app.agent(app.batches_of(topics.by_item), name=ItemLane.stage)(agent)


class IntakeLane(Lane):
    """Decodes the input and sends it on by user or item. Its only state is its positions, in the ledger."""

    stage = "intake"

    async def open(self, core: Core, ledger: Ledger, partitions: list[TopicPartition]) -> None:
        cluster = self.context.cluster
        self._intake, self._ledger = Intake(core), ledger
        await ledger.catch_up(cluster, settled=True)
        await self.own({partition: ledger.position(cluster, partition) for partition in partitions})

    def take(self) -> Batch:
        """Up to a time that all partitions reach, so that in a backlog none runs days ahead of another."""
        waiting = {partition: cursor for partition, cursor in self.reader.cursors.items() if cursor.records}
        total = max(INTAKE_RECORDS, self.context.settings.kafka.batch_events)
        share, now = total // max(1, len(waiting)) + 1, wall_clock_ms()
        counts = {partition: min(share, len(cursor.records)) for partition, cursor in waiting.items()}
        limits = [
            cursor.records[counts[partition] - 1].timestamp
            for partition, cursor in waiting.items()
            if cursor.lag > counts[partition]
        ]
        if (horizon := min(limits, default=now)) < now:
            for partition, cursor in waiting.items():
                if cursor.records[counts[partition] - 1].timestamp > horizon:
                    counts[partition] = bisect(cursor.records, horizon, hi=counts[partition], key=_timestamp)
        return {partition: waiting[partition].take(count) for partition, count in counts.items() if count}

    async def handle(self, batch: Batch) -> None:
        if not (positions := self.moved()):
            return
        started = time.perf_counter()
        # A Schema Registry may be slow to answer, and the other stages must not wait for it.
        remote = self.context.settings.input.registry_url
        results = await asyncio.to_thread(self._decode, batch) if remote else self._decode(batch)
        outbox: Outbox = defaultdict(list)
        far_behind = self.reader.lag() > self.context.settings.kafka.batch_events
        for effects in results:
            self.post(outbox, effects, mark=BACKLOG if far_behind else b"")
        for partition, offset in positions.items():
            outbox[self._ledger.partition].append(
                (position_key(self.context.cluster, partition), b"%d" % offset)
            )
        await self.commit(outbox, positions)
        for effects in results:
            self.context.monitor.record(self.stage, effects, time.perf_counter() - started)

    def _decode(self, batch: Batch) -> list[Effects]:
        catalog = {key: records for key, records in batch.items() if key.topic == self.topics.catalog}
        events = {key: records for key, records in batch.items() if key not in catalog}
        steps = ((self._intake.catalog, catalog), (self._intake.events, events))
        return [step(records, wall_clock_ms()) for step, records in steps if records]


class ItemLane(StatefulLane[ItemStage]):
    stage = "item"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._unfolded: set[TopicPartition] = set()

    async def open(self, core: Core, replica: Replica) -> None:
        number = replica.changelog.partition
        await self.adopt(TopicPartition(self.topics.by_item, number), replica, ItemStage(core, number))

    def take(self) -> Batch:
        return {source: cursor.take() for source, cursor in self.reader.cursors.items() if cursor.records}

    async def handle(self, batch: Batch) -> None:
        """Added facts live in memory alone, so their position is committed only with their fold."""
        started, now, moved = time.perf_counter(), wall_clock_ms(), self.moved()
        results = {}
        for source in self.committed:
            stage = self.stages[source]
            for record in batch.get(source, ()):
                stage.add(unpack_for_items(record.value), now)
                self._unfolded.add(source)
            unfolded, overdue = source in self._unfolded, self.overdue(source)
            if stage.due(now) or (unfolded and (self.draining or overdue)):
                results[source] = stage.fold(now)
                self._unfolded.discard(source)
            elif not unfolded and (source in moved or overdue):
                results[source] = Effects()
        if results:
            await self.commit_state(results, started)
