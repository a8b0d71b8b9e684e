"""Runs a released commit on simulated traffic, and keeps all that it stored, for later versions to open.

.venv/bin/python scripts/record_release.py COMMIT FORMAT
"""

import json
import random
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from support.broker import Broker  # noqa: E402
from support.deployment import Deployment  # noqa: E402
from support.waiting import wait_for  # noqa: E402
from support.workers import Worker  # noqa: E402

CENTURY_DAYS = 36_500
SETTINGS = {
    "kafka.partitions": 2,
    "kafka.item_partitions": 2,
    # Nothing may expire in the archive.
    "kafka.retention_hours": 24 * CENTURY_DAYS,
    "storage.erase_hours": 24 * CENTURY_DAYS,
    "retention.duplicate_hours": 24 * CENTURY_DAYS,
    "retention.user_days": CENTURY_DAYS,
    "retention.item_days": CENTURY_DAYS,
}
# The released command, with the stages that are named after the code's folder left idle.
LAUNCHER = """
import asyncio, sys
sys.path.insert(0, sys.argv.pop(1))
idle = sys.argv.pop(1).split()
if idle:
    from clickwise.streams.kafka.lanes import Lane
    run = Lane.run
    Lane.run = lambda self: asyncio.Event().wait() if self.stage in idle else run(self)
from clickwise.cli.main import main
main()
"""


def shopping(rng: random.Random, count: int, first: int) -> list[dict]:
    """Each user keeps to one shelf, which starts both their id and their items'."""
    events = []
    while len(events) < count:
        shelf = rng.choice("abc")
        visit = {"user": f"{shelf}-user{rng.randrange(20)}", "item": f"{shelf}{rng.randrange(10)}"}
        for kind in ("impression", "view", "cart", "purchase")[: rng.randint(2, 4)]:
            number = first + len(events)
            events.append(
                visit | {"kind": kind, "id": f"e{number}", "time": 1_767_225_600_000 + 1000 * number}
            )
    return events


def fill(worker: Worker, events: list[dict]) -> None:
    items = [
        {"item": f"{shelf}{n}", "title": f"Thing {n}", "categories": [shelf]}
        for shelf in "abc"
        for n in range(10)
    ]
    assert worker.request("POST", "/v1/catalog", [*items, {"item": "c9", "available": False}])[0] // 100 == 2
    people = [
        {"user": "cookie", "item": "own"},
        {"user": "member", "kind": "identify", "previous": "cookie"},
        {"user": "forgotten", "item": "own"},
        {"user": "forgotten", "kind": "forget"},
    ]
    for share in (events[:300], events[300:], [one | {"time": events[-1]["time"]} for one in people]):
        assert worker.request("POST", "/v1/events", share)[0] // 100 == 2
        time.sleep(2)  # for a fold


def record(commit: str, home: Path, code: Path) -> None:
    (code / "clickwise").mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", code / "clickwise"], input=archive, check=True)
    rng = random.Random(0)
    done, in_flight = shopping(rng, 1500, 0), [shopping(rng, 150, 2000 * number) for number in (1, 2, 3)]
    launcher = [sys.executable, "-c", LAUNCHER, str(code)]
    with Worker(home / "embedded", settings=SETTINGS, command=[*launcher, ""]) as worker:
        fill(worker, done)
        assert worker.stop() == 0
    with Broker(home / "kafka") as broker, Deployment(broker, home, SETTINGS) as deployment:
        deployment.name = "shop"
        (worker,) = deployment.start(command=[*launcher, ""])
        fill(worker, done)
        deployment.settle()
        assert worker.stop() == 0
        # Records stay unread in by-item, in by-user, and in the events.
        for events, idle, last in zip(in_flight, ("item", "item user"), ("by-user", "events"), strict=False):
            worker.command = [*launcher, idle]
            worker.start().wait_ready()
            deployment.send(events)
            wait_for(lambda last=last: not any(deployment.unread(f"shop.{one}") for one in ("events", last)))
            assert worker.stop() == 0
        deployment.send(in_flight[2])
        versions = {user: one["version"] for user, one in deployment.lists().items()}
        broker.process.send_signal(signal.SIGTERM)
        broker.process.wait()
    facts = {"settings": SETTINGS, "done": done, "in_flight": sum(in_flight, []), "versions": versions}  # noqa: RUF017
    (home / "facts.json").write_text(json.dumps(facts))


def without_noise(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    name = Path(member.name).name
    member.uname = member.gname = ""
    return None if name in ("log", "server.properties") or name.startswith("LOG") else member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as code:
        record(sys.argv[1], Path(home), Path(code))
        with tarfile.open(
            ROOT / f"tests/streams/kafka/releases/format-{sys.argv[2]}.tar.xz", "w:xz"
        ) as archive:
            archive.add(home, ".", filter=without_noise)
