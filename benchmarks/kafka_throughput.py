"""Events and lists a CPU-second, from Kafka to Kafka, beside an idiomatic Faust agent.

python benchmarks/kafka_throughput.py [--events N] [--workers N] [--backlog] [--keyed] [--verify]
"""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any

from kafka_common import LOGS, Broker, Deployment, cpu_seconds, deployed, metric, peak_mb, read_log, show
from peers.stock_faust import stock_faust

from support.exactness import differences
from support.waiting import wait_for
from support.workers import CLICKWISE


def kafka_to_kafka(
    log: Path,
    *,
    events: int | None = None,
    untimed: int = 0,
    workers: int = 1,
    batch_events: int | None = 1000,
    one_at_a_time: bool = False,
    keyed: bool = False,
    verify: bool = False,
    command: list[str] = CLICKWISE,
    broker: Broker | None = None,
) -> dict[str, float]:
    """Send the log, and count the workers' CPU time until its last list and fold are committed.

    Every batch makes its lists. `batch_events=None` leaves the defaults, which merge a backlog's lists.
    `one_at_a_time` puts each event in a record batch of its own. The first `untimed` events go ahead.
    """
    rows = read_log(log, events)
    settings = {"kafka.batch_events": batch_events, "kafka.catch_up_seconds": 0} if batch_events else {}
    with deployed(broker, settings) as deployment:
        pids = [worker.process.pid for worker in deployment.start(workers, command)]
        if untimed:
            deployment.send(rows[:untimed])
            deployment.settle(seconds=3600, every=0.25)
        listed = 'clickwise_lists_total{cause="event"}'
        lists_before, timed = metric(deployment, listed), rows[untimed:]
        batching = {"batch.num.messages": 1} if one_at_a_time else {}
        producer = _hold_back(deployment, timed, keyed, **batching)
        cpu_before, started = cpu_seconds(pids), time.monotonic()
        producer.commit_transaction()
        deployment.settle(seconds=3600, every=0.25)
        cpu, wall = cpu_seconds(pids) - cpu_before, time.monotonic() - started
        lists = metric(deployment, listed) - lists_before
        figures = {
            "events": len(timed),
            "lists": lists,
            "folds": metric(deployment, 'clickwise_batch_duration_seconds_count{stage="item"}'),
            "cpu_seconds": cpu,
            "wall_seconds": wall,
            "events_per_cpu_second": len(timed) / cpu,
            "lists_per_cpu_second": lists / cpu,
            "peak_mb": max(map(peak_mb, pids)),
        }
        figures |= _verify(deployment, rows) if verify else {}
        for worker in deployment.workers:
            worker.stop()
        return figures


def idiomatic_faust(log: Path, *, events: int = 30_000, broker: Broker | None = None) -> dict[str, float]:
    """An agent that only counts each user's events in a RocksDB table, and emits the count."""
    rows = read_log(log, events)
    with deployed(broker) as deployment, stock_faust(deployment) as (pid, _):
        before = cpu_seconds([pid])
        deployment.send(rows)
        counts = deployment.topic("counts")
        wait_for(lambda: deployment.unread(counts) >= len(rows), "Faust's output", 1800)
        return {"events_per_cpu_second": len(rows) / (cpu_seconds([pid]) - before)}


def _hold_back(deployment: Deployment, rows: list[dict[str, Any]], keyed: bool, **config: Any) -> Any:
    """Write the events in an open transaction, so that the workers meet all of them at once."""
    transactional = {"transactional.id": deployment.name, "transaction.timeout.ms": 900_000}
    producer = deployment.broker.producer(**transactional, **config, **{"sticky.partitioning.linger.ms": 0})
    producer.init_transactions()
    producer.begin_transaction()
    for index, row in enumerate(rows):
        key = row["user"] if keyed else None
        producer.produce(deployment.topic("events"), json.dumps(row, separators=(",", ":")), key)
        if index % 50_000 == 0:
            producer.flush()
    producer.flush()
    return producer


def _verify(deployment: Deployment, rows: list[dict[str, Any]]) -> dict[str, float]:
    def valid(one: dict[str, Any] | None) -> bool:
        scores = [entry["score"] for entry in one["items"]] if one else []
        distinct = {entry["item"] for entry in one["items"]} if one else set()
        return len(scores) == len(distinct) == 10 and all(map(math.isfinite, scores))

    lists, users = deployment.lists(), {row["user"] for row in rows}
    return {
        "users": len(users),
        "users_with_a_valid_list": sum(valid(lists.get(user)) for user in users),
        "differences": len(differences(deployment.workers[0], rows, beta=False)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, default=LOGS / "globo.csv.gz")
    parser.add_argument("--events", type=int)
    parser.add_argument("--workers", type=int, default=1)
    for flag in ("--backlog", "--one-at-a-time", "--keyed", "--verify", "--no-peer"):
        parser.add_argument(flag, action="store_true")
    options = vars(parser.parse_args())
    batch, no_peer = None if options.pop("backlog") else 1000, options.pop("no_peer")
    ours = kafka_to_kafka(**options, batch_events=batch)
    show(ours)
    if not no_peer:
        theirs = idiomatic_faust(options["log"])["events_per_cpu_second"]
        show({"faust_events_per_cpu_second": theirs, "ratio": ours["events_per_cpu_second"] / theirs})
