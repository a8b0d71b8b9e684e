"""Local copies of changelog partitions, and the loop that keeps them current."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import msgspec
from aiokafka import TopicPartition

from ...schemas.errors import ClickwiseError
from ..state.rocks import DamagedStateError, StateFolder
from ..state.store import Row, pages, read_through
from .transport.cluster import EARLIEST, LATEST, Cluster, place
from .transport.reader import Cursor, Reader

log = logging.getLogger(__name__)

POSITION_KEY = b"\0position"
"""The last row of every transaction, which holds a Position."""
_CHECKPOINT_KEY = b"\0checkpoint"
_FLUSH_SECONDS, _FLUSH_BYTES = 10, 16 << 20


class Position(NamedTuple):
    """Two offsets in a stage's input."""

    state: int
    """The stored state reflects the input before this, and no more."""
    taught: int
    """The item stage has the facts of the input before this. It is ahead while a worker catches up."""

    @classmethod
    def of(cls, value: bytes) -> Position:
        offsets = value.split()
        return cls(int(offsets[0]), int(offsets[-1]))

    def row(self) -> Row:
        return POSITION_KEY, b"%d %d" % self if self.taught > self.state else b"%d" % self.state


class Checkpoint(msgspec.Struct, array_like=True):
    """Written with the rows, in the store alone."""

    topic_id: str
    offset: int
    current_at: float
    """The copy has every tombstone that was written before this time."""


class ChangelogStore:
    """One changelog partition in RocksDB, as a Store.

    The changelog is its write-ahead log. So rows can wait in memory for some seconds, and a busy key is
    written once.
    """

    def __init__(self, folder: StateFolder, name: str, changelog: TopicPartition, topic_id: str) -> None:
        self.name, self.changelog = name, changelog
        self.on_rows: Callable[[Sequence[Row]], None] | None = None
        self._folder, self._topic_id = folder, topic_id
        try:
            self._open()
        except DamagedStateError as damage:
            self.wipe(str(damage))
        if self.checkpoint.topic_id != topic_id:
            raise ClickwiseError(
                f"{self.disk.path} is not a copy of the present {changelog.topic}: it is from another "
                "--name or cluster, or a deleted topic. Delete the state folder, or give another --state."
            )

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        return read_through(self._pending, keys, self.disk.get_many)

    def scan(self, prefix: bytes, after: bytes = b"", limit: int | None = None) -> list[tuple[bytes, bytes]]:
        self.flush()
        return self.disk.scan(prefix, after, limit)

    def write(self, rows: Sequence[Row]) -> None:
        self._pending.update(rows)

    def apply(self, rows: Sequence[Row], offset: int, *, current: bool = True) -> None:
        """Take committed rows that end at `offset`."""
        self.write(rows)
        if self.on_rows and (state := [row for row in rows if row[0] != POSITION_KEY]):
            self.on_rows(state)
        self.checkpoint.offset = offset
        if current:
            self.checkpoint.current_at = time.time()
        # Sizes vary little within a changelog, so one row stands for the rest.
        size = len(self._pending) * (200 + len(rows[len(rows) // 2][1] or b"")) if rows else 0
        if size > _FLUSH_BYTES or time.monotonic() > self._flushed_at + _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not self._pending and self._stored_offset == self.checkpoint.offset:
            return
        self._pending[_CHECKPOINT_KEY] = msgspec.msgpack.encode(self.checkpoint)
        self.disk.write(sorted(self._pending.items(), key=itemgetter(0)))
        self._pending.clear()
        self._stored_offset, self._flushed_at = self.checkpoint.offset, time.monotonic()

    async def replay(self, on_rows: Callable[[Sequence[Row]], None]) -> None:
        """Hand over the stored rows, and from then on each new one."""
        for rows in pages(self, b"", after=b"\0\xff"):
            on_rows(rows)
            await asyncio.sleep(0)
        self.on_rows = on_rows

    def position(self) -> Position | None:
        (row,) = self.get_many([POSITION_KEY])
        return Position.of(row) if row else None

    def wipe(self, cause: str) -> None:
        log.warning("%s Rebuilding it from %s.", cause, place(self.changelog))
        self._folder.remove(self.name)
        self._open()

    def _open(self) -> None:
        self.disk = self._folder.open(self.name, write_ahead=False)
        (checkpoint,) = self.disk.get_many([_CHECKPOINT_KEY])
        fresh = Checkpoint(self._topic_id, 0, time.time())
        self.checkpoint = msgspec.msgpack.decode(checkpoint, type=Checkpoint) if checkpoint else fresh
        self._pending: dict[bytes, bytes | None] = {}
        self._stored_offset, self._flushed_at = self.checkpoint.offset, time.monotonic()


class Follower:
    """Restores the stores that this worker is to own, and keeps up with those that others own."""

    def __init__(self, cluster: Cluster, stores: Sequence[ChangelogStore]) -> None:
        self._cluster = cluster
        self._stores = {store.changelog: store for store in stores}
        self._reader = Reader(cluster, "follower")
        self._goals: dict[TopicPartition, int] = {}
        self._progressed = asyncio.Event()

    async def start(self, tombstone_seconds: dict[str, float]) -> list[ChangelogStore]:
        """Fix how far a restore must read. Return the stores that had to be wiped."""
        # Open transactions count too: a restore waits until each is committed or aborted.
        self._goals = await self._cluster.offsets(self._stores, LATEST)
        earliest = await self._cluster.offsets(self._stores, EARLIEST)
        wiped = []
        for partition, store in self._stores.items():
            checkpoint = store.checkpoint
            missed_tombstones = time.time() - checkpoint.current_at > 0.9 * tombstone_seconds[partition.topic]
            in_log = earliest[partition] <= checkpoint.offset <= self._goals[partition]
            damaged = isinstance(store.disk.failure, DamagedStateError)
            if damaged or (checkpoint.offset and (missed_tombstones or not in_log)):
                store.wipe(str(store.disk.failure or f"{store.disk.path} is too old to bring up to date."))
                wiped.append(store)
            self._reader.cursors[partition] = Cursor(max(store.checkpoint.offset, earliest[partition]))
        return wiped

    def remaining(self, partition: TopicPartition) -> int:
        cursor = self._reader.cursors.get(partition)
        return max(0, self._goals[partition] - cursor.position) if cursor else 0

    def position(self, partition: TopicPartition) -> int:
        """A store that was handed over is never behind."""
        cursor = self._reader.cursors.get(partition)
        return cursor.position if cursor else sys.maxsize

    async def restored(self, store: ChangelogStore) -> None:
        while self.remaining(store.changelog):
            await self._progressed.wait()

    async def hand_over(self, store: ChangelogStore) -> None:
        """Once the store is restored, leave it to its stage, which need not read its own writes."""
        await self.restored(store)
        del self._reader.cursors[store.changelog]

    async def run(self) -> None:
        try:
            while self._reader.cursors:
                await self._reader.poll()
                for partition, cursor in self._reader.cursors.items():
                    store = self._stores[partition]
                    if cursor.fetch_from > store.checkpoint.offset:
                        rows = [(record.key, record.value) for record in cursor.take()]
                        store.apply(rows, cursor.position, current=not cursor.lag)
                self._progressed.set()
                self._progressed.clear()
                await asyncio.sleep(0 if self._reader.lag() else 0.05)
        finally:
            self._reader.close()
