"""Workers of one name on a real broker, seen from outside."""

import http.client
import json
from pathlib import Path
from urllib.parse import quote

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from .broker import unique_name
from .waiting import wait_for
from .workers import CLICKWISE, Worker

QUICK = {"kafka.session_seconds": 4, "learning.fold_seconds": 0.2}


class Deployment:
    """Kills its workers on leaving `with`."""

    def __init__(self, broker, folder, settings=None):
        self.broker, self.folder, self.settings = broker, Path(folder), settings or {}
        self.name, self.workers = unique_name(), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def topic(self, suffix):
        return f"{self.name}.{suffix}"

    def worker(self, settings=None, command=CLICKWISE):
        """A new worker, not yet started."""
        folder = self.folder / f"worker-{len(self.workers)}"
        self.workers.append(
            Worker(folder, self.broker.address, self.name, self.settings | (settings or {}), command)
        )
        return self.workers[-1]

    def start(self, count=1, command=CLICKWISE):
        """Start more workers, and return them once each has its share."""
        started = [self.worker(command=command).start() for _ in range(count)]
        for worker in started:
            worker.wait_ready()
        return started

    def send(self, events, topic=None, *, keyed=True, **config):
        records = (
            (event["user"].encode() if keyed else None, json.dumps(event).encode()) for event in events
        )
        self.broker.produce(topic or self.topic("events"), records, **config)

    def logs(self):
        return "\n".join(f"--- {worker.folder.name}\n{worker.log()[-3000:]}" for worker in self.workers)

    def unread(self, topic):
        """How far the group's committed offsets trail the topic's end."""
        partitions = [TopicPartition(topic, number) for number in self.broker.partitions(topic)]
        admin, everything = self.broker.admin, IsolationLevel.READ_UNCOMMITTED
        ends = admin.list_offsets(dict.fromkeys(partitions, OffsetSpec.latest()), isolation_level=everything)
        total = sum(end.result().offset for end in ends.values())
        (offsets,) = admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(self.name, partitions)]
        ).values()
        return total - sum(max(0, partition.offset) for partition in offsets.result().topic_partitions)

    def settle(self, seconds=120, every=0.1):
        """Wait until all that was sent has been through the three stages."""
        own = map(self.topic, ("events", "catalog", "by-user", "by-user", "by-item"))
        topics = [*self.settings.get("kafka.input_topics", ()), *own]

        def settled():
            assert any(worker.running() for worker in self.workers), self.logs()
            try:
                return not any(map(self.unread, topics))
            except KafkaException:
                return False

        wait_for(settled, lambda: f"the workers to catch up:\n{self.logs()}", seconds, every)

    def lists(self):
        """Each user's present list, by an independent read_committed client. Versions must only rise."""
        lists = {}
        for message in self.broker.read(self.topic("recommendations")):
            user, value = message.key().decode(), message.value()
            older = lists.pop(user, None)
            if value is not None:
                lists[user] = json.loads(value)
                assert not older or older["version"] < lists[user]["version"], (older, lists[user])
        return lists


def look_up(worker, collection, keys):
    """{key: body or None} from `GET /v1/{collection}/{key}`, on one connection. Waits out a 503."""
    connection = http.client.HTTPConnection("127.0.0.1", worker.port, timeout=60)

    def ask(key):
        connection.request("GET", f"/v1/{collection}/{quote(key, safe='')}")
        answer = connection.getresponse()
        body = answer.read()
        assert answer.status in (200, 404, 503), body
        return answer.status != 503 and [json.loads(body) if answer.status == 200 else None]

    try:
        return {key: wait_for(lambda key=key: ask(key), worker.log)[0] for key in keys}
    finally:
        connection.close()
