"""Lists a CPU-second on the last fifth of each log, in a replay or through Kafka, and in the bare loop.

python benchmarks/speed_by_log.py [--kafka] [LOG...]
"""

import argparse
import gc
import time
from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
from kafka_throughput import kafka_to_kafka
from peers.implicit_loop import BATCH, bare_loop
from quality import LOGS, NAMES
from threadpoolctl import threadpool_limits

from clickwise.schemas import Settings
from clickwise.schemas.event_batch import EventBatch
from clickwise.schemas.readers.logs import read_events
from clickwise.streams.embedded import Engine


def replayed(events: EventBatch, fitted: int) -> float:
    counts = list[int]()
    with Engine(Settings(), lambda effects: counts.append(len(effects.lists))) as engine:
        gc.freeze()
        started = []

        def batches() -> Iterator[EventBatch]:
            # One replay, so that its folds keep their pace.
            yield events[:fitted]
            started.extend((time.process_time(), sum(counts)))
            yield events[fitted:]

        engine.replay(batches())
        return (sum(counts) - started[1]) / (time.process_time() - started[0])


def ratio(name: str, kafka: bool) -> float:
    log = LOGS / f"{name}.csv.gz"
    events = EventBatch.joined([EventBatch.of(one) for one in read_events([log], Settings())])
    timed = len(events) // 5 // BATCH * BATCH
    fitted = len(events) - timed
    ours = kafka_to_kafka(log, untimed=fitted)["lists_per_cpu_second"] if kafka else replayed(events, fitted)
    users, items = (
        np.unique(column.astype(str), return_inverse=True)[1] for column in (events.user, events.item)
    )
    peer = bare_loop(users, items, fitted, timed)["lists"]
    print(f"| {name} | {ours:,.0f} | {peer:,.0f} | {ours / peer:.2f} |", flush=True)
    return ours / peer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=NAMES)
    parser.add_argument("--kafka", action="store_true")
    arguments = parser.parse_args()
    threadpool_limits(1)
    print(f"Geometric mean: {geometric_mean(ratio(name, arguments.kafka) for name in arguments.logs):.2f}")
