"""Which broker leads and coordinates what."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.group import LeaveGroupRequest
from aiokafka.protocol.offset import OffsetRequest

from ....schemas.settings import Settings
from .connections import Address, Connections
from .error_codes import InterruptionError, check
from .wire import Metadata

EARLIEST, LATEST = -2, -1
GROUP, TRANSACTION = 0, 1


class TopicInfo(NamedTuple):
    id: str
    leaders: dict[int, int]
    epochs: dict[int, int]
    replicas: int
    """Of the partition that has the fewest."""


class Cluster(Connections, AbstractAsyncContextManager["Cluster"]):
    """A view that is never repaired: after an InterruptionError, close it and open another.

    A broker that wakes from a freeze still answers as a leader, with offsets that are out of date. It can
    commit nothing, so what was read from it does no harm as long as writes go to it too.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.topics: dict[str, TopicInfo] = {}
        self.nodes: dict[int, Address] = {}

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def describe(self, topics: Iterable[str]) -> dict[str, TopicInfo]:
        """Those of the topics that exist. Asking creates none."""
        response = await self.ask_any(Metadata([(bytes(16), one) for one in topics], False, False, False))
        self.nodes = {node: (host, port) for node, host, port, *_ in response.brokers}
        if not self.nodes:
            raise InterruptionError("Kafka has no broker that is ready.")
        self.controller = self.nodes.get(response.controller) or next(iter(self.nodes.values()))
        found = {}
        for code, name, topic_id, _, rows, *_ in response.topics:
            if code != errors.UnknownTopicOrPartitionError.errno:
                check(code, f"describing the topic {name}")
                leaders, epochs = ({row[1]: row[column] for row in rows} for column in (2, 3))
                found[name] = TopicInfo(
                    topic_id, leaders, epochs, min((len(row[4]) for row in rows), default=0)
                )
                known = self.topics.get(name)
                if known and known.id == topic_id and not known.epochs.items() <= epochs.items():
                    raise InterruptionError(f"A leader of the topic {name} has changed.")
        self.topics.update(found)
        return found

    async def confirm_leaders(self) -> None:
        """Before an answer is taken for a loss: give a broker that has just woken time to hear the news."""
        await asyncio.sleep(3)
        await self.describe(list(self.topics))

    def partitions(self, topic: str) -> list[TopicPartition]:
        return [TopicPartition(topic, number) for number in sorted(self.topics[topic].leaders)]

    def leader(self, partition: TopicPartition) -> Address:
        address = self.nodes.get(self.topics[partition.topic].leaders.get(partition.partition, -1))
        if address is None:
            raise InterruptionError(f"{place(partition)} has no leader.")
        return address

    def by_leader[Value](
        self, values: Mapping[TopicPartition, Value]
    ) -> dict[Address, dict[TopicPartition, Value]]:
        groups: defaultdict[Address, dict[TopicPartition, Value]] = defaultdict(dict)
        for partition, value in values.items():
            groups[self.leader(partition)][partition] = value
        return groups

    async def coordinator(self, kind: int, key: str) -> Address:
        # A new cluster makes its coordinators' topics on the first request.
        for _ in range(50):
            response = await self.ask_any(FindCoordinatorRequest(key, kind))
            if response.error_code != errors.CoordinatorNotAvailableError.errno:
                check(response.error_code, f"finding the coordinator of {key}")
                return response.host, response.port
            await asyncio.sleep(0.1)
        raise InterruptionError(
            f"Kafka has no coordinator for {key}. With fewer than three brokers, set the broker's "
            "transaction.state.log.replication.factor, transaction.state.log.min.isr and "
            "offsets.topic.replication.factor to 1."
        )

    async def offsets(
        self, partitions: Iterable[TopicPartition], at: int, *, committed: bool = False
    ) -> dict[TopicPartition, int]:
        """At EARLIEST, LATEST or a time (-1 if none is later). `committed` stops at open transactions."""
        found = {}
        for address, share in self.by_leader(dict.fromkeys(partitions, at)).items():
            request = OffsetRequest(-1, int(committed), by_topic(share, lambda number, at: (number, at)))
            for topic, rows in (await self.send(address, request)).topics:
                for number, code, _, offset in rows:
                    check(code, f"asking for the offsets of {topic}")
                    found[TopicPartition(topic, number)] = offset
        return found

    async def remove_member(self, group: str, member: str) -> None:
        """Spare the group the wait for a dead member's session to run out. It may be gone already."""
        await self.send(await self.coordinator(GROUP, group), LeaveGroupRequest(group, member))


def by_topic[Value](values: Mapping[TopicPartition, Value], row: Callable[[int, Value], Any]) -> list[Any]:
    """The protocol's usual nesting: [(topic, [row(partition, value), ...]), ...]."""
    topics = defaultdict(list)
    for (topic, number), value in values.items():
        topics[topic].append(row(number, value))
    return list(topics.items())


def place(partition: TopicPartition) -> str:
    return f"{partition.topic}[{partition.partition}]"
