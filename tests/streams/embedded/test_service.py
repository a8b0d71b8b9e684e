import asyncio
import itertools
import json
import random
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException

import pytest

from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.errors import ClickwiseError, UnavailableError
from clickwise.streams.clock import wall_clock_ms
from clickwise.streams.embedded.service import EmbeddedService
from clickwise.streams.metrics.monitor import Monitor
from support.waiting import wait_for
from support.web import call, metric
from support.workers import CLICKWISE, Worker, environment


class Traffic:
    """Posts seeded events from several threads, and remembers which were answered with 2xx."""

    def __init__(self, worker, with_ids):
        self.worker, self.with_ids = worker, with_ids
        self.numbers, self.answered, self.unsure = itertools.count(), [], []

    @contextmanager
    def flowing(self):
        stop = threading.Event()
        with ThreadPoolExecutor(4) as pool:
            senders = [pool.submit(self._send, stop) for _ in range(4)]
            try:
                yield
            finally:
                stop.set()
        for sender in senders:
            sender.result()

    def _send(self, stop):
        while not stop.is_set():
            chance = random.Random(number := next(self.numbers))
            events = [
                {
                    "user": f"u{chance.randrange(60)}",
                    "item": f"i{chance.randrange(30)}",
                    "kind": chance.choice(["view", "view", "cart"]),
                    "id": f"{number}-{place}" if self.with_ids else None,
                }
                for place in range(chance.randint(1, 12))
            ]
            try:
                status = call(self.worker, "POST", "/v1/events", events).status
            except OSError, HTTPException:
                status = 0
            (self.answered if status == 200 else self.unsure).extend(events)
            if status != 200:
                return

    def wait_for_more(self, count):
        target = len(self.answered) + count
        wait_for(lambda: len(self.answered) >= target, every=0.005)

    def check_exact(self):
        get = self.worker.get
        users = Counter(event["user"] for event in self.answered)
        assert {user: get(f"/v1/users/{user}")["events"] for user in users} == users
        assert metric(self.worker, "clickwise_users") == len(users)
        items = Counter((event["item"], event["kind"]) for event in self.answered)

        def counted():
            return {
                key: (get(f"/v1/items/{key[0]}") or {"counts": {}})["counts"].get(key[1], 0) for key in items
            }

        wait_for(lambda: sum(counted().values()) >= items.total(), "the last fold")
        assert counted() == items


def test_every_answered_event_counts_once_after_kill_9(tmp_path):
    settings = {"learning.fold_events": 150, "learning.fold_seconds": 0.2}
    with Worker(tmp_path, settings=settings) as worker:
        traffic = Traffic(worker, with_ids=True)
        for count in (40, 700, 333, 1500, 90):
            with traffic.flowing():
                traffic.wait_for_more(count)
                worker.kill()
            worker.start().wait_ready()
            # Only what got no answer is sent again, as a client would. Some of it was stored.
            assert worker.request("POST", "/v1/events", traffic.unsure)[0] == 200
            traffic.answered += traffic.unsure
            traffic.unsure.clear()
        traffic.check_exact()


def test_sigterm_answers_what_it_stores_and_exits_quietly(tmp_path):
    with Worker(tmp_path) as worker:
        traffic = Traffic(worker, with_ids=False)
        with traffic.flowing():
            traffic.wait_for_more(500)
            assert worker.stop() == 0
        assert [json.loads(line)["message"] for line in worker.log().splitlines()] == ["Ready"]
        worker.start().wait_ready()
        traffic.check_exact()


def test_sighup_is_logged_and_stops_nothing(tmp_path):
    with Worker(tmp_path) as worker:
        worker.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "SIGHUP" in worker.log() or not worker.running())
        assert worker.get("/readyz")


def test_a_full_disk_ends_the_process_and_loses_nothing_that_was_answered(tmp_path):
    with Worker(tmp_path) as worker:
        subprocess.run(["prlimit", f"--pid={worker.process.pid}", "--fsize=300000"], check=True)
        traffic = Traffic(worker, with_ids=True)
        with traffic.flowing():
            assert worker.process.wait(120) == 1
        assert f"Error: The state in {worker.state}" in worker.log() and "Traceback" not in worker.log()
        worker.start().wait_ready()
        worker.request("POST", "/v1/events", traffic.unsure)
        assert traffic.answered and traffic.unsure
        traffic.answered += traffic.unsure
        traffic.check_exact()


def test_a_taken_port_or_folder_and_an_open_address_are_refused_clearly(tmp_path):
    def refusal(**settings):
        result = subprocess.run(
            [*CLICKWISE, "run"],
            env=environment(settings),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in result.stderr
        return result.returncode, result.stderr

    with Worker(tmp_path, settings={"state": str(tmp_path / "clickwise-state")}) as worker:
        status, message = refusal(port=worker.port, state="other")
        assert status == 1 and "--port" in message
        status, message = refusal(port=0)  # so ./clickwise-state is the default
        assert status == 1 and "in use by another process" in message
    status, message = refusal(port=0, **{"http.host": "shop.invalid"})
    assert status == 2 and "TOKEN" in message


def view(user):
    return [CleanEvent(user, "sku-1", "view", wall_clock_ms(), wall_clock_ms())]


def test_concurrent_posts_share_one_write():
    async def scenario():
        async with EmbeddedService(Settings(), Monitor()) as service:
            feed, sizes = service.engine.feed, []
            service.engine.feed = lambda events: (sizes.append(len(events)), feed(events))
            await asyncio.gather(*(service.submit_events(view(f"u{number}")) for number in range(50)))
            assert sizes == [50] and service.queries.user("u49")["events"] == 1

    asyncio.run(scenario())


def test_after_an_unexpected_error_nothing_more_is_stored(tmp_path):
    settings = Settings(state=str(tmp_path))

    async def scenario():
        async with EmbeddedService(settings, Monitor()) as service:
            await service.submit_events(view("before"))
            service.engine.tick = lambda now: 1 / 0
            await service.ended.wait()
            assert not service.ready()
            with pytest.raises(UnavailableError):
                await service.submit_events(view("after"))
            assert service.queries.user("before") and not service.queries.user("after")

    with pytest.raises(ClickwiseError, match="ZeroDivisionError"):
        asyncio.run(scenario())
