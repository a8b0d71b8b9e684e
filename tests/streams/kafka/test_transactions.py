import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from clickwise.schemas import load_settings
from clickwise.streams.kafka.transport.cluster import LATEST, Cluster
from clickwise.streams.kafka.transport.error_codes import InterruptionError, ReplacedError
from clickwise.streams.kafka.transport.reader import read_between
from clickwise.streams.kafka.transport.transactions import Membership, Transactor
from support.broker import unique_name


def run_as_member(broker, test):
    """Call `test(cluster, partition, start, membership)` while a real group has one member."""
    name = unique_name()
    broker.create_topic(name)
    broker.produce(name, [b"first"])

    async def main():
        member = AIOKafkaConsumer(
            name, bootstrap_servers=broker.address, group_id=name, enable_auto_commit=False
        )
        async with member, Cluster(load_settings(flags={"broker": broker.address})) as cluster:
            await cluster.describe([name])

            async def start(membership):
                transactor = Transactor(cluster, name, membership)
                await transactor.start(60)
                return transactor

            membership = Membership(name, member._coordinator.generation, member._coordinator.member_id)
            await test(cluster, TopicPartition(name, 0), start, membership)

    asyncio.run(main())
    return [message.value() for message in broker.read(name)][1:]


def test_the_broker_fences_an_old_generation_an_unknown_member_and_an_old_epoch(broker):
    async def test(cluster, partition, start, membership):
        for stale in (membership._replace(generation=0), membership._replace(member="gone")):
            with pytest.raises(ReplacedError):
                await (await start(stale)).commit({partition: [(None, b"stale")]}, {partition: 1})
        old, new = await start(membership), await start(membership)
        with pytest.raises(InterruptionError):
            await old.commit({partition: [(None, b"old")]}, {partition: 1})
        ends = await new.commit({partition: [(None, b"new")]}, {partition: 1})
        values = [r.value async for _, batch in read_between(cluster, {partition: 1}, ends) for r in batch]
        assert values == [b"new"]

    assert run_as_member(broker, test) == [b"new"]


def test_a_commit_larger_than_a_request_is_read_back_from_any_offset(broker):
    values = [b"%d" % number * 3000 for number in range(100, 500)]

    async def test(cluster, partition, start, membership):
        ends = await (await start(membership)).commit(
            {partition: [(None, v) for v in values]}, {partition: 1}
        )
        assert ends == {partition: 401}
        ends = await cluster.offsets([partition], LATEST)
        read = [r.value async for _, batch in read_between(cluster, {partition: 8}, ends) for r in batch]
        assert read == values[7:]

    assert run_as_member(broker, test) == values
