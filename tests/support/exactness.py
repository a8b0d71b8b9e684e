"""Simulated traffic, and how a deployment's counts differ from an independent tally of it."""

import itertools
import random
import time

from clickwise.schemas import CleanEvent

from . import tally
from .deployment import look_up

# Each event is later than all before it, across calls too.
_clock = itertools.count(1_700_000_000_000)


def traffic(seed, count, users=400, items=60):
    """Events without ids, so that de-duplication cannot hide one that counts twice."""
    rng, events = random.Random(seed), []
    while len(events) < count:
        user = f"u{rng.randrange(users)}"
        shown = [f"i{number}" for number in rng.sample(range(items), 2)]
        events.append({"user": user, "kind": "impression", "items": shown, "time": next(_clock)})
        for kind in ("click", "view", "cart", "purchase")[: rng.randrange(5)]:
            events.append({"user": user, "kind": kind, "item": shown[0], "time": next(_clock)})
    return events[:count]


def differences(worker, events, *, beta=True):
    """Without `beta`, only the totals: they depend neither on the order of events nor on a history's cap."""
    expected = tally.tally(
        CleanEvent(
            one["user"], one.get("item", ""), one["kind"], one.get("time", 0), 0, items=one.get("items", ())
        )
        for one in events
    )
    users, items = look_up(worker, "users", expected.users), look_up(worker, "items", expected.items)
    if beta:
        return tally.differences(expected, users.get, items.get)
    found = [(user, got) for user, got in users.items() if not got or got["events"] != expected.users[user]]
    return found + [
        (item, got) for item, got in items.items() if not got or got["counts"] != expected.items[item]
    ]


def assert_exact(deployment, events, workers=None, *, beta=True):
    """Every running worker must give the same, right counts."""
    deployment.settle()
    for worker in workers or [worker for worker in deployment.workers if worker.running()]:
        worker.wait_ready()
        # A worker that does not own the items reads their last fold a moment later.
        deadline = time.monotonic() + 10
        while (found := differences(worker, events, beta=beta)) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert not found, f"{len(found)} differences, such as {found[:3]}\n{deployment.logs()}"
