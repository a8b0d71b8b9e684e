"""Random faults under load on three brokers, with simulated traffic, compared with an independent tally.

python benchmarks/kafka_faults.py [--events 1000000] [--faults 300] [--seed 0] [--folder DIR]

SIGUSR1 ends the faults early, and the counts are compared as usual.
"""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from kafka_common import Deployment, show
from kafka_forked import ForkedWorker

from support.deployment import QUICK
from support.exactness import differences, traffic
from support.faulty_worker import COMMIT_STEPS, with_fault
from support.three_brokers import ThreeBrokers
from support.waiting import wait_for
from support.workers import CLICKWISE, Worker

WEIGHTS = {
    "kill": 3,
    "kill_in_a_commit": 4,
    "wipe": 2,
    "damage": 3,
    "leave": 2,
    "freeze": 3,
    "failed_sends": 1,
    "partition": 3,
    "leader_change": 3,
    "broker_kill": 1,
    "broker_stop": 0.5,
    "broker_freeze": 1,
}
SETTINGS = QUICK | {"kafka.partitions": 6, "kafka.item_partitions": 2, "kafka.batch_events": 1000}
SESSION_SECONDS = QUICK["kafka.session_seconds"]
BURSTS, SETTLE_EVERY = 8, 20


class Faults:
    """Each method is a fault. It calls `load` to start the traffic that it strikes into."""

    def __init__(self, deployment: Deployment, rng: random.Random) -> None:
        self._deployment, self._cluster, self._rng = deployment, deployment.broker, rng
        self._sender, self._producer = ThreadPoolExecutor(1), self._cluster.producer()

    def inflict(self, fault: str, events: list) -> None:
        self._events = events
        getattr(self, fault)(self._rng.choice(self._deployment.workers))
        self._sending.result()

    def load(self, seconds: float = 1) -> None:
        def send() -> None:
            size = len(self._events) // BURSTS + 1
            for start in range(0, len(self._events), size):
                self._deployment.send(self._events[start : start + size], producer=self._producer)
                time.sleep(seconds / BURSTS)

        self._sending = self._sender.submit(send)
        time.sleep(self._rng.random() / 3)

    def kill(self, worker: Worker) -> None:
        self.load()
        _restart(worker)

    def kill_in_a_commit(self, worker: Worker) -> None:
        worker.kill()
        stage, step = self._rng.choice(("intake", "user", "item")), self._rng.choice(COMMIT_STEPS)
        with_fault(worker, stage=stage, after=step, signal="SIGKILL").start()
        wait_for(lambda: not worker.running() or worker.get("/readyz"), worker.log, 300)
        self.load()
        with suppress(subprocess.TimeoutExpired):  # the worker may own no partition of that stage
            worker.process.wait(3)
        _restart(worker)

    def wipe(self, worker: Worker) -> None:
        self.load()
        worker.kill()
        shutil.rmtree(worker.state)
        _restart(worker)

    def damage(self, worker: Worker) -> None:
        """A table file or a manifest is overwritten in places, cut short or deleted."""
        self.load()
        assert worker.stop() == 0, worker.log()[-3000:]  # which writes the tables
        tables, manifests = (sorted(worker.state.rglob(pattern)) for pattern in ("*.sst", "MANIFEST-*"))
        file = self._rng.choice(tables if tables and self._rng.random() < 0.8 else manifests)
        data, way = bytearray(file.read_bytes()), self._rng.random()
        if way < 0.6:
            for _ in range(3):
                data[self._rng.randrange(len(data))] ^= 0xFF
        file.write_bytes(data if way < 0.6 else data[: self._rng.randrange(len(data))])
        if way > 0.85:
            file.unlink()
        _restart(worker)

    def leave(self, worker: Worker) -> None:
        self.load()
        assert worker.stop() == 0, worker.log()[-3000:]
        _restart(worker)

    def freeze(self, worker: Worker) -> None:
        self.load(seconds := self._spell())
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        worker.process.send_signal(signal.SIGCONT)

    def failed_sends(self, worker: Worker) -> None:
        worker.kill()
        with_fault(worker, break_sends=0.02).start().wait_ready()
        self.load()

    def partition(self, _: Worker) -> None:
        """Between one broker and the first worker, which is behind the proxies."""
        self.load(seconds := self._spell())
        (proxy := self._rng.choice(self._cluster.proxies)).cut()
        time.sleep(seconds)
        proxy.mend(reset=self._rng.random() < 0.5)

    def leader_change(self, _: Worker) -> None:
        self._cluster.shuffle_replicas(self._rng)
        self.load()
        self._cluster.restore_leaders()

    def broker_kill(self, _: Worker, how: int = signal.SIGKILL) -> None:
        self.load(6)
        with self._cluster.without(self._rng.choice(self._cluster.nodes), how):
            time.sleep(self._rng.uniform(0, 4))

    def broker_stop(self, worker: Worker) -> None:
        self.broker_kill(worker, signal.SIGTERM)

    def broker_freeze(self, worker: Worker) -> None:
        self.broker_kill(worker, signal.SIGSTOP)

    def _spell(self) -> float:
        """Mostly long enough for the group to replace a silent worker."""
        return self._rng.uniform(0.5, 2.5) * SESSION_SECONDS


