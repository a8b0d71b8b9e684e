"""Times export, backup and restore on simulated users, and what an export costs live requests.

python benchmarks/operations.py [USERS]
"""

import http.client
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.web import metric
from support.workers import CLICKWISE, Worker

DAYS, ITEMS = 60, 5000


def write_log(path: Path, users: int) -> None:
    """Two views a user. So few events a day make a quiet site, whose lists cost the most."""
    rng, start = random.Random(0), time.time() - DAYS * 86_400
    with path.open("w") as file:
        for step in range(2 * users):
            item, when = int(ITEMS * rng.random() ** 3), start + DAYS * 86_400 * step / (2 * users)
            print(json.dumps({"user": f"u{step // 2}", "item": f"i{item}", "time": when}), file=file)


def live_milliseconds(worker: Worker, process: subprocess.Popen) -> dict[str, float]:
    """Of about 100 requests a second, until the process ends."""
    connection, waits = http.client.HTTPConnection("127.0.0.1", worker.port), []
    while process.poll() is None or len(waits) < 2:
        started = time.perf_counter()
        connection.request("GET", f"/v1/users/u{len(waits)}/recommendations")
        connection.getresponse().read()
        waits.append(1000 * (time.perf_counter() - started))
        time.sleep(0.01)
    return {"median_ms": statistics.median(waits), "p99_ms": statistics.quantiles(waits, n=100)[-1]}


def measure(worker: Worker, command: list) -> dict[str, float]:
    def clocks() -> list[float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return [time.monotonic(), metric(worker, "process_cpu_seconds_total"), sum(children[:2])]

    before = clocks()
    process = subprocess.Popen(command)
    live = live_milliseconds(worker, process)
    assert process.returncode == 0
    spent = (end - start for start, end in zip(before, clocks(), strict=True))
    return dict(zip(("seconds", "service_cpu", "command_cpu"), spent, strict=True)) | live


def main(users: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, worker = Path(name), Worker(name)
        write_log(log := folder / "log.jsonl", users)
        replay = ["replay", log, "--only-requested", "--state", worker.state]
        subprocess.run([*CLICKWISE, *replay], check=True, stdout=subprocess.DEVNULL)
        url = ["--url", worker.url]
        commands = {"nothing": ["sleep", "10"]} | {
            f"export {kind}": [*CLICKWISE, "export", kind, *url, "--out", folder / f"{kind}.{ending}"]
            for kind, ending in (("lists", "csv"), ("similar", "jsonl"), ("users", "parquet"))
        }
        commands["backup"] = [*CLICKWISE, "backup", folder / "backup", *url]
        commands["restore"] = [*CLICKWISE, "restore", folder / "backup", "--state", folder / "restored"]
        with worker:
            for title, command in commands.items():
                figures = measure(worker, command)
                print(title, {key: round(value, 1) for key, value in figures.items()}, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
