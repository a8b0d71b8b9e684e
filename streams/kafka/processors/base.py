"""What all processors share: the loop that fetches batches for an agent, and the commit."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, ClassVar

import msgspec
from aiokafka import TopicPartition

from ....schemas.errors import UnavailableError
from ....schemas.settings import Settings
from ...clock import until
from ...contracts.effects import Effects
from ...contracts.messages import pack
from ...metrics.monitor import Monitor
from ...state.rocks import DamagedStateError
from ...state.store import Row
from ..deployment_log import DeploymentLog, resume_at
from ..progress import Progress
from ..topics import Topics
from ..transport.cluster import LATEST, Cluster
from ..transport.error_codes import InterruptionError
from ..transport.faust_app import BatchApp
from ..transport.reader import Cursor, Reader, Record
from ..transport.transactions import Transactor
from .quarantine import Quarantine

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
# A packed record holds at most this share of a batch, so that whole records fill a batch closely.
RECORDS_PER_BATCH = 8
BACKLOG = b"+"
"""Ends the key of a packed record whose sender has far more input waiting."""
LIST_OVERHEAD = 66_000
"""Room for a record's framing and its key, which may be a category of any length that the catalog takes."""

Batch = dict[TopicPartition, list[Record]]
Outbox = defaultdict[TopicPartition, list[Any]]


@dataclass
class Context:
    """What the processors of one session share."""

    settings: Settings
    topics: Topics
    cluster: Cluster
    app: BatchApp
    monitor: Monitor
    deployment: DeploymentLog
    quarantine: Quarantine


