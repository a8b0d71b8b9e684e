"""`clickwise move` and `clickwise grow` lose nothing, even when they are interrupted."""

import json

import pytest

from clickwise.schemas import Settings
from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.embedded import Engine
from clickwise.streams.kafka.relocation import grow, move, placement
from clickwise.streams.shared import partition_of
from support.commands import clickwise
from support.deployment import look_up
from support.exactness import assert_exact, traffic
from support.faulty_worker import with_fault
from support.waiting import wait_for
from support.web import metric
from support.workers import CLICKWISE, Worker

GONE = [f"gone-{number}" for number in range(12)]
PEOPLE = [
    *({"user": user, "kind": "forget", "time": 1_700_000_000_000} for user in GONE),
    *({"user": f"u{n}", "kind": "identify", "previous": f"cookie-{n}"} for n in range(12)),
]


def assert_people_are_kept(deployment, worker):
    """Late events of the forgotten are dropped, and cookies still lead to their users."""
    before = look_up(worker, "users", [f"u{n}" for n in range(12)])
    deployment.send({"user": user, "item": "other", "time": 1_600_000_000_000} for user in GONE)
    deployment.send({"user": f"cookie-{n}", "item": "other"} for n in range(12))
    deployment.settle()
    assert not any(look_up(worker, "users", GONE).values())
    for user, after in look_up(worker, "users", before).items():
        assert after["events"] == (before[user] or {"events": 0})["events"] + 1


def failing_at(monkeypatch, owner, name):
    def fail(*_):
        raise ClickwiseError("interrupted")

    monkeypatch.setattr(owner, name, fail)


def refusal(worker):
    assert worker.start().process.wait(300) == 1
    return worker.log().splitlines()[-1]


def test_move_keeps_counts_lists_catalog_and_identities(deployment, tmp_path, monkeypatch):
    sent, users = traffic(0, 4000), [f"u{number}" for number in range(14, 400, 7)]

    def lists(worker):
        made = (worker.get(f"/v1/users/{user}/recommendations")["items"] for user in users)
        return [[entry["item"] for entry in entries] for entries in made]

    # An old log: its users must not expire, and their lists hardly change with the time of asking.
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, sent)))
    monkeypatch.setenv("CLICKWISE_LISTS_EXPLORATION", "0")
    monkeypatch.setenv("CLICKWISE_KAFKA_ITEM_PARTITIONS", "2")
    clickwise("replay", log, "--only-requested", "--state", tmp_path / "embedded/state")
    flags = ("--broker", deployment.broker.address, "--name", deployment.name)
    with Worker(tmp_path / "embedded") as embedded:
        embedded.request(
            "POST", "/v1/catalog", [{"item": "i0", "available": False}, {"item": "i1", "title": "Mug"}]
        )
        embedded.request("POST", "/v1/events", [*PEOPLE, {"user": "leaves", "item": "other"}])
        command = ("move", "--state", embedded.state, *flags)
        assert "in use" in clickwise(*command, status=1)
        assert embedded.stop() == 0
        assert "clickwise move" in refusal(deployment.worker({"state": str(embedded.state)}))

        with monkeypatch.context() as interrupted:
            interrupted.setattr(placement, "_WAITING_BYTES", 100_000)
            failing_at(interrupted, move, "model_row_partition")
            clickwise(*command, status=1)
        assert "`clickwise move` has not finished" in refusal(deployment.worker())
        embedded.start().wait_ready().request("DELETE", "/v1/users/leaves")
        before, count = lists(embedded), metric(embedded, "clickwise_users")
        assert embedded.stop() == 0
    assert f"Moved {count:.0f} users" in clickwise(*command)
    assert "already has a deployment" in clickwise(*command, status=1)

    (worker,) = deployment.start()
    assert lists(worker) == before
    published = deployment.broker.latest(deployment.topic("recommendations"))
    assert len(published) == count and b"leaves" not in published and not worker.get("/v1/users/leaves")
    assert worker.get("/v1/items/i1")["catalog"]["title"] == "Mug"
    wait_for(lambda: metric(worker, "clickwise_users") == count)
    assert_exact(deployment, sent)
    deployment.send(later := traffic(1, 1000))
    assert_exact(deployment, sent + later, beta=False)  # years apart in arrival, so they do not pair
    assert_people_are_kept(deployment, worker)
    assert worker.stop() == 0
    with pytest.raises(ClickwiseError, match="is a Kafka worker's"):
        Engine(Settings(state=str(worker.state)))


def test_growing_with_work_in_flight(deployment, monkeypatch):
    def grow_to(count, status=0):
        flags = ("--broker", deployment.broker.address, "--name", deployment.name)
        return clickwise("grow", "--partitions", count, *flags, status=status)

    # Three partitions of lists do not divide the users' evenly.
    deployment.broker.create_topic(deployment.topic("recommendations"), 3, {"cleanup.policy": "compact"})
    deployment.settings |= {"kafka.partitions": 2, "kafka.catch_up_seconds": 3600}
    (worker,), sent = deployment.start(), traffic(0, 3000)
    deployment.send([*sent, *PEOPLE])
    deployment.settle()
    assert "multiple of that" in grow_to(5, status=2)
    assert "Stop the workers" in clickwise(
        "grow", "--partitions", 6, "--broker", deployment.broker.address, "--name", deployment.name,
        status=1, CLICKWISE_KAFKA_SESSION_SECONDS="1",
    )  # fmt: skip
    assert worker.stop() == 0

    # These have taught the model, and are not yet in the users' records. Later ones have done neither.
    with_fault(worker, always_behind=True).start().wait_ready()
    taught = metric(worker, "clickwise_batch_duration_seconds_count", stage="item")
    deployment.send(postponed := traffic(1, 1000))
    wait_for(lambda: metric(worker, "clickwise_batch_duration_seconds_count", stage="item") > taught)
    worker.kill()
    with_fault(worker, stage="intake", after="_end", signal="SIGKILL")
    deployment.send(untouched := traffic(2, 1000))
    worker.start().process.wait(300)
    assert deployment.unread(deployment.topic("by-user"))
    deployment.send(meanwhile := traffic(3, 500))

    worker.command = CLICKWISE
    for owner, step in [(grow, "user_count_row"), (grow._Split, "share_messages"), (grow.Position, "row")]:
        with monkeypatch.context() as interrupted:
            interrupted.setattr(placement, "_WAITING_BYTES", 10_000)
            failing_at(interrupted, owner, step)
            assert "interrupted" in grow_to(6, status=1)
    assert "`clickwise grow --partitions 6` has not finished" in refusal(worker)
    assert "Grew from 2" in grow_to(6)
    assert "clickwise grow" in refusal(worker)

    deployment.settings["kafka.partitions"] = worker.settings["kafka.partitions"] = 6
    worker.start().wait_ready()
    (second,) = deployment.start()
    deployment.send(later := traffic(4, 1000))
    sent += postponed + untouched + meanwhile + later
    assert_exact(deployment, sent)
    count = len({event["user"] for event in sent} | {f"u{n}" for n in range(12)})
    wait_for(lambda: metric(worker, "clickwise_users") + metric(second, "clickwise_users") == count)
    assert_people_are_kept(deployment, second)

    held = {}
    for message in deployment.broker.read(deployment.topic("users")):
        held[message.key(), message.partition()] = message.value()
    for (key, number), value in held.items():
        assert value is None or key[:1] != b"u" or partition_of(key[1:].decode(), 6) == number
    places = {
        (one.key(), one.partition()) for one in deployment.broker.read(deployment.topic("recommendations"))
    }
    assert len(places) == len(dict(places)) >= len(deployment.lists())
