"""The item stage's processor."""

import time
from collections import defaultdict
from typing import Any

from aiokafka import TopicPartition

from ...clock import wall_clock_ms
from ...contracts.effects import Effects
from ...contracts.facts import Facts
from ...contracts.messages import OwnKind, SiteFacts, Sums, unpack_for_items
from ...intake.backfill import is_backfill
from ...items.stage import ItemStage
from ...serving.core import Core
from ..changelogs import ChangelogStore
from ..transport.reader import Record
from .base import Batch
from .stateful import StatefulProcessor


class ItemProcessor(StatefulProcessor[ItemStage]):
    stage = "item"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._unfolded: defaultdict[TopicPartition, list[Record]] = defaultdict(list)

    async def open(self, core: Core, store: ChangelogStore) -> None:
        self._core, number = core, store.changelog.partition
        await self.adopt(TopicPartition(self.topics.by_item, number), store, self._new_stage(number))

    def take(self) -> Batch:
        return {source: cursor.take() for source, cursor in self.reader.cursors.items() if cursor.records}

    async def process(self, batch: Batch) -> None:
        """Added facts live in memory alone, so their position is committed only with their fold."""
        started, now, moved = time.perf_counter(), wall_clock_ms(), self.moved()
        results = {}
        for source in self.committed:
            records = batch.get(source, [])
            self._unfolded[source] += records
            try:
                if (effects := self._run(source, records, source in moved, now)) is not None:
                    results[source] = effects
            except Exception as error:
                await self.recover(source, self._unfolded[source], error)
        if results:
            await self.commit_state(results, started)

    def investigate(self, source: TopicPartition, records: list[Record]) -> bool:
        def trial(messages: list[Any]) -> None:
            stage = self._new_stage(source.partition)
            stage.add(messages, now := wall_clock_ms())
            stage.fold(now)

        trial([])  # if even this raises, no message is to blame
        return self.context.quarantine.investigate(source, records, unpack_for_items, trial, _is_dispensable)

    def _new_stage(self, number: int) -> ItemStage:
        return ItemStage(self._core, number, self._core.runner.answer)

    def _run(self, source: TopicPartition, records: list[Record], moved: bool, now: int) -> Effects | None:
        stage, quarantine, backfilling = self.stages[source], self.context.quarantine, False
        for record in records:
            messages = quarantine.admitted(source, record, unpack_for_items, self.rejects[source])
            stage.add(messages, now)
            backfilling |= any(is_backfill(one.times, now) for one in messages if isinstance(one, Facts))
        unfolded, overdue = bool(self._unfolded[source]), self.overdue(source)
        if stage.due(now) or backfilling or (unfolded and (self.draining or overdue or self.rejects[source])):
            effects = stage.fold(now)
            del self._unfolded[source]
            return effects
        return Effects() if not unfolded and (moved or overdue) else None


def _is_dispensable(message: Any) -> bool:
    """Counts are of many events, with sound ones among them."""
    return not isinstance(message, Facts | SiteFacts | OwnKind | Sums)
