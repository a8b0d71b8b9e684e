"""Commits a batch's outputs, changelog and input offsets as one Kafka transaction."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.protocol import transaction as requests

from ...clock import wall_clock_ms
from .cluster import GROUP, TRANSACTION, Cluster, by_topic, place
from .connections import REQUEST_MS, Address
from .error_codes import InterruptionError, check
from .record_batches import Bytes, codecs_for, record_batches
from .wire import Produce, Rows, TxnOffsetCommit

ALL_REPLICAS = -1

_BUSY = (errors.ConcurrentTransactions.errno, errors.CoordinatorLoadInProgressError.errno)


class Membership(NamedTuple):
    """A worker's place in its group, from one rebalance to the next."""

    group: str
    generation: int
    member: str


class Transactor:
    """One transactional id, with one transaction at a time.

    A request that got no answer is never sent again: it might still arrive, in the next transaction.
    The caller starts a new Transactor instead, which settles the old one's transaction and fences it.
    """

    def __init__(
        self, cluster: Cluster, transactional_id: str, membership: Membership, broadcast: str = ""
    ) -> None:
        """`broadcast` is the topic that every worker reads."""
        self.id, self._broadcast = transactional_id, broadcast
        self._cluster, self._membership = cluster, membership
        self._sequences: Counter[TopicPartition] = Counter()

    async def start(self, timeout_seconds: float) -> None:
        self._coordinator = await self._cluster.coordinator(TRANSACTION, self.id)
        self._group_coordinator = await self._cluster.coordinator(GROUP, self._membership.group)
        request = requests.InitProducerIdRequest(self.id, int(timeout_seconds * 1000))
        response = await self._ask(self._coordinator, request)
        self._producer: tuple[int, int] = response.producer_id, response.producer_epoch

    async def commit(
        self, outputs: Mapping[TopicPartition, Rows], positions: Mapping[TopicPartition, int]
    ) -> dict[TopicPartition, int]:
        """Return the offset after the last row written to each partition."""
        await self._begin(outputs)
        ends = await self._produce(outputs)
        # Only now: so a transaction that passes the fence has all its rows in the log before the next
        # owner asks where the log ends, and that owner's restore waits for its outcome.
        await self._pass_fence(positions)
        await self._end()
        return ends

    async def _begin(self, outputs: Mapping[TopicPartition, Rows]) -> None:
        partitions = by_topic(outputs, lambda number, _: number)
        await self._ask(
            self._coordinator, requests.AddPartitionsToTxnRequest(self.id, *self._producer, partitions)
        )
        group = self._membership.group
        await self._ask(self._coordinator, requests.AddOffsetsToTxnRequest(self.id, *self._producer, group))

    async def _produce(self, outputs: Mapping[TopicPartition, Rows]) -> dict[TopicPartition, int]:
        codecs = codecs_for(outputs, self._broadcast)
        ends: dict[TopicPartition, int] = {}
        batches = {one: self._batches(one, rows, codecs[one]) for one, rows in outputs.items()}
        # A request holds at most one batch a partition.
        while wave := {
            partition: batch for partition, rest in batches.items() if (batch := next(rest, None))
        }:
            first, *others = (self._send(*share, ends) for share in self._cluster.by_leader(wave).items())
            await (asyncio.gather(first, *others) if others else first)
        return ends

    async def _pass_fence(self, positions: Mapping[TopicPartition, int]) -> None:
        """The broker takes offsets only from a member of the group's present generation."""
        group, generation, member = self._membership
        topics = by_topic(positions, lambda number, offset: (number, offset, -1, ""))
        request = TxnOffsetCommit(self.id, group, *self._producer, generation, member, None, topics)
        await self._ask(self._group_coordinator, request)

    async def _end(self) -> None:
        await self._ask(self._coordinator, requests.EndTxnRequest(self.id, *self._producer, True))

    def _batches(self, partition: TopicPartition, rows: Rows, codec: int) -> Iterator[tuple[Bytes, int]]:
        sequence = self._sequences[partition]
        self._sequences[partition] += len(rows)
        return record_batches(rows, self._producer, sequence, wall_clock_ms(), codec)

    async def _send(
        self,
        address: Address,
        wave: dict[TopicPartition, tuple[Bytes, int]],
        ends: dict[TopicPartition, int],
    ) -> None:
        topics = by_topic(wave, lambda number, batch: (number, batch[0]))
        request = Produce(self.id, ALL_REPLICAS, REQUEST_MS, topics)
        for topic, rows in (await self._cluster.send(address, request, self.id)).topics:
            for number, code, first_offset, *_ in rows:
                partition = TopicPartition(topic, number)
                check(code, f"writing to {place(partition)}")
                ends[partition] = first_offset + wave[partition][1]

    async def _ask(self, address: Address, request: Any) -> Any:
        """The last transaction's markers take a few milliseconds, and the coordinator is busy till then."""
        for attempt in range(1, 100):
            response = await self._cluster.send(address, request, self.id)
            code = _error_code(response)
            if code not in _BUSY:
                check(code, f"{self.id} sent {type(request).__name__}")
                return response
            await asyncio.sleep(0.002 * attempt)
        raise InterruptionError(f"The coordinator of {self.id} stays busy.")


def _error_code(response: Any) -> int:
    if hasattr(response, "error_code"):
        return response.error_code
    codes = {row[1] for topic in response.errors for row in topic[1]}
    return max(codes, key=lambda code: (code != 0, code != errors.OperationNotAttempted.errno))
