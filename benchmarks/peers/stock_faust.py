"""Faust as its manual shows it: a RocksDB table of counts, and one output for each event."""

import asyncio
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def stock_faust(deployment: Any) -> Iterator[tuple[int, float]]:
    """Run the agent in a process. Once it is ready, yield its id and the CPU seconds of its restore."""
    for suffix in ("events", "counts"):
        if not deployment.broker.partitions(deployment.topic(suffix)):
            deployment.broker.create_topic(deployment.topic(suffix), 4)
    command = [
        sys.executable,
        __file__,
        deployment.broker.address,
        deployment.name,
        deployment.folder / "faust",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.pid, float(process.stdout.readline())
        finally:
            process.kill()


async def _serve(broker: str, name: str, folder: str) -> None:
    import time

    import faust

    app = faust.App(
        name,
        broker=f"kafka://{broker}",
        store="rocksdb://",
        datadir=Path(folder),
        topic_partitions=4,
        topic_replication_factor=1,
        web_enabled=False,
        stream_recovery_delay=0,
    )
    counts, output = app.Table("users", default=int, partitions=4), app.topic(f"{name}.counts")

    @app.agent(app.topic(f"{name}.events", key_type=str, key_serializer="raw"))
    async def count(events: Any) -> None:
        async for event in events:
            counts[event["user"]] += 1
            await output.send(
                key=event["user"], value={"user": event["user"], "events": counts[event["user"]]}
            )

    assigned_at = []

    @app.on_partitions_assigned.connect
    async def note_time(*_: Any, **__: Any) -> None:
        assigned_at.append(time.process_time())

    await app.start()
    print(time.process_time() - assigned_at[0], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
