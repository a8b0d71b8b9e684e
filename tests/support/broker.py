"""A real Apache Kafka node, and an independent client (librdkafka) to look at it."""

import os
import socket
import subprocess
import uuid
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from .waiting import free_port, wait_for

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/kafka"
QUICK_ABORTS = {"transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000}
# The optimising compiler would cost a short run more CPU than it saves.
_SHORT_RUN = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}


def unique_name():
    """A value for --name, so that tests can share one broker."""
    return "t" + uuid.uuid4().hex[:10]


def jars():
    """Kafka's class path."""
    return subprocess.check_output([SCRIPT, "--fetch"], text=True).strip() + "/*"


class Node:
    """One process of `scripts/kafka`, which listens on `port`."""

    def __init__(self, folder, port, arguments, properties, environment=None):
        self.folder, self.port, self.address = Path(folder), port, f"127.0.0.1:{port}"
        self.arguments, self.properties, self.environment = arguments, properties, environment or {}
        self.process = None

    def launch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [SCRIPT, *self.arguments]
        for key, value in self.properties.items():
            command += ["--set", f"{key}={value}"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdout=log,
                stderr=log,
                env=_SHORT_RUN | os.environ | self.environment,
            )

    def listens(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Broker:
    """Runs inside `with`. `address` is its HOST:PORT, and `properties` override the server's."""

    def __init__(self, folder, properties=None, port=None, controller_port=None, environment=None):
        self.folder, self.port = Path(folder), port or free_port()
        arguments = [
            "--port",
            self.port,
            "--controller-port",
            controller_port or free_port(),
            "--dir",
            folder,
        ]
        self.nodes = [Node(folder, self.port, arguments, properties or {}, environment)]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def address(self):
        return ",".join(node.address for node in self.nodes)

    @property
    def client_config(self):
        return {"bootstrap.servers": self.address, "log_level": 0}

    @property
    def process(self):
        return self.nodes[0].process

    def start(self):
        try:
            for node in self.nodes:
                node.launch()
            wait_for(lambda: all(node.listens() for node in self.nodes), "Kafka to start", seconds=400)
            self.admin = AdminClient(self.client_config)
            wait_for(
                lambda: len(self.admin.list_topics(timeout=120).brokers) == len(self.nodes), "Kafka to answer"
            )
        except BaseException:
            self.kill()
            raise

    def kill(self):
        for node in self.nodes:
            node.kill()

    def create_topic(self, topic, partitions=1, config=None, replicas=-1):
        self.admin.create_topics([NewTopic(topic, partitions, replicas, config=config or {})])[topic].result()
        wait_for(lambda: len(self.partitions(topic)) == partitions)

    def delete_topic(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: not self.partitions(topic))

    def partitions(self, topic):
        return sorted(self.admin.list_topics(topic, timeout=60).topics[topic].partitions)

    def config_of(self, topic):
        (answer,) = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {key: entry.value for key, entry in answer.result().items()}

    def producer(self, **config):
        return Producer({**self.client_config, "enable.idempotence": True, **config})

    def produce(self, topic, values, producer=None, **config):
        """Send bytes or (key, bytes) pairs. Keyless ones are scattered over the partitions."""
        if producer is None:
            producer = self.producer(**{"sticky.partitioning.linger.ms": 0, **config})
        outcomes = set()
        for index, value in enumerate(values):
            key, value = value if isinstance(value, tuple) else (None, value)
            producer.produce(
                topic, value, key, on_delivery=lambda error, _: outcomes.add(error and str(error))
            )
            if index % 50_000 == 49_999:
                producer.flush(120)
        assert producer.flush(120) == 0 and outcomes <= {None}, outcomes

    def consumer(self, topic, partitions=None, **config):
        """A read_committed consumer of all partitions, from their start, outside any group."""
        defaults = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        consumer = Consumer({**self.client_config, **defaults, "fetch.queue.backoff.ms": 10, **config})
        consumer.assign(
            [
                TopicPartition(topic, number, OFFSET_BEGINNING)
                for number in partitions or self.partitions(topic)
            ]
        )
        return consumer

    def read(self, topic, **config):
        """Yield the committed messages, up to the topic's present end."""
        unfinished = set(self.partitions(topic))
        consumer = self.consumer(topic, **{"enable.partition.eof": True, **config})
        try:
            while unfinished:
                for message in consumer.consume(10_000, 0.05):
                    if not message.error():
                        yield message
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unfinished.discard(message.partition())
        finally:
            consumer.close()

    def latest(self, topic):
        """The topic as compaction would leave it: {key: value}."""
        values = {message.key(): message.value() for message in self.read(topic)}
        return {key: value for key, value in values.items() if value is not None}
