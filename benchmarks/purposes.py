"""The service's CPU time for each purpose and for a page of four lists, over that of one `next` list.

Then the latency of a mix of them all, at a fixed rate of requests while events flow.

python benchmarks/purposes.py [LOG]
"""

import asyncio
import http.client
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import quantiles
from typing import Any, get_args

import aiohttp
import psutil
from kafka_common import LOGS, read_log

from clickwise.schemas.recommendations import PurposeName
from support.workers import CLICKWISE, Worker

REQUESTS = 2000
REQUESTS_A_SECOND, EVENTS_A_POST, REQUESTS_A_POST, LOAD_SECONDS = 500, 10, 50, 20
Call = tuple[str, dict[str, Any]]
PAGES = {
    "home page": ["for-you", "recently-viewed", "trending", "buy-again"],
    "product page": ["similar", "complements", "for-you", "recently-viewed"],
}


def seconds(worker: Worker, calls: list[Call]) -> float:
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


async def latencies(worker: Worker, calls: list[Call], events: list[dict[str, Any]]) -> list[float]:
    """In milliseconds from when each request was due, so that a stall counts for all that it delays."""

    async def post(path: str, body: Any, due: float) -> float:
        async with session.post(path, json=body) as answer:
            await answer.read()
        return (time.perf_counter() - due) * 1000

    rng, lists, posts = random.Random(0), [], []
    async with aiohttp.ClientSession(f"http://127.0.0.1:{worker.port}", raise_for_status=True) as session:
        started = time.perf_counter()
        for nth in range(REQUESTS_A_SECOND * LOAD_SECONDS):
            due = started + nth / REQUESTS_A_SECOND
            await asyncio.sleep(due - time.perf_counter())
            lists.append(asyncio.create_task(post(*rng.choice(calls), due)))
            if nth % REQUESTS_A_POST == 0:
                live = [one | {"time": time.time()} for one in rng.sample(events, EVENTS_A_POST)]
                posts.append(asyncio.create_task(post("/v1/events", live, due)))
        await asyncio.gather(*posts)
        return await asyncio.gather(*lists)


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
    calls["filtered"] = [(path, body | {"filters": ["title!=x"]}) for path, body in calls["for-you"]]
    singles = [call for these in calls.values() for call in these]
    for name, purposes in PAGES.items():
        lists = [{"purpose": purpose} for purpose in purposes]
        calls[name] = [
            ("/v1/pages", {"user": one["user"], "lists": lists, "context": _context(one, purposes[0])})
            for one in events
        ]
    with tempfile.TemporaryDirectory() as folder:
        worker = Worker(folder)
        flags = "--catalog", log.parents[1] / "catalogs" / log.name, "--state", worker.state
        subprocess.run([*CLICKWISE, "replay", log, "--only-requested", *flags], check=True)
        with worker:
            spent = {name: min(seconds(worker, these) for _ in range(2)) for name, these in calls.items()}
            cuts = quantiles(asyncio.run(latencies(worker, singles, events)), n=100)
    print(f"At {REQUESTS_A_SECOND} requests a second: p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms")
    for name, one in spent.items():
        print(f"| {name} | {one / REQUESTS * 1e6:.0f} µs | {one / spent['next']:.2f} |")


def _context(event: dict[str, Any], purpose: str) -> list[str]:
    return [event["item"]] if purpose in ("similar", "complements") else []


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else LOGS / "online-retail.csv.gz")