def _restart(worker: Worker) -> None:
    worker.kill()
    worker.command = CLICKWISE
    worker.start().wait_ready()


def run(events: int = 1_000_000, faults: int = 300, seed: int = 0, folder: str = "") -> dict[str, float]:
    rng, started, met = random.Random(seed), time.monotonic(), Counter[str]()
    rows = traffic(seed, events, users=events // 50, items=2000)
    with ExitStack() as stack:
        home = Path(folder or stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(ThreeBrokers(home / "kafka"))
        deployment = stack.enter_context(Deployment(cluster, home, SETTINGS))
        workers = deployment.workers
        for number, broker in enumerate([cluster.proxies[0], *cluster.nodes[1:]]):
            workers.append(ForkedWorker(home / f"worker-{number}", broker.address, deployment.name, SETTINGS))
            workers[-1].start().wait_ready()
        inflicting, enough = Faults(deployment, rng), threading.Event()
        signal.signal(signal.SIGUSR1, lambda *_: enough.set())
        for number, fault in enumerate(rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=faults)):
            print(f"{number + 1}: {fault} at {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
            inflicting.inflict(fault, rows[events * number // faults : events * (number + 1) // faults])
            met[fault] += 1
            assert all(worker.running() for worker in workers), deployment.logs()
            if met.total() % SETTLE_EVERY == 0:
                deployment.settle(seconds=300, every=1)  # a hang must not be cured by the next restart
            if enough.is_set():
                break
        del rows[events * met.total() // faults :]
        deployment.settle(seconds=900, every=1)
        time.sleep(2)  # for the last fold to reach the other workers
        found = [differences(worker.wait_ready(), rows) for worker in workers]
        # The changelogs must be right too, and not only the disks.
        for worker in workers:
            worker.stop()
        shutil.rmtree(workers[1].state)
        _restart(workers[1])
        found.append(differences(workers[1], rows))
        if any(found):
            print([one[:5] for one in found], deployment.logs(), file=sys.stderr)
        lists = deployment.lists()
    return {
        "events": len(rows),
        **met,
        "differences": sum(map(len, found)),
        "users_without_a_list": len({row["user"] for row in rows if "item" in row} - lists.keys()),
        "seconds": time.monotonic() - started,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in (("--events", 1_000_000), ("--faults", 300), ("--seed", 0), ("--folder", "")):
        parser.add_argument(flag, type=type(default), default=default)
    figures = run(**vars(parser.parse_args()))
    show(figures)
    sys.exit(bool(figures["differences"] or figures["users_without_a_list"]))
