"""What the Kafka benchmarks share. They use the tests' broker and workers."""

import csv
import gzip
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import psutil
from real_data import DATA

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from support.broker import Broker  # noqa: E402
from support.deployment import Deployment  # noqa: E402

LOGS = DATA / "logs"


@contextmanager
def deployed(broker: Broker | None, settings: dict[str, Any] | None = None) -> Iterator[Deployment]:
    """A deployment with no workers yet, on `broker` or on a broker of its own."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        running = broker or stack.enter_context(Broker(folder / "kafka"))
        yield stack.enter_context(Deployment(running, folder, settings))


def read_log(log: Path, limit: int | None = None) -> list[dict[str, Any]]:
    with gzip.open(log, "rt", newline="") as file:
        return [{**row, "time": int(row["time"])} for row in islice(csv.DictReader(file), limit)]


def cpu_seconds(pids: Iterable[int]) -> float:
    """Of all threads of these processes."""
    return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)


def peak_mb(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def metric(deployment: Deployment, prefix: str) -> float:
    """The sum, over the workers, of the samples whose lines start with `prefix`."""
    lines = (line for worker in deployment.workers for line in worker.get("/metrics").splitlines())
    return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(prefix))


def show(figures: dict[str, Any]) -> None:
    print(json.dumps({name: round(value, 4) for name, value in figures.items()}), flush=True)


def paced(events: list[Any], rate: float, wait: Callable[[float], Any] = time.sleep) -> Iterator[list[Any]]:
    """The events as they fall due, at `rate` a second."""
    started, done = time.monotonic(), 0
    while done < len(events):
        due = int((time.monotonic() - started) * rate)
        yield events[done:due]
        done = due
        wait(0.002)
