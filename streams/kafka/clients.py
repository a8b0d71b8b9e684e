"""Reading and writing a deployment's topics from outside its transactions."""

import asyncio
import functools
import zlib
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.partitioner import DefaultPartitioner

from ...schemas import CleanEvent, Item, Settings
from ...schemas.errors import ClickwiseError, UnavailableError
from ...schemas.readers.decoder import NATIVE_HEADER, encode_event
from ..catalog.changes import Change, encode_change
from ..clock import wall_clock_ms
from .topics import Topics
from .transport.cluster import EARLIEST, LATEST, Cluster
from .transport.failover import with_failover
from .transport.reader import Record, read_between
from .transport.security import connection_options
from .transport.wire import BATCH_BYTES, Rows

SUBMIT_SECONDS, SEND_SECONDS = 10, 120
EVENTS_A_SEND = 4096
"""No partition gets further ahead of the others than this."""

Timed = list[tuple[Any, Any, float]]
"""Keys and values, each with its place in the time since the last send, from 0 to 1."""


class Publisher(AbstractAsyncContextManager["Publisher"]):
    """An idempotent producer. Each call returns once every in-sync replica has the records."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._topics = settings, Topics(settings)
        self._producer: AIOKafkaProducer | None = None
        self._starting, self._sent_at = asyncio.Lock(), wall_clock_ms()

    async def __aexit__(self, *_: object) -> None:
        await self._discard(self._producer)

    async def submit_events(self, events: Sequence[CleanEvent]) -> None:
        """For a few events: concurrent calls share their requests."""
        async with self._sending(SUBMIT_SECONDS) as producer:
            receipts = [
                await producer.send(topic, value, key, number, headers=[NATIVE_HEADER])
                for (topic, number), rows in (await self._by_user(producer, events)).items()
                for key, value, _ in rows
            ]
            await asyncio.gather(*receipts)

    async def submit_items(self, items: Sequence[Change]) -> None:
        """All of an item's changes go to the partition of its entry, and so keep their order."""
        topic, rows, choose = self._topics.catalog, defaultdict(list), DefaultPartitioner()
        async with self._sending(SUBMIT_SECONDS) as producer:
            numbers = sorted(await producer.partitions_for(topic))
        for change in items:
            number = choose(change.item.encode(), numbers, numbers) if len(numbers) > 1 else 0
            rows[TopicPartition(topic, number)].append(encode_change(change))
        await self.send_batches(rows, seconds=SUBMIT_SECONDS)

    async def submit_rejects(self, rejects: Iterable[bytes]) -> None:
        async with self._sending(SUBMIT_SECONDS) as producer:
            await asyncio.gather(*[await producer.send(self._topics.rejects, reject) for reject in rejects])

    async def send_events(self, events: Sequence[CleanEvent]) -> None:
        """Timestamps rise from event to event, so that workers can merge the partitions in this order."""
        for start in range(0, len(events), EVENTS_A_SEND):
            async with self._sending(SEND_SECONDS) as producer:
                outputs = await self._by_user(producer, events[start : start + EVENTS_A_SEND])
            await self._send_timed(outputs, [NATIVE_HEADER], SEND_SECONDS)

    async def send_to_items(self, messages: dict[int, list[Any]]) -> None:
        from ..contracts.messages import pack  # loads Numba, which the other clients do without

        await self.send_batches(
            {
                TopicPartition(self._topics.by_item, number): [(None, value) for value in pack(share)]
                for number, share in messages.items()
            }
        )

    async def send_batches(
        self, outputs: Mapping[TopicPartition, Rows], seconds: float = SEND_SECONDS
    ) -> None:
        timed = {place: [(*row, 1.0) for row in rows] for place, rows in outputs.items()}
        await self._send_timed(timed, [], seconds)

    async def _send_timed(
        self, outputs: Mapping[TopicPartition, Timed], headers: list[Any], seconds: float
    ) -> None:
        self._sent_at, since = wall_clock_ms(), self._sent_at
        span = min(max(self._sent_at - since, 0), 1000)
        start = self._sent_at - span

        async def send_rows(producer: AIOKafkaProducer, partition: TopicPartition, rows: Timed) -> None:
            done = 0
            while done < len(rows):
                batch = producer.create_batch()
                for key, value, share in rows[done:]:
                    timestamp = start + int(share * span)
                    if batch.append(key=key, value=value, timestamp=timestamp, headers=headers) is None:
                        break
                done += batch.record_count()
                await (await producer.send_batch(batch, partition.topic, partition=partition.partition))

        async with self._sending(seconds) as producer:
            await asyncio.gather(*(send_rows(producer, *output) for output in outputs.items()))

    async def _by_user(
        self, producer: AIOKafkaProducer, events: Sequence[CleanEvent]
    ) -> dict[TopicPartition, Timed]:
        """Keys are hashed as librdkafka does it.

        Only a partition keeps order, so the events of a stranger who logs in go to that of their user.
        """
        person: dict[str, str] = {}
        for event in events:
            if event.previous:
                person.setdefault(event.previous, person.setdefault(event.user, event.user))
        count = len(await producer.partitions_for(self._topics.events))
        rows, step = defaultdict(list), 1 / max(len(events), 1)
        for at, event in enumerate(events, 1):
            number = zlib.crc32(person.get(event.user, event.user).encode()) % count
            rows[number].append((event.user.encode(), encode_event(event), at * step))
        return {TopicPartition(self._topics.events, number): share for number, share in rows.items()}

    @asynccontextmanager
    async def _sending(self, seconds: float) -> AsyncIterator[AIOKafkaProducer]:
        producer = None
        try:
            async with asyncio.timeout(seconds):
                async with self._starting:
                    if (producer := self._producer) is None:
                        producer = AIOKafkaProducer(
                            bootstrap_servers=self.settings.broker or "",
                            enable_idempotence=True,
                            max_batch_size=BATCH_BYTES,
                            **connection_options(self.settings.kafka),
                        )
                        with_failover(producer.client, self.settings)
                        await producer.start()
                        self._producer = producer
                yield producer
        except (errors.KafkaError, TimeoutError) as error:
            # After a failure the producer's sequence numbers may have a gap, so the next call gets a new one.
            await self._discard(producer)
            final = isinstance(error, errors.TopicAuthorizationFailedError | errors.MessageSizeTooLargeError)
            raise (ClickwiseError if final else UnavailableError)(
                f"Kafka did not confirm the write: {error!r}."
            ) from error

    async def _discard(self, producer: AIOKafkaProducer | None) -> None:
        if producer is self._producer:
            self._producer = None
        if producer:
            await asyncio.wait([asyncio.create_task(producer.stop())], timeout=1)
            await producer.client.close()


