"""The user stage's processor, and how it catches up on a backlog.

While the worker is far behind, each batch commits only what it teaches, so that the model goes on
learning. The users' rows and lists wait in memory, and commit together later with the input position. Until
then the by-user topic is their log: after a crash those batches run again, and teach nothing twice.
"""

import asyncio
import time
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from aiokafka import TopicPartition

from ....schemas import CleanEvent
from ...clock import wall_clock_ms
from ...contracts.effects import Effects
from ...contracts.messages import Sums, unpack_for_users
from ...serving.core import Core
from ...state.user_rows import UnreadableRecordError
from ...users.runner import Runner
from ...users.stage import UserStage
from ..changelogs import ChangelogStore, Position
from ..deployment_log import resume_at
from ..transport.reader import Record
from ..transport.transactions import Transactor
from .base import BACKLOG, Batch, Context, Processor
from .stateful import StatefulProcessor

BACKLOG_SECONDS = 0.75
"""How long an intake's word that it has a backlog holds."""
LISTS_A_STEP = 1000
"""Other work gets a turn after this many postponed lists."""
MOST_POSTPONED_BYTES = 128 << 20
"""Of one partition, since they are one transaction."""


class Postponed(NamedTuple):
    offset: int
    until: float


class UserProcessor(StatefulProcessor[UserStage]):
    stage = "user"

    def __init__(self, context: Context, transactor: Transactor, later: Processor) -> None:
        super().__init__(context, transactor, later)
        self._postponed: dict[TopicPartition, Postponed] = {}
        self._taught_before: dict[TopicPartition, int] = {}
        """How far the facts had been sent when this processor began."""
        self._backlog_until = 0.0

    async def open(self, core: Core, store: ChangelogStore) -> None:
        context, number, position = self.context, store.changelog.partition, store.position()
        source, self._core = TopicPartition(self.topics.by_user, number), core
        taught = {source: position and position.taught}
        self._taught_before |= await resume_at(context.cluster, taught, context.settings.kafka.accept_loss)
        await self.adopt(source, store, UserStage(core.runner, number, store))

    def take(self) -> Batch:
        """Up to `batch_events` events, from the partitions that have waited longest."""
        waiting = [(source, cursor) for source, cursor in self.reader.cursors.items() if cursor.records]
        room, batch = self.context.settings.kafka.batch_events, {}
        for source, cursor in sorted(waiting, key=lambda pair: pair[1].records[0].timestamp):
            count, taught = 0, self._taught_before[source]
            for record in cursor.records:
                room -= int(size) if (size := (record.key or b"")[:9].removesuffix(BACKLOG)).isdigit() else 1
                if (room < 0 and (count or batch)) or cursor.position < taught <= record.offset:
                    break
                count += 1
            if count:
                batch[source] = cursor.take(count)
            if room <= 0:
                break
        return batch

    async def process(self, batch: Batch) -> None:
        if any((record.key or b"").endswith(BACKLOG) for records in batch.values() for record in records):
            self._backlog_until = time.monotonic() + BACKLOG_SECONDS
        started, postponing = time.perf_counter(), self._far_behind()
        results = {}
        for source, records in batch.items():
            try:
                results[source] = self._run(source, records, postponing)
            except Exception as error:
                self._core.runner = Runner(self._core)  # the old one may hold half a batch's facts
                await self.recover(source, records, error)
        if results := results or self._tick():
            await self.commit_state(results, started)
        for source in self._due(postponing):
            await self._settle(source)

    def published_placements(self) -> list[str]:
        return self._core.plans.rules.published

    def position(self, source: TopicPartition) -> Position:
        read = self.reader.cursors[source].position
        state = self._postponed[source].offset if source in self._postponed else read
        return Position(state, max(read, self._taught_before[source]))

    def investigate(self, source: TopicPartition, records: list[Record]) -> bool:
        runners = []

        def trial(messages: list[Any]) -> None:
            runner = runners.pop() if runners else Runner(self._core)
            try:
                UserStage(runner, source.partition, self.stores[source]).process(messages)
            except UnreadableRecordError as error:
                # Unlike our other errors, it is caused by some messages and spares the rest.
                raise ValueError("the record of its user is of a newer format") from error
            runners.append(runner)

        now = wall_clock_ms()
        trial([CleanEvent("\0", "\0", "view", now, now)])  # if even this raises, no message is to blame
        return self.context.quarantine.investigate(source, records, _unpack, trial, lambda _: True)

    def _far_behind(self) -> bool:
        behind = self.behind() or time.monotonic() < self._backlog_until
        return behind and self.context.settings.kafka.catch_up_seconds > 0 and not self.draining

    def _run(self, source: TopicPartition, records: list[Record], postponing: bool) -> Effects:
        stage, quarantine, offset = self.stages[source], self.context.quarantine, records[0].offset
        if quarantine.holds_any(source):
            shares = (
                quarantine.admitted(source, record, _unpack, self.rejects[source]) for record in records
            )
            messages = list(chain.from_iterable(shares))
        else:
            messages = unpack_for_users([record.value for record in records])
        if offset < self._taught_before[source]:
            # Never postponed again, so that even a worker that keeps failing gets on.
            effects = stage.process(messages)
            effects.to_items = {0: [one for one in effects.to_items.get(0, ()) if isinstance(one, Sums)]}
            return effects
        if postponing and source not in self._postponed:
            until = time.monotonic() + self.context.settings.kafka.catch_up_seconds
            self._postponed[source] = Postponed(offset, until)
        return stage.postpone(messages) if source in self._postponed else stage.process(messages)

    def _tick(self) -> dict[TopicPartition, Effects]:
        """Not between the two offsets: batches that run again must meet the state that they met before."""
        results, moved = {}, self.moved()
        for source in self.committed:
            position = self.position(source)
            if source not in self._postponed and position.state == position.taught:
                effects = self.stages[source].tick(wall_clock_ms())
                if effects or source in moved or self.overdue(source):
                    results[source] = effects
        return results

    def _due(self, postponing: bool) -> list[TopicPartition]:
        held = {source: self.stages[source].postponed_bytes() for source in self._postponed}
        if not postponing or sum(held.values()) > 2 * (self.context.settings.storage.memory_mb << 20):
            return list(held)
        now = time.monotonic()
        return [one for one in held if held[one] > MOST_POSTPONED_BYTES or now > self._postponed[one].until]

    async def _settle(self, source: TopicPartition) -> None:
        started, stage = time.perf_counter(), self.stages[source]
        while stage.pay(LISTS_A_STEP):
            await asyncio.sleep(0)
            if self.stopping:
                return  # the next owner runs these batches again
        del self._postponed[source]
        await self.commit_state({source: stage.settle()}, started)
        # Under a lasting backlog this is the clock's only turn.
        if results := self._tick():
            await self.commit_state(results, time.perf_counter())


def _unpack(value: bytes) -> Sequence[Any]:
    return unpack_for_users([value])
