"""How long lists pause when one broker of three freezes, with the default settings of workers and brokers.

python benchmarks/kafka_failover.py [--rounds 6] [--set KEY=VALUE]...

Two workers take 20 posts a second. A pause runs from when the cluster drops the broker until 16 new
users, posted from then on, all have a list that a read_committed consumer sees.
"""

import argparse
import signal
import tempfile
import threading
import time
from pathlib import Path

from confluent_kafka import Consumer
from kafka_common import Deployment, show

from support.three_brokers import ThreeBrokers
from support.waiting import wait_for
from support.workers import Worker


def run(rounds: int, properties: dict[str, str]) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreeBrokers(Path(folder, "kafka"), properties) as cluster,
        Deployment(cluster, folder) as deployment,
    ):
        workers, done = deployment.start(2), threading.Event()
        threading.Thread(target=_trickle, args=(workers[0], done), daemon=True).start()
        for number in range(rounds):
            frozen = cluster.nodes[number % 3]
            others = {
                "bootstrap.servers": ",".join(node.address for node in cluster.nodes if node is not frozen)
            }
            time.sleep(5)
            started = time.monotonic()
            with cluster.without(frozen, signal.SIGSTOP):
                dropped = time.monotonic()
                lists = cluster.consumer(deployment.topic("recommendations"), partitions=range(4), **others)
                _serve(workers[1], lists, {f"round-{number}-{user}" for user in range(16)})
                show({"until_dropped": dropped - started, "pause_after": time.monotonic() - dropped})
            cluster.restore_leaders()
        done.set()


def _trickle(worker: Worker, done: threading.Event) -> None:
    count = 0
    while not done.wait(0.05):
        count += 1
        worker.request("POST", "/v1/events", {"user": f"u{count % 97}", "item": f"i{count % 31}"})


def _serve(worker: Worker, lists: Consumer, users: set[str]) -> None:
    events = [{"user": user, "item": "i0", "id": "once"} for user in users]
    wait_for(lambda: worker.request("POST", "/v1/events", events)[0] // 100 == 2, worker.log)

    def served() -> bool:
        users.difference_update((message.key() or b"").decode() for message in lists.consume(10_000, 0.05))
        return not users

    wait_for(served, worker.log, every=0)
    lists.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--set", action="append", default=[], help="a setting of the brokers")
    arguments = parser.parse_args()
    run(arguments.rounds, dict(pair.split("=", 1) for pair in arguments.set))
