"""The deployment's log, on the ledger topic: the topics it began with, and how far intake has read.

The group's own offsets mirror the positions, for lag monitors. They cannot replace them: Kafka drops
them after a week without members, and everything would then count twice.
"""

import logging
from collections.abc import Mapping

import msgspec
from aiokafka import TopicPartition

from ...schemas.errors import ClickwiseError
from ...schemas.settings import Settings
from .clients import Publisher
from .topics import START_AFRESH, Topics
from .transport.cluster import EARLIEST, LATEST, Cluster, place
from .transport.reader import read_between

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
"""Of the deployment as a whole. Every record of an earlier format can still be read."""
_FORMAT_KEY, _RELOCATION_KEY = b"format", b"relocation"
_GO_ON = "To go on without them, start once with kafka.accept_loss = true."


class Origin(msgspec.Struct):
    """A topic as it was when first seen."""

    id: str
    partitions: int
    starts: dict[int, int] = {}


class Relocation(msgspec.Struct, omit_defaults=True):
    """What `clickwise move` and `clickwise grow` leave for the workers, and for their own next try."""

    unfinished: str = ""
    """The command that must be run again before any worker may."""
    kept_since: int = 0
    first_partitions: int = 0
    former_partitions: int = 0
    waiting: list[tuple[int, int, int]] = []
    """For each former partition, three offsets of the messages that were waiting."""


class DeploymentLog:
    def __init__(self, settings: Settings, topics: Topics) -> None:
        self.partition = TopicPartition(topics.ledger, 0)
        self._settings, self._topics = settings, topics
        self._values: dict[bytes, bytes] = {}
        self._read_to = 0
        self._spread: tuple[int, int] | None = None

    async def catch_up(self, cluster: Cluster, *, settled: bool) -> None:
        """With `settled`, also wait for the outcome of the transactions that are open now."""
        ends = await cluster.offsets([self.partition], LATEST, committed=not settled)
        earliest = await cluster.offsets([self.partition], EARLIEST)
        starts = {self.partition: max(self._read_to, earliest[self.partition])}
        async for _, records in read_between(cluster, starts, ends):
            self._values.update((record.key, record.value) for record in records)
        self._read_to = max(self._read_to, ends[self.partition])
        if (version := int(self._values.get(_FORMAT_KEY, FORMAT_VERSION))) > FORMAT_VERSION:
            raise ClickwiseError(
                f"The topics of {self._settings.name} have format {version}, and this Clickwise reads "
                f"format {FORMAT_VERSION}. Run the version that wrote them."
            )

    async def register(self, cluster: Cluster, publisher: Publisher) -> None:
        """Note the topics that are new to the deployment, and refuse those that were swapped."""
        topics, accept_loss = self._topics, self._settings.kafka.accept_loss
        used = any((await cluster.offsets(cluster.partitions(topics.users), LATEST)).values())
        await self.catch_up(cluster, settled=False)
        if used and _FORMAT_KEY not in self._values:
            raise ClickwiseError(f"The topic {topics.ledger} was emptied or recreated. {START_AFRESH}")
        rows = {}
        for name in [*topics.inputs, topics.recommendations, *topics.internal]:
            known, found = self.origin(name), cluster.topics[name]
            replaceable = name == topics.recommendations or (name in topics.inputs and accept_loss)
            if known is None or (known.id != found.id and replaceable):
                origin = Origin(found.id, len(found.leaders))
                if not known and name in topics.event_sources:
                    origin.starts = await self._starts(cluster, name)
                rows[f"topic/{name}".encode()] = msgspec.json.encode(origin)
        version = b"%d" % FORMAT_VERSION
        if rows or self._values.get(_FORMAT_KEY) != version:
            await publisher.send_batches({self.partition: [*rows.items(), (_FORMAT_KEY, version)]})
        self._values.update(rows)
        self.verify(cluster)

    def verify(self, cluster: Cluster) -> None:
        """Positions mean nothing in a recreated topic, and a user's partition must never change."""
        for name in [*self._topics.inputs, *self._topics.internal]:
            known, found = self.origin(name), cluster.topics[name]
            assert known
            is_input = name in self._topics.inputs
            if known.id != found.id:
                advice = f"Unread records of the old one are lost. {_GO_ON}" if is_input else START_AFRESH
                raise ClickwiseError(f"The topic {name} was deleted and recreated. {advice}")
            if not is_input and known.partitions != len(found.leaders):
                keep = f"must keep its {known.partitions} partitions"
                raise ClickwiseError(f"The topic {name} {keep}. {START_AFRESH}")

    def origin(self, topic: str) -> Origin | None:
        value = self._values.get(f"topic/{topic}".encode())
        return msgspec.json.decode(value, type=Origin) if value else None

    @property
    def relocation(self) -> Relocation:
        return msgspec.json.decode(self._values.get(_RELOCATION_KEY, b"{}"), type=Relocation)

    async def note(self, publisher: Publisher, relocation: Relocation, grown: Mapping[str, int] = {}) -> None:
        """`grown` has topics' new numbers of partitions."""
        rows = {}
        for name, count in grown.items():
            origin = self.origin(name)
            assert origin
            rows[f"topic/{name}".encode()] = msgspec.json.encode(Origin(origin.id, count))
        rows[_RELOCATION_KEY] = msgspec.json.encode(relocation)
        await publisher.send_batches({self.partition: list(rows.items())})
        self._values.update(rows)
        self._spread = None

    def refuse_unfinished(self) -> None:
        if command := self.relocation.unfinished:
            raise ClickwiseError(f"`{command}` has not finished for {self._settings.name}. Run it again.")

    def lists_of(self, partition: int) -> TopicPartition:
        """By the counts that the deployment began with, so that a user's list never changes partition."""
        if self._spread is None:
            origin = self.origin(self._topics.recommendations)
            assert origin
            self._spread = (
                self.relocation.first_partitions or self._settings.kafka.partitions,
                origin.partitions,
            )
        return TopicPartition(self._topics.recommendations, partition % self._spread[0] % self._spread[1])

    def position(self, cluster: Cluster, partition: TopicPartition) -> int | None:
        """None for the partition's beginning."""
        if value := self._values.get(position_key(cluster, partition)):
            return int(value)
        origin = self.origin(partition.topic)
        return origin and origin.starts.get(partition.partition)

    async def _starts(self, cluster: Cluster, topic: str) -> dict[int, int]:
        kafka, partitions = self._settings.kafka, cluster.partitions(topic)
        if kafka.start == "beginning":
            return {}
        offsets = await cluster.offsets(partitions, LATEST, committed=True)
        if (start_time := kafka.start_time()) is not None:
            later = await cluster.offsets(partitions, start_time, committed=True)
            offsets |= {partition: offset for partition, offset in later.items() if offset >= 0}
        return {partition.partition: offset for partition, offset in offsets.items()}


