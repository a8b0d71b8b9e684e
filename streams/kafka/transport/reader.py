"""Reads committed records a fetch at a time, with no Python work for each record."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from aiokafka import TopicPartition
from aiokafka.protocol.fetch import FetchRequest

from ....schemas.errors import ClickwiseError
from .batch_reading import NO_TIME, DamagedBatchError, PlainRecord, UnreadableBatchError, batches_in
from .cluster import Cluster, by_topic, place
from .connections import Address, abandon
from .error_codes import InterruptionError, check

READ_COMMITTED = 1
_ABORT = b"\0\0"
WAIT_SECONDS = 0.25
PARTITION_BYTES, FETCH_BYTES = 1 << 20, 16 << 20
# Compressed input can hold a hundred times more than its size suggests.
PARTITION_RECORDS, UNPACKED_BYTES = 50_000, 32 << 20

Record = Any
"""aiokafka's: offset, timestamp, key, value and headers."""


class Unreadable(PlainRecord):
    """Stands for a whole batch, which is its value."""

    why = ""


@dataclass(slots=True)
class Cursor:
    """One partition's fetched records. Whoever uses some removes them from the front."""

    fetch_from: int
    end: int = 0
    records: list[Record] = field(default_factory=list)

    @property
    def position(self) -> int:
        """Everything before this offset has been taken, or is no committed record."""
        return self.records[0].offset if self.records else self.fetch_from

    @property
    def lag(self) -> int:
        return len(self.records) + max(0, self.end - self.fetch_from)

    def take(self, count: int | None = None) -> list[Record]:
        taken = self.records[:count]
        del self.records[:count]
        return taken


class Reader:
    """Holds at most one fetch a partition, so that a backlog stays in Kafka."""

    def __init__(self, cluster: Cluster, line: str, *, lenient: bool = False) -> None:
        """Unless `lenient`, an unreadable batch is an error: state must have no holes."""
        self._lenient = lenient
        self.cursors: dict[TopicPartition, Cursor] = {}
        self._cluster, self._line = cluster, f"{line} fetches"
        self._fetches: dict[Address, asyncio.Task[None]] = {}
        self._fetched_at = 0.0

    def lag(self) -> int:
        return sum(cursor.lag for cursor in self.cursors.values())

    async def poll(self) -> None:
        """Refill the empty cursors. If all are empty, wait a moment for records to come."""
        in_hand = any(cursor.records for cursor in self.cursors.values())
        empty = {partition: cursor for partition, cursor in self.cursors.items() if not cursor.records}
        known_to_wait = any(cursor.lag for cursor in empty.values())
        if in_hand and not known_to_wait and time.monotonic() < self._fetched_at + 0.05:
            return
        self._fetched_at = time.monotonic()
        for address, share in self._cluster.by_leader(empty).items():
            if address not in self._fetches:
                fetch = self._fetch(address, share, 0 if in_hand else WAIT_SECONDS)
                self._fetches[address] = asyncio.create_task(fetch)
        if self._fetches:
            patience = 0.01 if in_hand else None
            await asyncio.wait(self._fetches.values(), timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        for address in [address for address, fetch in self._fetches.items() if fetch.done()]:
            self._fetches.pop(address).result()

    def close(self) -> None:
        for fetch in self._fetches.values():
            abandon(fetch)

    async def _fetch(self, address: Address, cursors: dict[TopicPartition, Cursor], wait: float) -> None:
        topics = by_topic(cursors, lambda number, cursor: (number, cursor.fetch_from, PARTITION_BYTES))
        request = FetchRequest(int(wait * 1000), 1, FETCH_BYTES, READ_COMMITTED, topics)
        for topic, rows in (await self._cluster.send(address, request, self._line)).topics:
            for number, code, _, stable_end, _, aborted, _, data in rows:
                partition = TopicPartition(topic, number)
                check(code, f"reading {place(partition)}")
                cursor = cursors[partition]
                cursor.end, asked_for = stable_end, cursor.fetch_from
                if data:
                    for bad in _unpack(partition, cursor, data, aborted or []):
                        if not self._lenient:
                            raise ClickwiseError(
                                f"{place(partition)} is unreadable at {bad.offset}: {bad.why}."
                            )
                # The broker fills a fetch in the order asked, so the served go to the back.
                if cursor.fetch_from > asked_for and self.cursors.get(partition) is cursor:
                    self.cursors[partition] = self.cursors.pop(partition)


def _unpack(
    partition: TopicPartition, cursor: Cursor, data: bytes, aborted: list[tuple[int, int]]
) -> list[Unreadable]:
    """`aborted` holds the producer and first offset of each aborted transaction in `data`."""
    upcoming = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting: set[int | None] = set()
    records: list[Record] = []
    next_offset, unreadable, size = cursor.fetch_from, [], 0
    try:
        for batch in batches_in(data):
            while upcoming and upcoming[-1][1] < batch.next_offset:
                aborting.add(upcoming.pop()[0])
            if batch.is_marker:
                if batch.producer in aborting and any(one.key[2:4] == _ABORT for one in batch.records()):
                    aborting.discard(batch.producer)
            elif batch.producer not in aborting:
                try:
                    records += batch.records()
                except UnreadableBatchError as error:
                    records.append(bad := Unreadable(batch.next_offset - 1, NO_TIME, None, batch.data))
                    bad.why = str(error)
                    unreadable.append(bad)
            next_offset, size = batch.next_offset, size + batch.size
            if len(records) >= PARTITION_RECORDS or size >= UNPACKED_BYTES:
                break
    except DamagedBatchError:
        raise InterruptionError(
            f"{place(partition)} has a bad checksum after offset {next_offset}."
        ) from None
    if records and records[0].offset < cursor.fetch_from:
        records = [record for record in records if record.offset >= cursor.fetch_from]
    cursor.records, cursor.fetch_from = records, max(next_offset, cursor.fetch_from)
    return unreadable


async def read_between(
    cluster: Cluster,
    starts: Mapping[TopicPartition, int],
    ends: Mapping[TopicPartition, int] | None,
    *,
    lenient: bool = False,
) -> AsyncIterator[tuple[TopicPartition, list[Record]]]:
    """The records from `starts` up to `ends`, or without end."""
    reader = Reader(cluster, "scan", lenient=lenient)
    reader.cursors = {
        partition: Cursor(start)
        for partition, start in starts.items()
        if ends is None or start < ends[partition]
    }
    try:
        while reader.cursors:
            await reader.poll()
            for partition, cursor in list(reader.cursors.items()):
                records = cursor.take()
                if ends is not None and cursor.position >= ends[partition]:
                    records = [record for record in records if record.offset < ends[partition]]
                    del reader.cursors[partition]
                if records:
                    yield partition, records
    finally:
        reader.close()
