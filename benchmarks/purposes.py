"""The service's CPU time for each purpose and for a page of four lists, over that of one `next` list.

python benchmarks/purposes.py [LOG]
"""

import http.client
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, get_args

import psutil
from kafka_common import LOGS, read_log

from clickwise.schemas.recommendations import PurposeName
from support.workers import CLICKWISE, Worker

REQUESTS = 2000
PAGES = {
    "home page": ["for-you", "recently-viewed", "trending", "buy-again"],
    "product page": ["similar", "complements", "for-you", "recently-viewed"],
}


def seconds(worker: Worker, calls: list[tuple[str, dict[str, Any]]]) -> float:
    connection, service = (
        http.client.HTTPConnection("127.0.0.1", worker.port),
        psutil.Process(worker.process.pid),
    )
    before = sum(service.cpu_times()[:2])
    for path, body in calls:
        connection.request("POST", path, json.dumps(body))
        answer = connection.getresponse()
        assert answer.status == 200, answer.read()
        answer.read()
    return sum(service.cpu_times()[:2]) - before


def main(log: Path) -> None:
    events = random.Random(0).sample(read_log(log), REQUESTS)
    calls = {
        purpose: [
            (
                f"/v1/users/{one['user']}/recommendations",
                {"purpose": purpose, "context": _context(one, purpose)},
            )
            for one in events
        ]
        for purpose in get_args(PurposeName)
    }
    for name, purposes in PAGES.items():
        lists = [{"purpose": purpose} for purpose in purposes]
        calls[name] = [
            ("/v1/pages", {"user": one["user"], "lists": lists, "context": _context(one, purposes[0])})
            for one in events
        ]
    with tempfile.TemporaryDirectory() as folder:
        worker = Worker(folder)
        subprocess.run([*CLICKWISE, "replay", log, "--only-requested", "--state", worker.state], check=True)
        with worker:
            spent = {name: min(seconds(worker, these) for _ in range(2)) for name, these in calls.items()}
    for name, one in spent.items():
        print(f"| {name} | {one / REQUESTS * 1e6:.0f} µs | {one / spent['next']:.2f} |")


def _context(event: dict[str, Any], purpose: str) -> list[str]:
    return [event["item"]] if purpose in ("similar", "complements") else []


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else LOGS / "online-retail.csv.gz")
