"""The microseconds of CPU that an event spends in each part of a worker.

python benchmarks/kafka_stages.py [--events N] [--backlog]
"""

import argparse
import atexit
import inspect
import json
import os
import pkgutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

PARTS = {
    "reading records": ["kafka.transport.reader:_unpack"],
    "intake stage": ["intake.stage:Intake.events"],
    "packing messages": [
        "kafka.processors.base:pack",
        "kafka.processors.users:unpack_for_users",
        "kafka.processors.items:unpack_for_items",
    ],
    "user stage": [
        f"users.stage:UserStage.{name}" for name in ("process", "postpone", "pay", "settle", "tick")
    ],
    "item stage": ["items.stage:ItemStage.add", "items.stage:ItemStage.fold"],
    "updating the model": ["model.model:Model.apply"],
    "reading state": ["kafka.changelogs:ChangelogStore.get_many"],
    "writing state": ["kafka.changelogs:ChangelogStore.apply", "kafka.changelogs:ChangelogStore.flush"],
    "building record batches": ["kafka.transport.transactions:record_batches"],
}
REST = "requests, Faust, the event loop and other threads"


def stages(log: Path, events: int | None = None, batch_events: int | None = 1000) -> dict[str, float]:
    from kafka_throughput import kafka_to_kafka

    with tempfile.NamedTemporaryFile() as report:
        command = [sys.executable, __file__, "--worker", report.name]
        figures = kafka_to_kafka(log, events=events, batch_events=batch_events, command=command)
        seconds = json.load(report)
    seconds |= {REST: figures["cpu_seconds"] - sum(seconds.values()), "all": figures["cpu_seconds"]}
    return {part: spent / figures["events"] * 1e6 for part, spent in seconds.items()} | figures


def floors(log: Path, events: int = 200_000) -> dict[str, float]:
    """Microseconds an event for the bare library call behind a part, in batches of 1,000."""
    import google_crc32c
    import msgspec
    import rocksdict
    from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
    from kafka_common import read_log

    from clickwise.schemas import Event

    spent: Counter[str] = Counter()

    def timed(part: str, function: Callable[..., Any], *arguments: Any) -> Any:
        started = time.process_time()
        result = function(*arguments)
        spent[part] += time.process_time() - started
        return result

    def write(keys: list[bytes]) -> None:
        batch = rocksdict.WriteBatch(raw_mode=True)
        for key in keys:
            batch.put(key, record)
        store.write(batch, unlogged)

    rows, record, unlogged = read_log(log, events), os.urandom(450), rocksdict.WriteOptions()
    unlogged.disable_wal = True
    with tempfile.TemporaryDirectory() as folder, rocksdict.Rdict(folder, rocksdict.Options(True)) as store:
        for start in range(0, events, 1000):
            values = [msgspec.json.encode(row) for row in rows[start : start + 1000]]
            builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, 0, 1 << 20)
            for offset, value in enumerate(values):
                builder.append(offset, 0, None, value, [])
            timed("reading records", list, DefaultRecordBatch(bytes(builder.build())))
            decoded = timed("intake stage", list, map(msgspec.json.Decoder(Event).decode, values))
            packed = timed("packing messages", msgspec.msgpack.encode, decoded)
            timed("packing messages", msgspec.msgpack.Decoder(list[Event]).decode, packed)
            keys = list({event.user.encode() for event in decoded})
            timed("reading state", store.get, keys)
            timed("writing state", write, keys)
            timed("building record batches", google_crc32c.value, bytes(1300 * len(values)))
    return {part: seconds / events * 1e6 for part, seconds in spent.items()}


def _timed_worker(report: Path) -> None:
    from clickwise.cli.main import main
    from clickwise.streams.serving.warm_up import warm_up

    spent: Counter[str] = Counter()
    running: list[str] = []

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            running.append(part)
            started = time.thread_time()
            result = function(*arguments, **options)
            result = iter(list(result)) if inspect.isgenerator(result) else result
            seconds = time.thread_time() - started
            spent[running.pop()] += seconds
            spent.subtract(dict.fromkeys(running[-1:], seconds))
            return result

        return call

    warm_up()
    for part, names in PARTS.items():
        for name in names:
            module, _, path = name.partition(":")
            owner_name, _, attribute = path.rpartition(".")
            owner = pkgutil.resolve_name(f"clickwise.streams.{module}:{owner_name}")
            setattr(owner, attribute, timed(part, getattr(owner, attribute)))
    atexit.register(lambda: report.write_text(json.dumps({part: spent[part] for part in PARTS})))
    main(["run"])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        _timed_worker(Path(sys.argv[2]))
    from kafka_common import LOGS, show

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int)
    parser.add_argument("--backlog", action="store_true")
    options = parser.parse_args()
    show(floors(LOGS / "globo.csv.gz"))
    show(stages(LOGS / "globo.csv.gz", options.events, None if options.backlog else 1000))
