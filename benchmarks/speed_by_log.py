"""Lists a CPU-second on the last fifth of each log, in a replay and in the bare loop.

python benchmarks/speed_by_log.py [LOG...]
"""

import gc
import sys
import time
from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
from peers.implicit_loop import BATCH, bare_loop
from quality import LOGS, NAMES

from clickwise.schemas import Settings
from clickwise.schemas.event_batch import EventBatch
from clickwise.schemas.readers.logs import read_events
from clickwise.streams.embedded import Engine


def ratio(name: str) -> float:
    events = EventBatch.joined(
        [EventBatch.of(one) for one in read_events([LOGS / f"{name}.csv.gz"], Settings())]
    )
    timed = len(events) // 5 // BATCH * BATCH
    fitted, counts = len(events) - timed, list[int]()
    with Engine(Settings(), lambda effects: counts.append(len(effects.lists))) as engine:
        gc.freeze()
        started = []

        def batches() -> Iterator[EventBatch]:
            # One replay, so that its folds keep their pace.
            yield events[:fitted]
            started.extend((time.process_time(), sum(counts)))
            yield events[fitted:]

        engine.replay(batches())
        ours = (sum(counts) - started[1]) / (time.process_time() - started[0])
    users, items = (
        np.unique(column.astype(str), return_inverse=True)[1] for column in (events.user, events.item)
    )
    peer = bare_loop(users, items, fitted, timed)["lists"]
    print(f"| {name} | {ours:,.0f} | {peer:,.0f} | {ours / peer:.2f} |", flush=True)
    return ours / peer


if __name__ == "__main__":
    print(f"Geometric mean: {geometric_mean(map(ratio, sys.argv[1:] or NAMES)):.2f}")
