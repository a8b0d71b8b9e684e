"""The intake stage's processor."""

import asyncio
import time
from bisect import bisect
from collections import defaultdict
from operator import attrgetter

from aiokafka import TopicPartition

from ...clock import wall_clock_ms
from ...contracts.effects import Effects
from ...intake.stage import Intake
from ...serving.core import Core
from ..deployment_log import position_rows
from .base import BACKLOG, Batch, Outbox, Processor

INTAKE_RECORDS = 10_000
_timestamp = attrgetter("timestamp")


class IntakeProcessor(Processor):
    """Decodes the input and sends it on by user or item. Its only state is its positions, in the ledger."""

    stage = "intake"

    async def open(self, core: Core, partitions: list[TopicPartition]) -> None:
        self._intake, cluster, deployment = Intake(core), self.context.cluster, self.context.deployment
        await deployment.catch_up(cluster, settled=True)
        await self.own({partition: deployment.position(cluster, partition) for partition in partitions})

    def take(self) -> Batch:
        """Up to a time that all partitions reach, so that in a backlog none runs days ahead of another."""
        waiting = {partition: cursor for partition, cursor in self.reader.cursors.items() if cursor.records}
        total = max(INTAKE_RECORDS, self.context.settings.kafka.batch_events)
        share, now = total // max(1, len(waiting)) + 1, wall_clock_ms()
        counts = {partition: min(share, len(cursor.records)) for partition, cursor in waiting.items()}
        cut_short = [partition for partition, cursor in waiting.items() if cursor.lag > counts[partition]]
        limits = [waiting[partition].records[counts[partition] - 1].timestamp for partition in cut_short]
        if (horizon := min(limits, default=now)) < now:
            for partition, cursor in waiting.items():
                if cursor.records[counts[partition] - 1].timestamp > horizon:
                    counts[partition] = bisect(cursor.records, horizon, hi=counts[partition], key=_timestamp)
        return {partition: waiting[partition].take(count) for partition, count in counts.items() if count}

    async def process(self, batch: Batch) -> None:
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
        outbox[self.context.deployment.partition] += position_rows(self.context.cluster, positions)
        await self.commit(outbox, positions)
        for effects in results:
            self.context.monitor.record(self.stage, effects, time.perf_counter() - started)

    def _decode(self, batch: Batch) -> list[Effects]:
        catalog = {key: records for key, records in batch.items() if key.topic == self.topics.catalog}
        events = {key: records for key, records in batch.items() if key not in catalog}
        steps = ((self._intake.catalog, catalog), (self._intake.events, events))
        return [step(records, wall_clock_ms()) for step, records in steps if records]
