"""A Faust app whose messages are whole batches.

Faust runs the group: membership, rebalances, sticky assignment with standbys, and the agents. Its
record-by-record fetching, its commits and its tables stay idle: a batch commits its own offsets.
"""

import asyncio
import logging
import math
from collections.abc import AsyncIterable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from faust.assignor import PartitionAssignor
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage
from mode import CrashingSupervisor
from mode.threads import WorkerThread

from ....schemas.settings import Settings
from .error_codes import is_final
from .failover import with_failover
from .security import connection_options
from .transactions import Membership

log = logging.getLogger(__name__)

# A worker whose event loop is stuck for this long leaves the group, though its heartbeat thread lives.
STUCK_SECONDS = 120


@dataclass(frozen=True)
class Assignment:
    membership: Membership
    active: set[TopicPartition]
    standby: set[TopicPartition]
    members: dict[str, dict[str, list[int]]]
    """Each member's address, and its active partitions by topic."""


class Listener(Protocol):
    async def on_revoked(self) -> None: ...

    def on_assigned(self, assignment: Assignment) -> None: ...


@dataclass
class Delivery:
    """What an agent receives. The sender waits for the end of its `with`, and sees any error."""

    processor: Any
    batch: Any
    outcome: asyncio.Future[None]

    def __enter__(self) -> tuple[Any, Any]:
        return self.processor, self.batch

    def __exit__(self, kind: Any, error: BaseException | None, _: Any) -> bool:
        if isinstance(error, Exception):
            self.outcome.set_exception(error)
        elif not error:
            self.outcome.set_result(None)
        return self.outcome.done()

    async def finished(self, failure: asyncio.Future[Any]) -> None:
        """Even if cancelled, return only once the agent is done with the batch, or Faust has failed."""
        try:
            # Not `shield`, which logs a later error as a crash. A session that ends causes such errors.
            await asyncio.wait([self.outcome])
        except asyncio.CancelledError:
            await asyncio.wait([self.outcome, failure], return_when=asyncio.FIRST_COMPLETED)
            if self.outcome.done():
                self.outcome.exception()
            raise
        self.outcome.result()


Deliveries = AsyncIterable[Delivery]


class _Unparsed(faust.Schema):
    def loads_key(self, app: Any, message: Any, **_: Any) -> Any:
        return None

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _Assignor(PartitionAssignor):
    app: Any

    def _perform_assignment(self, cluster: Any, member_metadata: Any) -> Any:
        """Only some workers share the input. Each one that does sees less of a keyless user's clicks."""
        inputs, by_item = self.app.topic_names.inputs, self.app.topic_names.by_item

        def reluctance(member: str) -> tuple[bool, bool, str]:
            active = self._get_client_metadata(member_metadata[member]).assignment.actives
            return bool(active.get(by_item)), not any(map(active.get, inputs)), member

        intakes = math.ceil(len(member_metadata) / self.app.settings.kafka.workers_per_intake)
        for member in sorted(member_metadata, key=reluctance)[intakes:]:
            metadata = member_metadata[member]
            metadata.subscription = [topic for topic in metadata.subscription if topic not in inputs]
        return super()._perform_assignment(cluster, member_metadata)

    @classmethod
    def _get_copartitioned_groups(cls, topics: Any, cluster: Any, subscriptions: Any) -> Any:
        """Spread each topic alone. Faust ties topics of one size together, and trips when one grows."""
        groups: dict[int, list[set[str]]] = {}
        for topic in sorted(topics):
            if count := len(cluster.partitions_for_topic(topic) or ()):
                groups.setdefault(count, []).append({topic})
        return groups


class _NoTables(TableManager):
    async def on_start(self) -> None:
        self._tables_registered.set()

    async def on_rebalance(self, *_: Any, **__: Any) -> None:
        pass


class _DaemonThread(WorkerThread):
    def start(self) -> None:
        self.daemon = True  # or a stop during an outage would hang
        super().start()


