"""The item stage's processor."""

import time
from typing import Any

from aiokafka import TopicPartition

from ...clock import wall_clock_ms
from ...contracts.effects import Effects
from ...contracts.facts import Facts
from ...contracts.messages import unpack_for_items
from ...intake.backfill import is_backfill
from ...items.stage import ItemStage
from ...serving.core import Core
from ..changelogs import ChangelogStore
from .base import Batch
from .stateful import StatefulProcessor


class ItemProcessor(StatefulProcessor[ItemStage]):
    stage = "item"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._unfolded: set[TopicPartition] = set()

    async def open(self, core: Core, store: ChangelogStore) -> None:
        number = store.changelog.partition
        stage = ItemStage(core, number, core.runner.answer)
        await self.adopt(TopicPartition(self.topics.by_item, number), store, stage)

    def take(self) -> Batch:
        return {source: cursor.take() for source, cursor in self.reader.cursors.items() if cursor.records}

    async def process(self, batch: Batch) -> None:
        """Added facts live in memory alone, so their position is committed only with their fold."""
        started, now, moved = time.perf_counter(), wall_clock_ms(), self.moved()
        results = {}
        for source in self.committed:
            stage, backfilling = self.stages[source], False
            for record in batch.get(source, ()):
                stage.add(messages := unpack_for_items(record.value), now)
                backfilling |= any(is_backfill(one.times, now) for one in messages if isinstance(one, Facts))
                self._unfolded.add(source)
            unfolded, overdue = source in self._unfolded, self.overdue(source)
            if stage.due(now) or backfilling or (unfolded and (self.draining or overdue)):
                results[source] = stage.fold(now)
                self._unfolded.discard(source)
            elif not unfolded and (source in moved or overdue):
                results[source] = Effects()
        if results:
            await self.commit_state(results, started)
