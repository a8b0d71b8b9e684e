"""The intake stage's processor."""

import asyncio
import time
from bisect import bisect
from collections import defaultdict
from operator import attrgetter

from aiokafka import TopicPartition

from ....schemas.readers.decoder import NATIVE_HEADER
from ...clock import until, wall_clock_ms
from ...contracts.culprits import NOT_THE_INPUTS_FAULT, culprits
from ...contracts.effects import Effects
from ...intake.rejects import Place
from ...intake.stage import Intake
from ...serving.core import Core
from ..deployment_log import position_rows
from ..transport.batch_reading import NO_TIME, PlainRecord, UnreadableBatchError
from ..transport.reader import Unreadable
from .base import BACKLOG, Batch, Outbox, Processor
from .quarantine import reject

INTAKE_RECORDS = 10_000
FOLD_WAIT_SECONDS = 2.0
_timestamp = attrgetter("timestamp")
_PLAIN = PlainRecord(0, NO_TIME, None, b'{"user": "u", "item": "i"}', [NATIVE_HEADER])


class IntakeProcessor(Processor):
    """Decodes the input and sends it on by user or item. Its only state is its positions, in the ledger."""

    stage = "intake"

    async def open(self, core: Core, partitions: list[TopicPartition]) -> None:
        self._intake, cluster, deployment = Intake(core), self.context.cluster, self.context.deployment
        self._model, self._least = core.model, 0
        await deployment.catch_up(cluster, settled=True)
        await self.own({partition: deployment.position(cluster, partition) for partition in partitions})

    def take(self) -> Batch:
        """Up to a time that all partitions reach, so that in a backlog none runs days ahead of another."""
        waiting = {partition: cursor for partition, cursor in self.reader.cursors.items() if cursor.records}
        now, counts = wall_clock_ms(), {}
        for partition, cursor in waiting.items():
            total = self._most if partition.topic == self.topics.catalog else self._step
            counts[partition] = min(total // len(waiting) + 1, len(cursor.records))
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
        mark = BACKLOG if self.reader.lag() > self.context.settings.kafka.batch_events else b""
        outbox, results = (
            await asyncio.to_thread(self._run, batch, mark) if remote else self._run(batch, mark)
        )
        outbox[self.context.deployment.partition] += position_rows(self.context.cluster, positions)
        learned = self._model.site.events
        await self.commit(outbox, positions)
        updates = sum(
            len(records) for source, records in batch.items() if source.topic == self.topics.catalog
        )
        self.context.monitor.tally["catalog",] += updates
        for effects in results:
            self.context.monitor.record(self.stage, effects, time.perf_counter() - started)
        if self.reader.lag() > self._step < self._most:
            await self._await_fold(
                learned, sum(len(share) for one in results for share in one.to_users.values())
            )

    @property
    def _most(self) -> int:
        return max(INTAKE_RECORDS, self.context.settings.kafka.batch_events)

    @property
    def _step(self) -> int:
        return min(max(self._intake.pace.step(self._model.site.events, self._most), self._least), self._most)

    async def _await_fold(self, learned: int, sent: int) -> None:
        """Until the model has most of a step. Steps that teach nothing, such as retries, grow instead."""
        goal = learned + sent // 2
        await until(lambda: self._model.site.events >= goal or self.stopping, FOLD_WAIT_SECONDS, 0.002)
        self._least = 2 * self._step if self._model.site.events < goal else self._least // 2

    def _run(self, batch: Batch, mark: bytes) -> tuple[Outbox, list[Effects]]:
        """A record on which the stage raises is rejected like any other."""
        try:
            return self._route(batch, mark)
        except NOT_THE_INPUTS_FAULT:
            raise
        except Exception:
            # If this raises too, no record is to blame.
            self._route({TopicPartition(self.topics.events, 0): [_PLAIN]})
        rejects, sound = Effects(), {}
        for source, records in batch.items():
            found = culprits(records, lambda some, source=source: self._route({source: list(some)}))
            for index, error in found.items():
                record = records[index]
                why = record.why if isinstance(record, Unreadable) else error
                reject(rejects, Place(*source, record.offset), record.value, why)
            if rest := [record for index, record in enumerate(records) if index not in found]:
                sound[source] = rest
        outbox, results = self._route(sound, mark)
        self.post(outbox, rejects)
        return outbox, [*results, rejects]

    def _route(self, batch: Batch, mark: bytes = b"") -> tuple[Outbox, list[Effects]]:
        if any(Unreadable in map(type, records) for records in batch.values()):
            raise UnreadableBatchError
        catalog = {key: records for key, records in batch.items() if key.topic == self.topics.catalog}
        events = {key: records for key, records in batch.items() if key not in catalog}
        steps = ((self._intake.catalog, catalog), (self._intake.events, events))
        results = [step(records, wall_clock_ms()) for step, records in steps if records]
        outbox: Outbox = defaultdict(list)
        for effects in results:
            self.post(outbox, effects, mark=mark)
        return outbox, results
