"""A worker that is far behind merges lists, and still loses and doubles nothing."""

import json
import shutil
import signal
from collections import Counter

import msgspec
import pytest

from clickwise.schemas import CleanEvent
from support.deployment import look_up
from support.exactness import assert_exact, differences, traffic
from support.faulty_worker import COMMIT_STEPS, with_fault
from support.waiting import wait_for
from support.workers import CLICKWISE


def interested(events):
    return {event["user"] for event in events if event["kind"] != "impression"}


def holding_back(deployment, events, **fault):
    """A worker that has taught the model `events`, and published none of their lists."""
    worker = deployment.worker({"kafka.catch_up_seconds": 3600})
    with_fault(worker, always_behind=True, **fault).start().wait_ready()
    deployment.send(events)
    clicks = Counter(event["item"] for event in events if event["kind"] == "click")

    def taught():
        items = look_up(worker, "items", clicks)
        return all(items[item] and items[item]["counts"].get("click") == clicks[item] for item in clicks)

    wait_for(taught, worker.log)
    assert not deployment.lists() and deployment.unread(deployment.topic("by-user"))
    return worker


def test_a_backlog_gives_each_user_few_lists(deployment):
    deployment.settings["kafka.batch_events"] = 200
    deployment.broker.create_topic(deployment.topic("events"), 1)
    deployment.send(sent := traffic(0, 40_000, users=200))
    deployment.start()
    assert_exact(deployment, sent)
    assert deployment.lists().keys() == interested(sent)
    # With a list for each user in each batch there would be about 8,000.
    assert len(list(deployment.broker.read(deployment.topic("recommendations")))) < 3000


@pytest.mark.parametrize("end", ["stop", "kill", "wipe", "join"])
def test_what_is_held_back_outlives_the_worker(deployment, end):
    worker = holding_back(deployment, sent := traffic(0, 1500))
    if end == "stop":
        assert worker.stop() == 0
        assert deployment.lists().keys() == interested(sent)
    if end == "join":
        deployment.start()
    worker.kill()
    if end == "wipe":
        shutil.rmtree(worker.state)
    deployment.send(later := traffic(1, 500))
    worker.command = CLICKWISE
    worker.start().wait_ready()
    assert_exact(deployment, sent + later)
    assert deployment.lists().keys() == interested(sent + later)


def test_kill_9_while_the_held_batches_run_again(deployment):
    deployment.settings["kafka.batch_events"] = 100
    worker = holding_back(deployment, sent := traffic(0, 1500))
    worker.kill()
    for step in COMMIT_STEPS:
        with_fault(worker, stage="user", after=step, signal="SIGKILL").start()
        assert worker.process.wait(300) == -signal.SIGKILL, worker.log()
    worker.command = CLICKWISE
    worker.start().wait_ready()
    assert_exact(deployment, sent)


def test_without_the_second_position_the_same_crash_counts_twice(deployment):
    worker = holding_back(deployment, sent := traffic(0, 1500), teach_again=True)
    worker.kill()
    worker.command = CLICKWISE
    worker.start().wait_ready()
    deployment.settle()
    assert differences(worker, sent)


def test_a_backlog_that_never_ends_starves_no_list_and_no_request(deployment):
    worker = deployment.worker({"kafka.catch_up_seconds": 1})
    with_fault(worker, always_behind=True).start().wait_ready()
    deployment.send(sent := traffic(0, 500))
    deployment.send([{"user": "ann", "item": "i1", "id": "e"}, {"user": "ann", "kind": "request", "id": "r"}])
    deployment.settle()
    assert deployment.lists().keys() == interested(sent) | {"ann"}
    lists = (json.loads(one.value()) for one in deployment.broker.read(deployment.topic("recommendations")))
    assert [one["trigger"] for one in lists if one["user"] == "ann" and one["trigger"]] == ["e", "r"]


def test_a_deployment_of_format_1_goes_on_with_its_records_in_flight(deployment):
    deployment.settings["kafka.partitions"] = 1
    (worker,), ledger = deployment.start(), deployment.topic("ledger")
    deployment.send([{"user": "ann", "item": "cup"}])
    deployment.settle()
    assert worker.stop() == 0
    in_flight = b"\x01" + msgspec.msgpack.encode([CleanEvent("ann", "mug", "view", 10**12, 10**12)])
    deployment.broker.produce(deployment.topic("by-user"), [(b"1", in_flight)])
    deployment.broker.produce(ledger, [(b"format", b"1")])
    worker.start().wait_ready()
    deployment.send([{"user": "ann", "item": "pot"}])
    deployment.settle()
    assert look_up(worker, "users", ["ann"])["ann"]["events"] == 3
    assert [one.value() for one in deployment.broker.read(ledger) if one.key() == b"format"][-1] == b"3"
