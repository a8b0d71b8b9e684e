"""Sends a user's views to Clickwise.

pip install confluent-kafka
python examples/produce.py localhost:9092 u42 sku-7 sku-9
"""

import json
import sys
import time
import uuid

from confluent_kafka import Producer

TOPIC = "clickwise.events"


def main(broker: str, user: str, *items: str) -> None:
    failures = []
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True})
    for item in items:
        # With an id, sending an event again is safe: it counts once.
        event = {"user": user, "item": item, "kind": "view", "time": time.time(), "id": uuid.uuid4().hex}
        # Any key works. The user as the key keeps that user's events in order.
        producer.produce(TOPIC, json.dumps(event), user, on_delivery=lambda error, _: failures.append(error))
    if producer.flush(60) or any(failures):
        sys.exit(f"Not all events were delivered: {next(filter(None, failures), 'timed out')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
