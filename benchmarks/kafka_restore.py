"""Restoring users from the changelog onto an empty disk, beside stock Faust's restore of its table.

python benchmarks/kafka_restore.py
"""

import base64
import json
import random
import shutil
from collections.abc import Iterator

from kafka_common import Broker, Deployment, cpu_seconds, deployed, show
from peers.stock_faust import stock_faust

from support.waiting import wait_for

ROW_BYTES = 400


def restore(*, rows: int = 200_000, broker: Broker | None = None) -> dict[str, float]:
    """Both sides restore as many rows of the same size. CPU time runs from joining the group until ready."""
    with deployed(broker) as deployment:
        ours = _our_seconds(deployment, rows)
    with deployed(broker) as deployment:
        theirs = _stock_seconds(deployment, rows)
    return {
        "rows_per_cpu_second": rows / ours,
        "stock_rows_per_cpu_second": rows / theirs,
        "ratio": theirs / ours,
    }


def _rows(count: int) -> Iterator[tuple[bytes, bytes]]:
    rng = random.Random(0)
    for _ in range(count):
        value = base64.b64encode(rng.randbytes(ROW_BYTES * 3 // 4)).decode()
        yield json.dumps(f"{rng.getrandbits(64):x}").encode(), json.dumps(value).encode()


def _our_seconds(deployment: Deployment, rows: int) -> float:
    (worker,) = deployment.start()
    worker.stop()
    deployment.broker.produce(deployment.topic("users"), _rows(rows))
    shutil.rmtree(worker.folder)
    worker.start()
    wait_for(lambda: "Assigned" in worker.log(), seconds=600, every=0.002)
    before = cpu_seconds([worker.process.pid])
    worker.wait_ready()
    return cpu_seconds([worker.process.pid]) - before


def _stock_seconds(deployment: Deployment, rows: int) -> float:
    changelog = f"{deployment.name}-users-changelog"
    deployment.broker.create_topic(changelog, 4, {"cleanup.policy": "compact"})
    deployment.broker.produce(changelog, _rows(rows))
    with stock_faust(deployment) as (_, restore_seconds):
        return restore_seconds


if __name__ == "__main__":
    show(restore())
