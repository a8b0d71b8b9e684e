"""NDCG@10 of Kafka workers at a steady pace or after a backfill, beside `replay` of the same events.

python benchmarks/kafka_quality.py [LOG] [--rate 1000 | --backfill] [--workers 2]

A request stands before a user's next event at up to 5,000 places in the last fifth of the log, and its
answer is scored against that event's item.
A backfill is `clickwise send` of the whole log, and then the workers.
"""

import argparse
import json
import math
import random
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from kafka_common import LOGS, deployed, paced, read_log, show

from support.workers import CLICKWISE


def quality(log: Path, rate: int = 1000, workers: int = 2, backfill: bool = False) -> dict[str, float]:
    events, targets = _with_requests(read_log(log))
    with deployed(None) as deployment:
        path = deployment.folder / "events.jsonl"
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        replayed = deployment.folder / "lists.jsonl"
        subprocess.run([*CLICKWISE, "replay", path, "--only-requested", "--lists", replayed], check=True)
        embedded = _ndcg(replayed.read_bytes().splitlines(), targets)

        if backfill:
            place = ["--broker", deployment.broker.address, "--name", deployment.name]
            subprocess.run([*CLICKWISE, "send", path, *place], check=True)
        deployment.start(workers)
        started, producer = time.monotonic(), deployment.broker.producer()
        for share in () if backfill else paced(events, rate):
            deployment.send(share, producer=producer)
        deployment.settle(600)
        pace = len(events) / (time.monotonic() - started)
        lists = (message.value() for message in deployment.broker.read(deployment.topic("recommendations")))
        ours = _ndcg(lists, targets)
    return {"events_per_second": pace, "kafka": ours, "replay": embedded, "ratio": ours / embedded}


def _with_requests(rows: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], dict[str, str]]:
    latest: dict[str, int] = {}
    returns = []
    for number, row in enumerate(rows):
        if number >= 0.8 * len(rows) and latest.get(row["user"], math.inf) < row["time"]:
            returns.append(number)
        latest[row["user"]] = row["time"]
    targets = {
        str(number): rows[number]["item"]
        for number in random.Random(0).sample(returns, min(5000, len(returns)))
    }
    events = []
    for number, row in enumerate(rows):
        if str(number) in targets:
            events.append({"user": row["user"], "kind": "request", "time": row["time"], "id": str(number)})
        events.append(row)
    return events, targets


def _ndcg(lines: Iterable[bytes], targets: dict[str, str]) -> float:
    answers = {one["trigger"]: [entry["item"] for entry in one["items"]] for one in map(json.loads, lines)}
    return fmean(
        1 / math.log2(answers[request].index(item) + 2) if item in answers[request] else 0
        for request, item in targets.items()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, default=LOGS / "yoochoose.csv.gz")
    parser.add_argument("--rate", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--backfill", action="store_true")
    show(quality(**vars(parser.parse_args())))
