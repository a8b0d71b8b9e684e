"""Raises a stopped deployment's number of user partitions.

The new number is a multiple of the old, so a partition's users go only to itself and to new ones of its
own: its heirs. Each step can be repeated, and the deployment's log says which is next.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.protocol.admin import CreatePartitionsRequest, DescribeGroupsRequest
from msgspec.structs import replace

from ....schemas import Settings
from ....schemas.errors import ClickwiseError, WrongCallError
from ...contracts.messages import pack, unpack_for_users
from ..changelogs import POSITION_KEY, Position
from ..clients import Publisher
from ..deployment_log import DeploymentLog, Relocation, resume_at
from ..topics import Topics
from ..transport.cluster import EARLIEST, GROUP, LATEST, Cluster
from ..transport.connections import REQUEST_MS
from ..transport.error_codes import check
from ..transport.reader import Record, read_between
from .placement import is_user, message_partition, row_writer, user_count_row, user_row_partitions

COMMAND = "clickwise grow --partitions {}"


async def grow(settings: Settings, count: int) -> int:
    """Return the former number."""
    topics = Topics(settings)
    deployment = DeploymentLog(settings, topics)
    async with Cluster(settings) as cluster:
        if len(await cluster.describe(topics.internal)) < len(topics.internal):
            raise ClickwiseError(f"Kafka has no deployment called {settings.name}. Check --name.")
        async with Publisher(settings) as publisher:
            await deployment.catch_up(cluster, settled=True)
            if deployment.relocation.unfinished != COMMAND.format(count):
                await _begin(cluster, publisher, deployment, count)
        await _add_partitions(cluster, [topics.users, topics.by_user], count)
        former = deployment.relocation.former_partitions
        async with Publisher(settings) as publisher:  # a new one, which knows the new partitions
            splits = [_Split(cluster, publisher, range(first, count, former)) for first in range(former)]
            if not deployment.relocation.waiting:
                waiting = [await split.copy_rows() for split in splits]
                await deployment.note(publisher, replace(deployment.relocation, waiting=waiting))
            for split, offsets in zip(splits, deployment.relocation.waiting, strict=True):
                await split.drop_rows()
                await split.share_messages(*offsets)
            done = replace(deployment.relocation, unfinished="", former_partitions=0, waiting=[])
            await deployment.note(publisher, done, grown={topics.users: count, topics.by_user: count})
    return former


async def _begin(cluster: Cluster, publisher: Publisher, deployment: DeploymentLog, count: int) -> None:
    settings, command = publisher.settings, COMMAND.format(count)
    deployment.refuse_unfinished()
    before, origin = deployment.relocation, deployment.origin(Topics(settings).users)
    if not origin:
        raise ClickwiseError(f"No worker of {settings.name} has run yet.")
    if count <= (former := origin.partitions) or count % former:
        raise WrongCallError(
            f"{settings.name} has {former} partitions, and grows to a multiple of that, such as {2 * former}."
        )
    await _expect_no_workers(settings, cluster)
    await deployment.note(
        publisher, Relocation(command, before.kept_since, before.first_partitions or former, former)
    )
    # Any worker that joins after this second look finds the note, and stops.
    await deployment.catch_up(cluster, settled=True)
    try:
        await _expect_no_workers(settings, cluster)
    except ClickwiseError:
        await deployment.note(publisher, before)
        raise


async def _expect_no_workers(settings: Settings, cluster: Cluster) -> None:
    """A worker that was killed stays in the group until its session runs out."""
    deadline = time.monotonic() + settings.kafka.session_seconds + 2
    while True:
        coordinator = await cluster.coordinator(GROUP, settings.name)
        (group,) = (await cluster.send(coordinator, DescribeGroupsRequest([settings.name]))).groups
        code, members = group[0], group[5]
        check(code, f"describing the group {settings.name}")
        if not members:
            return
        if time.monotonic() > deadline:
            raise ClickwiseError(f"Stop the workers of {settings.name} first. Running: {len(members)}.")
        await asyncio.sleep(0.5)


async def _add_partitions(cluster: Cluster, topics: list[str], count: int) -> None:
    wanted: Any = [(topic, (count, None)) for topic in topics]
    request = CreatePartitionsRequest(wanted, REQUEST_MS, False)
    for topic, code, message in (await cluster.send(cluster.controller, request)).topic_errors:
        if code != errors.InvalidPartitionsError.errno:  # an earlier try added them
            check(code, f"adding partitions to the topic {topic}", message)
    for _ in range(100):
        found = await cluster.describe(topics)
        if all(len(one.leaders) == count and min(one.leaders.values()) >= 0 for one in found.values()):
            return
        await asyncio.sleep(0.2)
    raise ClickwiseError(f"The topics {' and '.join(topics)} did not come to {count} partitions.")


class _Split:
    """One partition, and its heirs. The first heir is the partition itself."""

    def __init__(self, cluster: Cluster, publisher: Publisher, heirs: range) -> None:
        self._cluster, self._publisher, self._topics = cluster, publisher, Topics(publisher.settings)
        self._heirs = heirs
        self._changelog = TopicPartition(self._topics.users, heirs[0])
        self._input = TopicPartition(self._topics.by_user, heirs[0])

    async def copy_rows(self) -> tuple[int, int, int]:
        """Return offsets of the waiting messages: their start, the first not yet taught, and their end."""
        live, users, position = await self._live_rows(), Counter[int](), None
        async with row_writer(self._publisher) as write:
            async for record in self._read(self._changelog):
                if live.get(record.key, (None,))[0] != record.offset:
                    continue  # not even for a moment: it may be of a user who was erased
                if record.key == POSITION_KEY:
                    position = Position.of(record.value)
                for heir in set(user_row_partitions(record.key, self._heirs)) - {self._heirs[0]}:
                    await write(self._topics.users, heir, (record.key, record.value))
                    users[heir] += live[record.key][1]
            for heir, count in users.items():
                await write(self._topics.users, heir, user_count_row(count))
        accept_loss = self._publisher.settings.kafka.accept_loss
        found = await resume_at(self._cluster, {self._input: position and position.state}, accept_loss)
        start, ends = found[self._input], await self._cluster.offsets([self._input], LATEST)
        return start, max(start, position.taught if position else 0), ends[self._input]

    async def drop_rows(self) -> None:
        users = 0
        async with row_writer(self._publisher) as write:
            for key, (_, counts) in (await self._live_rows()).items():
                if (owners := user_row_partitions(key, self._heirs)) and self._heirs[0] not in owners:
                    await write(*self._changelog, (key, None))
                else:
                    users += counts
            await write(*self._changelog, user_count_row(users))

    async def share_messages(self, start: int, taught: int, end: int) -> None:
        """Write them anew, and point each heir at them: so whatever an earlier try wrote is skipped."""
        inputs = [TopicPartition(self._topics.by_user, heir) for heir in self._heirs]
        offsets = []
        for first, last in ((start, taught), (taught, end)):
            offsets.append(await self._cluster.offsets(inputs, LATEST))
            async with row_writer(self._publisher) as write:
                async for record in self._read(self._input, first, last):
                    shares = defaultdict(list)
                    for message in unpack_for_users([record.value]):
                        shares[message_partition(message, self._heirs.stop)].append(message)
                    for heir, messages in shares.items():
                        for value in pack(messages):
                            await write(self._topics.by_user, heir, (b"%d" % len(messages), value))
        async with row_writer(self._publisher) as write:
            for source in inputs:
                position = Position(offsets[0][source], offsets[1][source])
                await write(self._topics.users, source.partition, position.row())

    async def _live_rows(self) -> dict[bytes, tuple[int, bool]]:
        """Each key's latest offset, and whether that row counts as a user."""
        live = {}
        async for record in self._read(self._changelog):
            if record.value is None:
                live.pop(record.key, None)
            else:
                live[record.key] = record.offset, is_user((record.key, record.value))
        return live

    async def _read(
        self, partition: TopicPartition, start: int | None = None, end: int | None = None
    ) -> AsyncIterator[Record]:
        starts = await self._cluster.offsets([partition], EARLIEST) if start is None else {partition: start}
        ends = await self._cluster.offsets([partition], LATEST) if end is None else {partition: end}
        async for _, records in read_between(self._cluster, starts, ends):
            for record in records:
                yield record
