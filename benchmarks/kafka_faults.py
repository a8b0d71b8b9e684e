"""A long run of random faults under load, on simulated traffic, compared with an independent tally.

python benchmarks/kafka_faults.py [--events 1000000] [--faults 50] [--seed 0]
"""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

from kafka_common import Deployment, deployed, show

from support.deployment import QUICK
from support.exactness import differences, traffic
from support.faulty_worker import COMMIT_STEPS, with_fault
from support.waiting import wait_for
from support.workers import CLICKWISE, Worker

FAULTS = ("kill", "kill in a commit", "wipe", "leave", "freeze", "failed sends", "broker")
WEIGHTS = (3, 4, 2, 2, 3, 1, 1)


def run(events: int = 1_000_000, faults: int = 50, seed: int = 0) -> dict[str, float]:
    rng, started, met = random.Random(seed), time.monotonic(), Counter[str]()
    rows = traffic(seed, events, users=events // 50, items=2000)
    with deployed(
        None, QUICK | {"kafka.partitions": 6, "kafka.item_partitions": 2, "kafka.batch_events": 1000}
    ) as deployment:
        workers = deployment.start(3)
        for number in range(faults):
            (fault,) = rng.choices(FAULTS, WEIGHTS)
            share = rows[events * number // faults : events * (number + 1) // faults]
            _inflict(fault, deployment, rng.choice(workers), share, rng)
            met[fault] += 1
            print(f"{number + 1}: {fault}", file=sys.stderr, flush=True)
            assert all(worker.running() for worker in workers), deployment.logs()
        deployment.settle(seconds=900)
        found = [differences(worker.wait_ready(), rows) for worker in workers]
        if any(found):
            print(found[0][:5], deployment.logs(), file=sys.stderr)
        lists = deployment.lists()
    return {
        "events": events,
        **met,
        "differences": sum(map(len, found)),
        "users_without_a_list": len({row["user"] for row in rows if "item" in row} - lists.keys()),
        "seconds": time.monotonic() - started,
    }


def _inflict(fault: str, deployment: Deployment, worker: Worker, events: list, rng: random.Random) -> None:
    """The fault strikes while `events` are being worked on."""
    if fault == "kill in a commit":
        worker.kill()
        stage, step = rng.choice(("intake", "user", "item")), rng.choice(COMMIT_STEPS)
        with_fault(worker, stage=stage, after=step, signal="SIGKILL").start()
        wait_for(lambda: not worker.running() or worker.get("/readyz"), worker.log, 300)
    elif fault == "failed sends":
        worker.kill()
        with_fault(worker, break_sends=0.02).start().wait_ready()
    worker.command = CLICKWISE
    deployment.send(events)
    time.sleep(rng.random() / 5)
    if fault == "broker":
        deployment.broker.kill()
        deployment.broker.start()
    elif fault == "freeze":
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(rng.uniform(0.5, 2.5) * QUICK["kafka.session_seconds"])
        worker.process.send_signal(signal.SIGCONT)
    elif fault != "failed sends":
        if fault == "leave":
            assert worker.stop() == 0, worker.log()[-3000:]
        elif fault == "kill in a commit":
            with suppress(subprocess.TimeoutExpired):  # the worker may own no partition of that stage
                worker.process.wait(5)
        worker.kill()
        if fault == "wipe":
            shutil.rmtree(worker.state)
        worker.start().wait_ready()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in (("--events", 1_000_000), ("--faults", 50), ("--seed", 0)):
        parser.add_argument(flag, type=int, default=default)
    figures = run(**vars(parser.parse_args()))
    show(figures)
    sys.exit(bool(figures["differences"] or figures["users_without_a_list"]))
