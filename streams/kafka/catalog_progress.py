"""Waits until a worker's copy of the catalog has every change that Kafka holds. It writes nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from aiokafka import TopicPartition

from ...schemas.errors import UnavailableError
from .deployment_log import DeploymentLog
from .local_state import LocalState
from .topics import find
from .transport.cluster import EARLIEST, LATEST, Cluster

PATIENCE_SECONDS = 60


class CatalogProgress:
    def __init__(self, local: LocalState) -> None:
        self._local, self._settings = local, local.settings
        self._log, self._asking = DeploymentLog(local.settings, local.topics), asyncio.Lock()
        self._reached: object = None

    async def settle(self) -> None:
        """First intake must pass the catalog topic's end, and then the model all that intake had sent."""
        topics = self._local.topics
        async with self._asking, Cluster(self._settings) as cluster:
            await find(cluster, [topics.catalog, topics.by_item, topics.ledger])
            partitions = cluster.partitions(topics.catalog)
            ends = await cluster.offsets(partitions, LATEST, committed=True)
            if self._local.model_restored and self._reached == (self._local.core.model, ends):
                return
            starts = await cluster.offsets(partitions, EARLIEST)

            async def unread() -> int:
                await self._log.catch_up(cluster, settled=False)
                read = {one: self._log.position(cluster, one) or starts[one] for one in partitions}
                return sum(max(ends[one] - read[one], 0) for one in partitions)

            await self._until_none(unread)
            sent = await cluster.offsets(cluster.partitions(topics.by_item), LATEST)

            async def unfolded() -> int:
                return sum(max(end - self._folded(one), 0) for one, end in sent.items())

            await self._until_none(unfolded)
            self._reached = self._local.core.model, ends

    def _folded(self, source: TopicPartition) -> int:
        store = self._local.model.get(source.partition)
        position = store.position() if store and store.on_rows else None
        return position.state if position else 0

    async def _until_none(self, count_left: Callable[[], Awaitable[int]]) -> None:
        before, deadline = None, 0.0
        while left := await count_left():
            if left != before:
                before = left
                deadline = time.monotonic() + PATIENCE_SECONDS + self._settings.learning.fold_seconds
            elif time.monotonic() > deadline:
                raise UnavailableError("The workers are not getting through the catalog's changes.")
            await asyncio.sleep(0.05)