def send(settings: Settings, items: Iterable[Sequence[Item]], events: Iterable[Sequence[CleanEvent]]) -> None:
    """Publish to the catalog and events topics, which are created if they are missing."""

    async def publish() -> None:
        topics = Topics(settings)
        async with Cluster(settings) as cluster:
            await topics.create(cluster, [topics.events, topics.catalog])
        async with Publisher(settings) as publisher:
            for batch in items:
                await publisher.submit_items(batch)
            for batch in events:
                await publisher.send_events(batch)

    asyncio.run(publish())


def send_to_items(settings: Settings, make: Callable[[int], dict[int, list[Any]]]) -> None:
    """Send the item stage the messages that `make` builds for its number of partitions."""

    async def publish() -> None:
        async with Cluster(settings) as cluster, Publisher(settings) as publisher:
            await publisher.send_to_items(make(len(await _existing(cluster, [Topics(settings).by_item]))))

    asyncio.run(publish())


def _blocking[**P, Value](read: Callable[P, AsyncGenerator[Value]]) -> Callable[P, Iterator[Value]]:
    @functools.wraps(read)
    def values(*arguments: P.args, **keywords: P.kwargs) -> Iterator[Value]:
        with closing(asyncio.Runner()) as runner:
            steps = read(*arguments, **keywords)
            while (value := runner.run(anext(steps, None))) is not None:
                yield value

    return values


@_blocking
async def read_topic(
    settings: Settings, *, limit: int | None = None, catalog: bool = False
) -> AsyncGenerator[tuple[TopicPartition, list[Record]]]:
    """The committed events that exist now, or the catalog if there is one. A batch is of one partition.

    It joins no group, commits nothing and creates nothing.
    """
    topics = Topics(settings)
    async with Cluster(settings) as cluster:
        names = list(await cluster.describe([topics.catalog if catalog else topics.events]))
        if not catalog:
            names = [*names, *settings.kafka.input_topics] or [topics.events]
        partitions = await _existing(cluster, names)
        starts = await cluster.offsets(partitions, EARLIEST)
        ends = await cluster.offsets(partitions, LATEST, committed=True)
        async for partition, records in read_between(cluster, starts, ends, lenient=True):
            yield partition, records[:limit]
            if limit is not None and (limit := limit - len(records)) <= 0:
                return


@_blocking
async def follow_lists(settings: Settings, *, from_start: bool) -> AsyncGenerator[list[Record]]:
    """The records of the recommendations topic as they are committed."""
    async with Cluster(settings) as cluster:
        partitions = await _existing(cluster, [Topics(settings).recommendations])
        starts = await cluster.offsets(partitions, EARLIEST if from_start else LATEST, committed=True)
        async for _, records in read_between(cluster, starts, None):
            yield records


async def _existing(cluster: Cluster, topics: list[str]) -> list[TopicPartition]:
    found = await cluster.describe(topics)
    if missing := [topic for topic in topics if topic not in found]:
        raise ClickwiseError(f"The topic {missing[0]} does not exist. Check --name, or start a worker first.")
    return [partition for topic in found for partition in cluster.partitions(topic)]