def position_rows(cluster: Cluster, positions: Mapping[TopicPartition, int]) -> list[tuple[bytes, bytes]]:
    return [(position_key(cluster, partition), b"%d" % offset) for partition, offset in positions.items()]


def position_key(cluster: Cluster, partition: TopicPartition) -> bytes:
    return f"position/{partition.topic}/{cluster.topics[partition.topic].id}/{partition.partition}".encode()


async def resume_at(
    cluster: Cluster, positions: Mapping[TopicPartition, int | None], accept_loss: bool
) -> dict[TopicPartition, int]:
    """Where to read on, once it is certain that no unread record has gone."""
    earliest, latest = await cluster.offsets(positions, EARLIEST), await cluster.offsets(positions, LATEST)
    if any((position or 0) > latest[partition] for partition, position in positions.items()):
        await cluster.confirm_leaders()
    offsets = {}
    for partition, position in positions.items():
        first, end = earliest[partition], latest[partition]
        offsets[partition] = first if position is None else min(max(position, first), end)
        if position is not None and position != offsets[partition]:
            loss = (
                f"Offsets {position} to {first - 1} of {place(partition)} were deleted before they were read."
                if position < first
                else f"{place(partition)} was read to offset {position}, but now ends at {end}."
            )
            if not accept_loss:
                raise ClickwiseError(f"{loss} {_GO_ON}")
            log.warning(loss)
    return offsets