class Processor(ABC):
    stage: ClassVar[str]

    def __init__(self, context: Context, transactor: Transactor, later: Processor | None = None) -> None:
        self.context, self.topics, self.transactor, self._later = context, context.topics, transactor, later
        self.reader = Reader(context.cluster, self.stage, lenient=True)
        self.committed: dict[TopicPartition, int | None] = {}
        self._reached: dict[TopicPartition, int] = {}
        """How far each partition had been read at its last commit, which may have committed less."""
        self.stopping = self.draining = False
        self._owning, self._idle, self._keeping_up = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._idle.set()
        self._keeping_up.set()

    @abstractmethod
    def take(self) -> Batch:
        """Remove the next batch from the reader's cursors."""

    @abstractmethod
    async def process(self, batch: Batch) -> None:
        """Run the stage and commit. An empty batch is a tick of the clock."""

    async def own(self, positions: Mapping[TopicPartition, int | None]) -> None:
        offsets = await resume_at(self.context.cluster, positions, self.context.settings.kafka.accept_loss)
        self.committed.update(positions)
        self._reached.update(offsets)
        self.reader.cursors.update({partition: Cursor(offset) for partition, offset in offsets.items()})
        if offsets:
            self._owning.set()

    async def run(self) -> None:
        next_tick = 0.0
        await self._owning.wait()
        try:
            while not self.stopping:
                await self._give_way()
                await self.reader.poll()
                next_commit = time.monotonic() + self.context.settings.kafka.commit_ms / 1000
                batch = self.take()
                if self.behind():
                    self._keeping_up.clear()
                else:
                    self._keeping_up.set()
                if batch:
                    await self._deliver(batch)
                if self.draining or time.monotonic() >= next_tick:
                    await self._deliver({})
                    next_tick = time.monotonic() + TICK_SECONDS
                if batch and not self.reader.lag():
                    # A lone event goes at once; a steady trickle shares its transactions.
                    await asyncio.sleep(next_commit - time.monotonic())
        finally:
            self.reader.close()

    async def stop(self) -> None:
        """Finish the batch in hand, and begin no other."""
        self.stopping = True
        await self._idle.wait()

    async def drain(self) -> None:
        """Commit all the input that exists now, then stop."""
        self.draining = True
        ends = await self.context.cluster.offsets(self.committed, LATEST)
        await until(lambda: all((self.committed[source] or 0) >= end for source, end in ends.items()))
        await self.stop()

    def report(self, ends: Mapping[TopicPartition, int], progress: Progress) -> None:
        cursors, settings = self.reader.cursors, self.context.settings
        lags = (len(one.records) + max(0, ends[source] - one.fetch_from) for source, one in cursors.items())
        self.context.monitor.lag[self.stage] = sum(lags)
        queued = [source for source, cursor in cursors.items() if cursor.records]
        pause = settings.learning.fold_seconds if self.stage == "item" else 0
        progress.note(self._reached, ends, queued, pause)

    def behind(self) -> bool:
        return self.reader.lag() > 2 * RECORDS_PER_BATCH

    def moved(self) -> dict[TopicPartition, int]:
        """Positions to commit. Markers and aborted records move them too: retention may delete those."""
        cursors = self.reader.cursors.items()
        return {key: cursor.position for key, cursor in cursors if cursor.position != self.committed[key]}

    def post(self, outbox: Outbox, effects: Effects, partition: int = 0, mark: bytes = b"") -> None:
        """Address all of the effects but their state."""
        topics, size = self.topics, max(1, self.context.settings.kafka.batch_events // RECORDS_PER_BATCH)
        for number, messages in effects.to_users.items():
            outbox[TopicPartition(topics.by_user, number)] += _packed(messages, size, mark)
        for number, messages in effects.to_items.items():
            outbox[TopicPartition(topics.by_item, number)] += [(None, value) for value in pack(messages)]
        if effects.lists:
            outbox[self.context.deployment.lists_of(partition)] += self.fitted(
                effects.lists, topics.recommendations
            )
        if effects.fallback:
            outbox[TopicPartition(topics.fallback, 0)] += self.fitted(effects.fallback, topics.fallback)
        if effects.rejects:
            outbox[TopicPartition(topics.rejects, 0)] += [(None, reject) for reject in effects.rejects]

    async def commit(self, outbox: Outbox, positions: dict[TopicPartition, int]) -> dict[TopicPartition, int]:
        ends = await self.transactor.commit(outbox, positions)
        self._reached.update({source: self.reader.cursors[source].position for source in positions})
        self.committed.update(positions)
        return ends

    async def _deliver(self, batch: Batch) -> None:
        while not self.stopping:
            self._idle.clear()
            try:
                return await self.context.app.deliver(next(iter(self.committed)), self, batch)
            except InterruptionError, DamagedStateError:
                raise
            except UnavailableError as error:
                log.warning("The %s stage is waiting: %s", self.stage, error)
            finally:
                self._idle.set()
            await asyncio.sleep(1)

    def fitted(self, lists: list[Row], topic: str) -> list[Row]:
        """A list that is too large for its topic loses its last entries."""
        room = self.topics.record_bytes[topic] - LIST_OVERHEAD
        if max(map(len, filter(None, map(itemgetter(1), lists))), default=0) <= room:
            return lists
        log.warning("Shortening a list that is over the max.message.bytes of %s", topic)
        return [(key, value and _shortened(value, room)) for key, value in lists]

    async def _give_way(self) -> None:
        """Later stages go first, so that the model keeps up. Not for ever: other workers feed them too."""
        if self._later and not self._later._keeping_up.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._later._keeping_up.wait(), 1)


def _shortened(value: bytes, room: int) -> bytes:
    if (excess := len(value) - room) <= 0:
        return value
    fields: dict[str, Any] = msgspec.json.decode(value, type=dict[str, msgspec.Raw])
    entries = fields["items"] = msgspec.json.decode(fields["items"], type=list[msgspec.Raw])
    while excess > 0 and entries:
        excess -= len(entries.pop())
    return msgspec.json.encode(fields)


def _packed(messages: Sequence[Any], size: int, mark: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The key says how many messages a record holds, about, so that a reader can fill a batch unopened."""
    for start in range(0, len(messages), size):
        share = messages[start : start + size]
        values = pack(share)
        for value in values:
            yield b"%d%b" % (-(-len(share) // len(values)), mark), value
