"""A session that ends cuts its own requests short. An operator must not read that as a second fault."""

import asyncio
import gc

import pytest
from aiokafka import TopicPartition

from clickwise.schemas import load_settings
from clickwise.streams.kafka.transport.cluster import Cluster
from clickwise.streams.kafka.transport.error_codes import InterruptionError
from clickwise.streams.kafka.transport.faust_app import Delivery
from clickwise.streams.kafka.transport.reader import Cursor, Reader
from support.broker import unique_name


def test_a_batch_that_fails_after_its_session_ended_is_waited_for_and_logs_nothing(caplog):
    async def main():
        loop = asyncio.get_running_loop()
        delivery = Delivery(None, {}, loop.create_future())
        sender = asyncio.create_task(delivery.finished(loop.create_future()))
        await asyncio.sleep(0)
        sender.cancel()
        assert not (await asyncio.wait([sender], timeout=0.05))[0]
        with delivery:
            raise InterruptionError("The connections to Kafka are closed.")
        await asyncio.wait([sender])
        assert sender.cancelled()

    asyncio.run(main())
    gc.collect()
    assert not caplog.records


def test_a_request_that_we_cut_short_blames_no_broker(broker):
    broker.create_topic(name := unique_name())

    async def main():
        async with Cluster(load_settings(flags={"broker": broker.address})) as cluster:
            await cluster.describe([name])
            reader = Reader(cluster, "test")
            reader.cursors[TopicPartition(name, 0)] = Cursor(0)
            await reader.poll()
            asyncio.get_running_loop().call_later(0.01, cluster.close)
            with pytest.raises(InterruptionError, match="connections to Kafka are closed"):
                while True:
                    await reader.poll()

    asyncio.run(main())
