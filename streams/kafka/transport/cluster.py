"""Connections to the brokers, and which broker leads what."""

import asyncio
import ssl
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeVar

from aiokafka import TopicPartition, errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.group import LeaveGroupRequest
from aiokafka.protocol.offset import OffsetRequest

from ....schemas.errors import ClickwiseError, WrongCallError
from ....schemas.settings import Settings
from .security import connection_options
from .wire import InterruptionError, Metadata, check

REQUEST_MS = 20_000
EARLIEST, LATEST = -2, -1
GROUP, TRANSACTION = 0, 1

Address = tuple[str, int]
Value = TypeVar("Value")

_BAD_LOGIN = (
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)


class TopicInfo(NamedTuple):
    id: str
    leaders: dict[int, int]


class Cluster:
    """A view that is never repaired: after an InterruptionError, close it and open another."""

    def __init__(self, settings: Settings) -> None:
        self.topics: dict[str, TopicInfo] = {}
        self._name = settings.broker or ""
        try:
            self._seeds = [(host, port) for host, port, _ in collect_hosts(self._name)]
        except (ValueError, TypeError):
            raise WrongCallError("--broker takes HOST:PORT, or several with commas between them.") from None
        self._options = connection_options(settings.kafka)
        self._nodes: dict[int, Address] = {}
        self._connections: dict[tuple[Address, str], Any] = {}
        self._connecting: defaultdict[tuple[Address, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._closed = False

    async def __aenter__(self) -> Self:
        for seed in self._seeds:
            try:
                await self._connect(seed, "")
            except InterruptionError:
                if seed is self._seeds[-1]:
                    raise
            else:
                self.seed = seed
                break
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Requests under way, and later ones, raise InterruptionError."""
        self._closed = True
        for connection in self._connections.values():
            connection.close()

    async def send(self, address: Address, request: Any, line: str = "") -> Any:
        """A broker answers one connection in order, so work that must not queue takes its own `line`."""
        connection = self._connections.get((address, line))
        if not (connection and connection.connected()):  # brokers close idle connections
            connection = await self._connect(address, line)
        try:
            return await connection.send(request)
        except (errors.KafkaConnectionError, OSError) as error:
            raise InterruptionError(f"Lost the connection to Kafka at {address[0]}:{address[1]}.") from error

    async def describe(self, topics: Iterable[str]) -> dict[str, TopicInfo]:
        """Those of the topics that exist. Asking creates none."""
        request = Metadata([(bytes(16), topic, {}) for topic in topics], False, False, False, {})
        response = await self.send(self.seed, request)
        self._nodes = {node: (host, port) for node, host, port, *_ in response.brokers}
        self.controller = self._nodes.get(response.controller, self.seed)
        found = {}
        for code, name, topic_id, _, partitions, *_ in response.topics:
            if code != errors.UnknownTopicOrPartitionError.errno:
                check(code, f"describing the topic {name}")
                found[name] = TopicInfo(topic_id, {row[1]: row[2] for row in partitions})
        self.topics.update(found)
        return found

    def partitions(self, topic: str) -> list[TopicPartition]:
        return [TopicPartition(topic, number) for number in sorted(self.topics[topic].leaders)]

    def leader(self, partition: TopicPartition) -> Address:
        address = self._nodes.get(self.topics[partition.topic].leaders.get(partition.partition, -1))
        if address is None:
            raise InterruptionError(f"{place(partition)} has no leader.")
        return address

    def by_leader(self, values: Mapping[TopicPartition, Value]) -> dict[Address, dict[TopicPartition, Value]]:
        groups: defaultdict[Address, dict[TopicPartition, Value]] = defaultdict(dict)
        for partition, value in values.items():
            groups[self.leader(partition)][partition] = value
        return groups

    async def coordinator(self, kind: int, key: str) -> Address:
        # A new cluster makes its coordinators' topics on the first request.
        for _ in range(50):
            response = await self.send(self.seed, FindCoordinatorRequest(key, kind))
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

    async def _connect(self, address: Address, line: str) -> Any:
        async with self._connecting[address, line]:
            present = self._connections.get((address, line))
            if not (present and present.connected()) and not self._closed:
                self._connections[address, line] = await self._open(address)
            if self._closed:
                self.close()
                raise InterruptionError("The connections to Kafka are closed.")
            return self._connections[address, line]

    async def _open(self, address: Address) -> Any:
        where = f"Kafka at {address[0]}:{address[1]}"
        try:
            return await create_conn(*address, request_timeout_ms=REQUEST_MS, **self._options)
        except _BAD_LOGIN as error:
            raise ClickwiseError(
                f"{where} refused the login ({error.message}). "
                "Check kafka.username, kafka.password and kafka.sasl_mechanism."
            ) from None
        except (errors.KafkaConnectionError, OSError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
                raise ClickwiseError(
                    f"TLS to {where} failed: {cause}. Check kafka.ca_file and kafka.certificate_file."
                ) from None
            hung_up = isinstance(error, errors.KafkaConnectionError | ConnectionResetError)
            reason = "it hung up, as it does if kafka.tls or the login does not suit it" if hung_up else error
            raise InterruptionError(f"Cannot reach {where}: {str(reason) or 'no answer'}.") from error


def by_topic(values: Mapping[TopicPartition, Value], row: Callable[[int, Value], Any]) -> list[Any]:
    """The protocol's usual nesting: [(topic, [row(partition, value), ...]), ...]."""
    topics = defaultdict(list)
    for (topic, number), value in values.items():
        topics[topic].append(row(number, value))
    return list(topics.items())


def place(partition: TopicPartition) -> str:
    return f"{partition.topic}[{partition.partition}]"
