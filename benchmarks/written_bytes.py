"""The bytes that one event has Clickwise write, to Kafka and to an embedded service's disk.

python benchmarks/written_bytes.py [--rows] [LOG:EVENTS_A_DAY...]

A log's events come one by one, at random times and at that rate. Most are replayed, and the rest go through
the live engine, whose commits are also built into the record batches that a worker would send.
"""

import argparse
import random
import tempfile
from collections import Counter

import numpy as np
import psutil
from aiokafka import TopicPartition
from quality import LOGS

from clickwise.schemas import Settings
from clickwise.schemas.durations import DAY
from clickwise.schemas.event_batch import EventBatch
from clickwise.schemas.readers.catalog import read_catalog
from clickwise.schemas.readers.logs import read_events
from clickwise.streams.contracts.effects import Effects
from clickwise.streams.contracts.messages import pack
from clickwise.streams.embedded import Engine
from clickwise.streams.items.stage import ItemStage
from clickwise.streams.kafka.changelogs import Position
from clickwise.streams.kafka.transport.record_batches import codecs_for, record_batches
from clickwise.streams.state.item_record import LEARNED

QUIET_LOGS = ("yoochoose", "online-retail", "ml-100k")
CASES = [f"{log}:{rate}" for rate in (1000, 100_000) for log in QUIET_LOGS] + ["globo:10000000"]
MOST_REPLAYED, LEAST_MEASURED, LEAST_SECONDS = 400_000, 4000, 200
MARKER_BYTES = 78
"""What ends a transaction, in each partition that it wrote to."""
POSITION = Position(10**7, 10**7).row()
TOPICS = ("by-user", "ledger", "users", "recommendations", "by-item", "model", "fallback")


class Meter:
    def __init__(self) -> None:
        self.topics, self.rows = Counter[str](), Counter[str]()

    def write(self, outputs: dict[str, list]) -> None:
        """One transaction."""
        partitions = {TopicPartition(topic, 0): rows for topic, rows in outputs.items() if rows}
        for partition, codec in codecs_for(partitions, "model").items():
            batches = record_batches(partitions[partition], (0, 0), 0, 0, codec)
            self.topics[partition.topic] += MARKER_BYTES + sum(len(batch) for batch, _ in batches)

    def intake(self, events: EventBatch) -> None:
        packed = [(b"%d" % len(events), value) for value in pack(events)]
        self.write({"by-user": packed, "ledger": [(random.randbytes(40), b"10000000")]})

    def commit(self, stage: str, effects: Effects, _: float) -> None:
        if not effects:
            return
        topic, messages = "users" if stage == "user" else "model", effects.to_items.get(0, [])
        facts = [(None, value) for value in pack(messages)]
        public = {"recommendations": effects.lists, "fallback": effects.fallback}
        self.write({topic: [*effects.state, POSITION], "by-item": facts, **public})
        for key, value in effects.state:
            is_patch = topic == "model" and key[:1] == LEARNED and len(key) == 10
            self.rows[f"{topic} {key[:1].decode()}{' patch' * is_patch}"] += len(value or b"")
        for message in messages:
            self.rows[type(message).__name__] += sum(map(len, pack([message])))


def disk_bytes() -> int:
    """Whole pages, as the kernel counts them, from RocksDB's log, flushes and compactions."""
    return psutil.Process().io_counters().write_bytes


def measure(log: str, rate: int, by_row: bool) -> None:
    events = EventBatch.joined(list(map(EventBatch.of, read_events([LOGS / f"{log}.csv.gz"], Settings()))))
    measured = max(LEAST_MEASURED, min(rate * LEAST_SECONDS * 1000 // DAY, 30_000))
    events = events[: min(MOST_REPLAYED, len(events) * 4 // 5) + measured]
    gaps = np.random.default_rng(0).exponential(DAY / rate, len(events))
    events.time[:] = events.arrival[:] = 1_700_000_000_000 + np.cumsum(gaps).astype(np.int64)
    past, live, meter = events[:-measured], events[-measured:], Meter()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(state=folder)
        with Engine(settings, only_requested=True) as engine:
            if (catalog := LOGS.parent / "catalogs" / f"{log}.csv.gz").exists():
                engine.list_items(list(read_catalog(catalog, settings)), int(past.time[0]))
            engine.replay([past])
        with Engine(settings, on_commit=meter.commit) as engine:
            # As on Kafka, where the item stage also publishes the fallback lists.
            engine._items = ItemStage(engine.core, 0, engine.core.runner.answer)
            before = disk_bytes()
            serve(engine, live, meter)
        disk = disk_bytes() - before
    sizes = [*(meter.topics[topic] for topic in TOPICS), meter.topics.total(), disk]
    print(f"| {log} | {rate:,} |", " | ".join(f"{size / measured:,.0f}" for size in sizes), "|", flush=True)
    if by_row:
        print("   uncompressed:", {name: size // measured for name, size in meter.rows.most_common()})


def serve(engine: Engine, events: EventBatch, meter: Meter) -> None:
    """Events that come within `kafka.commit_ms` of a commit share the next. Idle ticks are left out."""
    at, now, ticked = 0, int(events.time[0]), 0
    wait, fold_ms = int(engine.settings.kafka.commit_ms), int(engine.settings.learning.fold_seconds * 1000)
    while at < len(events):
        end = int(np.searchsorted(events.time, now, "right"))
        meter.intake(events[at:end])
        engine.feed(events[at:end])
        at, fed = end, now
        now = max(int(events.time[min(at, len(events) - 1)]), now + wait)
        for tick in (fed, fed + fold_ms, fed + 2 * fold_ms, *range(fed + 60_000, now, 60_000)):
            if ticked + 250 <= tick < now:
                engine.tick(ticked := tick)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", action="store_true", help="also give the bytes by kind of row")
    parser.add_argument("cases", nargs="*", default=CASES)
    arguments = parser.parse_args()
    print("| Log | Events a day |", " | ".join(TOPICS), "| Kafka | Disk |")
    for log, _, rate in (case.partition(":") for case in arguments.cases):
        measure(log, int(rate), arguments.rows)
