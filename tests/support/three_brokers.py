"""A real cluster of three Kafka nodes, each of which can be stopped or cut off."""

import asyncio
import random
import signal
import socket
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from aiokafka.conn import create_conn
from aiokafka.protocol.admin import AlterPartitionReassignmentsRequest
from confluent_kafka import ElectionType, KafkaException
from confluent_kafka.admin import AdminClient

from .broker import QUICK_ABORTS, Broker, Node
from .proxy import Proxy
from .waiting import wait_for

# A lost node is dropped after 4 seconds, and a coordinator waits 8 for it. Kafka's defaults are 9 and 30.
QUICK_FAILOVER = {
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "request.timeout.ms": 8000,
}


def _free_ports(count):
    """The first of a run, below those that the system hands out: a stopped node's ports must stay free."""
    while True:
        first = random.SystemRandom().randrange(15_000, 30_000)
        with suppress(OSError), ExitStack() as held:
            for port in range(first, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


class ThreeBrokers(Broker):
    """A client that starts from one of `proxies` reaches every node through that node's proxy."""

    def __init__(self, folder, properties=QUICK_FAILOVER):
        self.folder, self.nodes, self.proxies = Path(folder), [], []
        first = _free_ports(12)
        shared = ["--nodes", 3, "--port", first, "--controller-port", first + 3, "--dir", folder]
        for index in range(3):
            port, controller, behind, front = range(first + index, first + 12, 3)
            direct = f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}"
            own = {
                "listeners": f"{direct},FAR://127.0.0.1:{behind}",
                "advertised.listeners": f"{direct},FAR://127.0.0.1:{front}",
                "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,FAR:PLAINTEXT",
            }
            home, arguments = self.folder / str(index + 1), [*shared, "--only", index + 1]
            self.nodes.append(Node(home, port, arguments, QUICK_ABORTS | own | properties))
            self.proxies.append(Proxy(front, behind))

    def __exit__(self, *_):
        self.kill()
        for proxy in self.proxies:
            proxy.close()

    @contextmanager
    def without(self, node, how=signal.SIGKILL):
        """Kill, stop or freeze a node for the block, which begins once the cluster has dropped it."""
        others = [other.address for other in self.nodes if other is not node]
        node.process.send_signal(how)
        try:
            wait_for(lambda: len(_view(others).brokers) == 2, "the cluster to drop a node", every=0.25)
            yield
        finally:
            if how == signal.SIGSTOP:
                node.process.send_signal(signal.SIGCONT)
            else:
                node.process.wait(120)
                node.launch()
            self.wait_in_sync(node)

    def wait_in_sync(self, node):
        def in_sync():
            view = _view([other.address for other in self.nodes if other is not node])
            partitions = [one for topic in view.topics.values() for one in topic.partitions.values()]
            return len(view.brokers) == 3 and all(len(one.isrs) == len(one.replicas) for one in partitions)

        wait_for(lambda: node.listens() and in_sync(), "the replicas to catch up", seconds=400, every=0.5)
        self.admin = AdminClient(self.client_config)

    def shuffle_replicas(self, rng):
        """Reorder each partition's replicas, the coordinators' too, for `restore_leaders` to act on."""
        topics = [
            (
                name,
                [(number, rng.sample(one.replicas, 3)) for number, one in topic.partitions.items()],
            )
            for name, topic in sorted(_view([self.address]).topics.items())
        ]

        async def reassign():
            connection = await create_conn("127.0.0.1", self.nodes[0].port)
            answer = await connection.send(AlterPartitionReassignmentsRequest(30_000, topics))
            connection.close()
            assert not answer.error_code, answer

        asyncio.run(reassign())

    def restore_leaders(self):
        """Hand each partition back to its first replica, as Kafka does every five minutes."""
        with suppress(KafkaException):
            self.admin.elect_leaders(ElectionType.PREFERRED).result()

    def coordinator(self, group):
        (found,) = self.admin.describe_consumer_groups([group]).values()
        return self.nodes[found.result().coordinator.id - 1]


def _view(addresses):
    """From a new client, since an old one would also ask the node that is away."""

    def ask():
        with suppress(KafkaException):
            return AdminClient({"bootstrap.servers": ",".join(addresses), "log_level": 0}).list_topics(
                timeout=2
            )

    return wait_for(ask, "Kafka to answer")