class _GroupThread(driver.AIOKafkaConsumerThread):
    Worker = _DaemonThread
    app: Any
    _consumer: Any

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        settings: Settings = self.app.settings
        session_ms = int(settings.kafka.session_seconds * 1000)
        consumer = AIOKafkaConsumer(
            bootstrap_servers=settings.broker or "",
            group_id=settings.name,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            rebalance_timeout_ms=session_ms + 10_000,
            request_timeout_ms=session_ms + 20_000,
            max_poll_interval_ms=STUCK_SECONDS * 1000,
            metadata_max_age_ms=5000,  # how soon a topic's new partitions are found
            retry_backoff_ms=250,
            consumer_timeout_ms=60_000,  # how often its idle fetcher wakes
            **connection_options(settings.kafka),
        )
        with_failover(consumer._client, settings)
        return consumer

    async def on_partitions_assigned(self, assigned: Any, generation_id: int = 0) -> None:
        self._consumer.pause(*self._consumer.assignment())
        self.membership = Membership(self.app.conf.id, generation_id, self._consumer._coordinator.member_id)
        await super().on_partitions_assigned(assigned, generation_id)

    async def _keepalive2(self) -> None:
        """Without Faust's error after any pause of the process. One that costs the group is logged anyway."""
        while not self.should_stop:
            await self.sleep(1.1)
            await self._wakeup_timer_in_thread()

    def _stopped_set(self) -> None:
        with suppress(RuntimeError):  # after a crash the thread has closed its loop
            super()._stopped_set()

    async def check_group(self) -> None:
        """aiokafka expects a poll now and then, and parks its coordinator until an error is collected."""
        coordinator = self._consumer._coordinator
        with self._consumer._subscription.fetch_context():
            try:
                coordinator.check_errors()
            except errors.KafkaError as error:
                refused = isinstance(error, errors.BrokerResponseError) and is_final(error.errno)
                if refused or coordinator._coordination_task.done():
                    self.app.loop.call_soon_threadsafe(self.app.fail, error)
                else:
                    log.warning("Joining the group again after %r", error)


class _Consumer(driver.Consumer):
    app: Any
    _thread: Any

    def _new_consumer_thread(self) -> Any:
        return _GroupThread(self, loop=self.loop, beacon=self.beacon)

    async def on_partitions_revoked(self, revoked: Any) -> None:
        # First, because Faust goes on to empty the agents' queues.
        await self.app.listener.on_revoked()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: Any, generation_id: int = 0) -> None:
        await super().on_partitions_assigned(assigned, generation_id)
        self.resume_flow()
        self.app.flow_control.resume()
        self.app.on_rebalance_end()
        assignor = self.app.assignor
        active, standby = (
            {TopicPartition(*partition) for partition in partitions}
            for partitions in (assigned, assignor.assigned_standbys())
        )
        members = assignor.external_topics_metadata()
        self.app.listener.on_assigned(Assignment(self._thread.membership, active, standby, members))

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report its idle fetcher as a fault."""

    @faust.Service.task
    async def _keep_checking_group(self) -> None:
        while not self.should_stop:
            await self.sleep(2)
            if self._thread._consumer is not None and not self.should_stop:
                await self._thread.call_thread(self._thread.check_group)


class _Transport(driver.Transport):
    Consumer = _Consumer


class BatchApp(faust.App):
    """`address` names this worker to the others. `failure` resolves if Faust or an agent dies."""

    class BootStrategy(faust.App.BootStrategy):  # pyright: ignore[reportIncompatibleVariableOverride]
        enable_web = False
        enable_kafka_producer = False

    def __init__(self, settings: Settings, address: str, listener: Listener, topics: Any) -> None:
        self.settings, self.listener, self.topic_names = settings, listener, topics
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        super().__init__(
            settings.name,
            loop=asyncio.get_running_loop(),
            canonical_url=address,
            table_standby_replicas=settings.kafka.standbys,
            broker_session_timeout=settings.kafka.session_seconds + 10,
            agent_supervisor=CrashingSupervisor,
            stream_wait_empty=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            web_enabled=False,
            PartitionAssignor=_Assignor,
            TableManager=_NoTables,
        )

    def batches_of(self, *topics: str) -> Any:
        """A channel for an agent, which yields a Delivery a batch."""
        return self.topic(*topics, schema=_Unparsed(), acks=False)

    def prefer(self, topic: str, partitions: Iterable[int]) -> None:
        """Ask for partitions whose state is on disk: the assignor promotes standbys first."""
        assignor: Any = self.assignor
        assignor._assignment.standbys[topic] = list(partitions)

    async def deliver(self, source: TopicPartition, processor: Any, batch: Any) -> None:
        """Have the agent of `source` process the batch, and raise its error."""
        delivery = Delivery(processor, batch, self.loop.create_future())
        fields: Any = (*source, 0, 0.0, 0, None, None, delivery, None, 0, 0, TP(*source))
        consumer: Any = self.consumer
        await consumer.callback(ConsumerMessage(*fields, generation_id=self.consumer_generation_id))
        await delivery.finished(self.failure)

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    async def crash(self, reason: BaseException) -> None:
        self.fail(reason)
        await super().crash(reason)

    async def _on_agent_error(self, agent: Any, exc: BaseException) -> None:
        """Faust would commit offsets here, and leave the dead agent to a supervisor that tells nobody."""
        self.fail(exc)

    def _create_directories(self) -> None:
        """The state folder is not Faust's."""

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker, self)
