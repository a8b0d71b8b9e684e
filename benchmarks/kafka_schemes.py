"""What one batch costs to commit under each exactly-once scheme, on a real broker.

python benchmarks/kafka_schemes.py

A batch has lists, changelog rows and item facts for four partitions. "numbered" is the least that a scheme
of sequence numbers could cost: it logs the batch, then sends it, with no fencing at all.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from statistics import median

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from kafka_common import Deployment, deployed, show

from clickwise.schemas import load_settings
from clickwise.streams.kafka.transport.cluster import Cluster
from clickwise.streams.kafka.transport.transactions import Membership, Transactor

PARTITIONS, ROUNDS = 4, 200
SIZES = {"lists": 750, "changelog": 400, "facts": 200}

Outputs = dict[TopicPartition, list[tuple[bytes, bytes]]]


async def _send(producer: AIOKafkaProducer, outputs: Outputs) -> None:
    receipts = []
    for (topic, number), rows in outputs.items():
        batch = producer.create_batch()
        for key, value in rows:
            batch.append(key=key, value=value, timestamp=None)
        receipts.append(await producer.send_batch(batch, topic, partition=number))
    await asyncio.gather(*receipts)


async def _time(commit: Callable[[Outputs], Awaitable[object]], outputs: Outputs) -> dict[str, float]:
    waits, cpu = [], time.process_time()
    for _ in range(ROUNDS):
        started = time.perf_counter()
        await commit(outputs)
        waits.append(time.perf_counter() - started)
        await asyncio.sleep(0.005)
    return {"median_ms": median(waits) * 1000, "cpu_ms": (time.process_time() - cpu) / ROUNDS * 1000}


async def _compare(deployment: Deployment) -> None:
    name, address, source = deployment.name, deployment.broker.address, deployment.topic("facts")
    options = {"bootstrap_servers": address, "max_batch_size": 1_000_000, "enable_idempotence": True}
    plain = AIOKafkaProducer(**options)
    each = [AIOKafkaProducer(**options, transactional_id=f"{name}-{number}") for number in range(PARTITIONS)]
    member = AIOKafkaConsumer(source, bootstrap_servers=address, group_id=name, enable_auto_commit=False)
    clients = [plain, *each, member]
    for client in clients:
        await client.start()
    member.pause(*member.assignment())

    async def numbered(outputs: Outputs) -> None:
        logged = {
            partition: rows for partition, rows in outputs.items() if partition.topic.endswith("changelog")
        }
        await _send(plain, logged)
        await _send(
            plain, {partition: rows for partition, rows in outputs.items() if partition not in logged}
        )

    async def one_partition(number: int, outputs: Outputs) -> None:
        async with each[number].transaction():
            await _send(each[number], {key: rows for key, rows in outputs.items() if key.partition == number})
            await each[number].send_offsets_to_transaction(
                {TopicPartition(source, number): 0}, f"{name}-each"
            )

    async with Cluster(load_settings(flags={"broker": address})) as cluster:
        await cluster.describe(map(deployment.topic, SIZES))
        membership = Membership(name, member._coordinator.generation, member._coordinator.member_id)
        transactor = Transactor(cluster, name, membership)
        await transactor.start(60)
        schemes = {
            "numbered": numbered,
            "a transaction a partition": lambda outputs: asyncio.gather(
                *(one_partition(number, outputs) for number in range(PARTITIONS))
            ),
            "a transaction a worker": lambda outputs: transactor.commit(
                outputs, dict.fromkeys(cluster.partitions(source), 0)
            ),
        }
        for users in (20, 20, 560):  # the first pass warms the broker up
            rows = {
                suffix: [(b"user", bytes(size))] * (users // PARTITIONS) for suffix, size in SIZES.items()
            }
            outputs = {
                key: rows[suffix] for suffix in SIZES for key in cluster.partitions(deployment.topic(suffix))
            }
            for scheme, commit in schemes.items():
                print(f"{scheme:26}", end="")
                show({"users": users} | await _time(commit, outputs))
    for client in clients:
        await client.stop()


if __name__ == "__main__":
    with deployed(None) as running:
        for suffix in SIZES:
            running.broker.create_topic(running.topic(suffix), PARTITIONS)
        asyncio.run(_compare(running))
