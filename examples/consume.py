"""Keeps every user's newest list in memory, as a web server would, and prints each change.

pip install confluent-kafka
python examples/consume.py localhost:9092
"""

import json
import sys
import uuid

from confluent_kafka import Consumer

TOPIC = "clickwise.recommendations"


def main(broker: str) -> None:
    consumer = Consumer(
        {
            "bootstrap.servers": broker,
            # The lists live in memory, so each start reads the whole compacted topic.
            "group.id": f"site-{uuid.uuid4()}",
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            # Without this, a list of a failed batch could be seen.
            "isolation.level": "read_committed",
        }
    )
    consumer.subscribe([TOPIC])
    lists = {}
    while True:
        if (message := consumer.poll(1)) is None:
            continue
        if message.error():
            print(message.error(), file=sys.stderr)
            continue
        user = message.key().decode()
        if message.value() is None:  # the user was forgotten, merged or has expired
            lists.pop(user, None)
            print(user, "has no list", flush=True)
            continue
        newest = json.loads(message.value())
        if user not in lists or newest["version"] > lists[user]["version"]:
            lists[user] = newest
            print(user, *(entry["item"] for entry in newest["items"]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
