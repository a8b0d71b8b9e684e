"""A test's totals through crashes, held-back batches and logins that cross partitions."""

import signal
import time

from support.deployment import look_up
from support.faulty_worker import COMMIT_STEPS, with_fault
from support.waiting import wait_for
from support.workers import CLICKWISE

VARIANTS = {"control": {}, "new": {}}


def visits(users):
    """Each clicks as a stranger, logs in, buys for 10 and returns 2.5."""
    for user in users:
        yield {"user": f"cookie-{user}", "kind": "click", "item": "mug", "list": "new:home-1"}
        yield {"user": user, "kind": "view", "item": "tea"}
        yield {"user": f"cookie-{user}", "kind": "purchase", "item": "mug", "value": 10}
        yield {"user": f"cookie-{user}", "kind": "return", "item": "mug", "value": 2.5}
        yield {"user": user, "kind": "identify", "previous": f"cookie-{user}"}


def test_totals_are_exact_through_kills(deployment):
    deployment.settings |= {"variants": VARIANTS, "placements": {"home": {}}, "kafka.batch_events": 100}
    deployment.broker.create_topic(deployment.topic("events"), 1)
    worker = deployment.worker({"kafka.catch_up_seconds": 3600})
    with_fault(worker, always_behind=True).start().wait_ready()
    deployment.send(visits(f"u{n}" for n in range(200)))
    wait_for(lambda: (look_up(worker, "items", ["mug"])["mug"] or {}).get("counts", {}).get("click") == 200)
    worker.kill()
    deployment.send(visits(f"u{n}" for n in range(200, 300)))
    with_fault(worker, stage="user", after=COMMIT_STEPS[-1], signal="SIGKILL").start()
    assert worker.process.wait(300) == -signal.SIGKILL, worker.log()
    worker.command = CLICKWISE
    workers = [worker.start(), *deployment.start()]
    deployment.settle()

    def totals(worker):
        variants = (worker.get("/v1/experiments") or {}).get("variants", [])
        homes = (worker.get("/v1/placements") or {}).get("placements", [])
        sums = [sum(one[name] for one in variants) for name in ("users", "clicks", "buyers", "revenue")]
        return sums, [(one["placement"], one["clicks"], one["revenue"]) for one in homes]

    expected = [300, 300, 300, 2250], [("home", 300, 2250)]
    wait_for(lambda: all(totals(one) == expected for one in workers), lambda: str([*map(totals, workers)]))


def assert_each_bought_once_in_the_variant_shown(deployment, worker, users, shown):
    deployment.settle()

    def totals():
        variants = worker.get("/v1/experiments")["variants"]
        return {one["variant"]: (one["users"], one["buyers"]) for one in variants}

    wait_for(lambda: totals() == {name: (shown.count(name),) * 2 for name in VARIANTS}, lambda: str(totals()))
    assert [worker.get(f"/v1/users/{user}/recommendations")["variant"] for user in users] == shown
    assert [one["purchases"] for one in worker.get("/v1/placements")["placements"]] == [len(users)]


def test_an_order_right_behind_a_log_in_counts_for_the_variant_and_list_that_were_shown(deployment):
    deployment.settings |= {"variants": VARIANTS}
    deployment.broker.create_topic(deployment.topic("events"), 1)
    (worker,) = deployment.start()
    now, users = time.time(), [f"u{n}" for n in range(60)]
    shown = [worker.get(f"/v1/users/cookie-{user}/recommendations")["variant"] for user in users]
    deployment.send({"user": f"cookie-{user}", "item": "mug", "time": now, "list": "new-1"} for user in users)
    deployment.send(
        {"user": user, "time": now} | event
        for user in users
        for event in (
            {"kind": "identify", "previous": f"cookie-{user}"},
            {"item": "tea"},
            {"kind": "purchase", "item": "mug"},
        )
    )
    assert_each_bought_once_in_the_variant_shown(deployment, worker, users, shown)


def test_a_stranger_who_logs_in_within_one_post_keeps_their_variant(deployment):
    deployment.settings |= {"variants": VARIANTS}
    (worker,) = deployment.start()
    users = [f"u{n}" for n in range(60)]
    shown = [worker.get(f"/v1/users/cookie-{user}/recommendations")["variant"] for user in users]
    events = [
        event
        for user in users
        for event in (
            {"user": f"cookie-{user}", "item": "mug", "list": "new-1"},
            {"user": user, "kind": "identify", "previous": f"cookie-{user}"},
            {"user": user, "kind": "purchase", "item": "mug"},
        )
    ]
    worker.request("POST", "/v1/events", events)
    assert_each_bought_once_in_the_variant_shown(deployment, worker, users, shown)
