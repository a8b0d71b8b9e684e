"""The share of the embedded engine's CPU time that metrics take, by batch size.

python benchmarks/metrics_cost.py [LOG]

The share is smaller than the noise between two runs, so the metrics' code is timed inside one run: the
stage's tally, the monitor, and a scrape every 10 seconds. The timers' own cost counts against the metrics.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from prometheus_client import generate_latest
from real_data import DATA

from clickwise.schemas import Settings
from clickwise.schemas.readers.logs import read_events
from clickwise.streams.embedded import Engine
from clickwise.streams.metrics.exposition import registry_of
from clickwise.streams.metrics.monitor import Monitor
from clickwise.streams.users.transaction import UserTransaction

EVENTS_BY_BATCH_SIZE = {1000: 200_000, 100: 50_000, 10: 10_000, 1: 2_000}
SCRAPE_SECONDS, SCRAPES = 10, 20


class Stopwatch:
    seconds = 0.0

    def timing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> None:
            started = time.thread_time()
            function(*arguments)
            self.seconds += time.thread_time() - started

        return timed


def measure(log: Path = DATA / "logs/globo.csv.gz") -> dict[int, float]:
    events = chain.from_iterable(read_events([log], Settings()))
    monitor, watch, shares = Monitor(), Stopwatch(), {}
    registry = registry_of(monitor, lambda: True)
    with (
        tempfile.TemporaryDirectory() as state,
        Engine(Settings(state=state), on_commit=watch.timing(monitor.record)) as engine,
        patch.object(UserTransaction, "_count", watch.timing(UserTransaction._count)),
    ):
        monitor.watch(engine.core, engine.queries, engine.disk_bytes)
        for size, count in EVENTS_BY_BATCH_SIZE.items():
            part = list(islice(events, count))
            watch.seconds, started = 0.0, time.process_time()
            for start in range(0, len(part), size):
                engine.feed(part[start : start + size])
            counting = watch.seconds / (time.process_time() - started)
            started = time.thread_time()
            for _ in range(SCRAPES):
                generate_latest(registry)
            shares[size] = counting + (time.thread_time() - started) / SCRAPES / SCRAPE_SECONDS
    return shares


if __name__ == "__main__":
    for size, share in measure(*map(Path, sys.argv[1:])).items():
        print(f"Batches of {size:,}: metrics take {share:.2%} of the CPU time")
