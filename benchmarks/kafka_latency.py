"""From an event to its list, as a read_committed consumer sees it, beside a bare aiokafka relay.

python benchmarks/kafka_latency.py [--rate 2000] [--seconds 20]
"""

import argparse
import asyncio
import json
import multiprocessing
import time
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from kafka_common import LOGS, Broker, Deployment, cpu_seconds, deployed, paced, read_log, show

WARM_EVENTS, WARM_SECONDS = 50_000, 10


class Answer(msgspec.Struct):
    trigger: str | None


def event_to_list(
    log: Path, *, rate: int = 2000, seconds: int = 20, broker: Broker | None = None
) -> dict[str, float]:
    """An event waits until the first list that it, or a later event of its user, has caused.

    The model has WARM_EVENTS behind it, and the first WARM_SECONDS are left out, for the broker's JIT.
    """
    rows = read_log(log, WARM_EVENTS + rate * (WARM_SECONDS + seconds))
    live = [row | {"id": str(number)} for number, row in enumerate(rows[WARM_EVENTS:])]
    with deployed(broker) as deployment:
        (worker,) = deployment.start()
        deployment.send(rows[:WARM_EVENTS])
        deployment.settle()
        before = cpu_seconds([worker.process.pid])
        ours = _waits(deployment, "events", "recommendations", live, rate)
        cores = (cpu_seconds([worker.process.pid]) - before) / (WARM_SECONDS + seconds)
        worker.stop()

        for suffix in ("in", "out"):
            deployment.broker.create_topic(deployment.topic(suffix), 4)
        context = multiprocessing.get_context("spawn")
        arguments = deployment.broker.address, deployment.topic("in"), deployment.topic("out")
        relay = context.Process(target=_relay, args=arguments, daemon=True)
        relay.start()
        try:
            theirs = _waits(deployment, "in", "out", live, rate)
        finally:
            relay.kill()
    figures = {"worker_cores": cores}
    for prefix, waits in (("", ours), ("relay_", theirs)):
        figures |= {f"{prefix}p{share}_ms": float(np.percentile(waits, share)) for share in (50, 99)}
    return figures


def _waits(deployment: Deployment, source: str, sink: str, events: list[Any], rate: int) -> np.ndarray:
    producer = deployment.broker.producer(**{"linger.ms": 1})
    consumer = deployment.broker.consumer(deployment.topic(sink), **{"fetch.wait.max.ms": 100})
    decode = msgspec.json.Decoder(Answer).decode
    sent, answered = np.zeros(len(events)), np.full(len(events), np.nan)
    waiting: defaultdict[bytes, list[int]] = defaultdict(list)

    def receive(seconds: float) -> None:
        for message in consumer.consume(10_000, seconds):
            if (trigger := decode(message.value()).trigger) is not None:
                numbers = waiting[message.key()]
                count = bisect_right(numbers, int(trigger))
                answered[numbers[:count]] = time.perf_counter()
                del numbers[:count]

    for share in paced(events, rate, receive):
        for event in share:
            number, key = int(event["id"]), event["user"].encode()
            sent[number] = time.perf_counter()
            waiting[key].append(number)
            producer.produce(deployment.topic(source), json.dumps(event), key)
    deadline = time.monotonic() + 60
    while np.isnan(answered).any():
        assert time.monotonic() < deadline, f"{np.isnan(answered).sum()} events got no list"
        receive(0.002)
    consumer.close()
    return (answered - sent)[rate * WARM_SECONDS :] * 1000


def _relay(broker: str, source: str, sink: str) -> None:
    """One hop, no state and no transaction: each event comes out as a record of a list's size."""
    from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

    async def relay() -> None:
        consumer = AIOKafkaConsumer(source, bootstrap_servers=broker, auto_offset_reset="earliest")
        async with consumer, AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer:
            while True:
                for records in (await consumer.getmany(timeout_ms=1000)).values():
                    for record in records:
                        answer = {"trigger": msgspec.json.decode(record.value)["id"], "items": "x" * 700}
                        await producer.send(sink, msgspec.json.encode(answer), record.key)

    asyncio.run(relay())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=2000)
    parser.add_argument("--seconds", type=int, default=20)
    show(event_to_list(LOGS / "globo.csv.gz", **vars(parser.parse_args())))
